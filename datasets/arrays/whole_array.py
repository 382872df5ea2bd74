"""A lazy array for files that their library can only read whole."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from volkit.boxes import Box, slices
from volkit.datasets import file_errors
from volkit.datasets.arrays.changes import FileVersion
from volkit.datasets.arrays.lazy import LazyArray
from volkit.errors import FileError


class WholeArray(LazyArray):
    """Calls `load(path)` for each read, checks the result's shape and type, and takes the box from it."""

    def __init__(
        self, path: Path, shape: Sequence[int], dtype: DTypeLike, load: Callable[[Path], np.ndarray]
    ) -> None:
        super().__init__(shape, dtype, shape)
        self._path, self._version, self._load = path.absolute(), FileVersion(path, sampled=False), load

    def read(self, box: Box) -> np.ndarray:
        with self._version.unchanged(), file_errors.explained(self._path):
            whole = self._load(self._path)
        if whole.shape != self.shape or whole.dtype.newbyteorder("=") != self.dtype.newbyteorder("="):
            raise FileError(
                f"{self._path} holds {whole.shape} {whole.dtype.name}, where {self.shape} {self.dtype.name} "
                "was expected. All parts of a volume must be alike."
            )
        return whole[slices(box)].astype(self.dtype)

    def files(self) -> set[Path]:
        return {self._path}
