"""What every array in a file has in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from volkit.boxes import Box, shape_of


class LazyArray(ABC):
    """`chunks` is the shape of what must be read at once, or None if any voxel can be read alone."""

    runs_compiled_reader = True  # which a damaged file may crash

    def __init__(self, shape: Sequence[int], dtype: Any, chunks: Sequence[int] | None = None) -> None:
        self.shape = tuple(map(int, shape))
        self.dtype: np.dtype = np.dtype(dtype)
        self.chunks = None if chunks is None else tuple(map(int, chunks))

    @abstractmethod
    def read(self, box: Box) -> np.ndarray:
        """A new array, from one rising range an axis; none is empty."""

    @abstractmethod
    def files(self) -> set[Path]:
        """All that hold the voxels, or lead to them."""

    def __getitem__(self, where: tuple[int | slice, ...]) -> np.ndarray:
        box = tuple(
            range(size)[part] if isinstance(part, slice) else range(part, part + 1)
            for size, part in zip(self.shape, where, strict=True)
        )
        voxels = self.read(box) if all(box) else np.empty(shape_of(box), self.dtype)
        return voxels[tuple(slice(None) if isinstance(part, slice) else 0 for part in where)]
