"""The base class of all arrays that are read from files on demand."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from volkit.boxes import Box, shape_of


class LazyArray(ABC):
    """An array whose shape and type are known, and whose voxels are read a box at a time.

    `chunks` is the shape of what must be read at once, or None if any voxel can be read alone. A subclass
    must pickle, since it is made in a worker process.
    """

    runs_compiled_reader = True  # a damaged file may crash such a reader, so its reads are isolated

    def __init__(self, shape: Sequence[int], dtype: DTypeLike, chunks: Sequence[int] | None = None) -> None:
        self.shape = tuple(map(int, shape))
        self.dtype: np.dtype = np.dtype(dtype)
        self.chunks = None if chunks is None else tuple(map(int, chunks))

    @abstractmethod
    def read(self, box: Box) -> np.ndarray:
        """Reads a box into a new array. Each of the box's ranges rises, may have a step, and is not empty."""

    @abstractmethod
    def files(self) -> set[Path]:
        """Returns all files that hold the voxels, or lead to them."""

    def __getitem__(self, where: tuple[int | slice, ...]) -> np.ndarray:
        box = tuple(
            range(size)[part] if isinstance(part, slice) else range(part, part + 1)
            for size, part in zip(self.shape, where, strict=True)
        )
        voxels = self.read(box) if all(box) else np.empty(shape_of(box), self.dtype)
        return voxels[tuple(slice(None) if isinstance(part, slice) else 0 for part in where)]
