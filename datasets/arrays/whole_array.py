"""An array that its library can only read whole."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from volkit.boxes import Box, slices
from volkit.datasets import faults
from volkit.datasets.arrays.changes import FileVersion
from volkit.datasets.arrays.lazy import LazyArray
from volkit.errors import FileError


class WholeArray(LazyArray):
    def __init__(
        self, path: Path, shape: Sequence[int], dtype: Any, load: Callable[[Path], NDArray[Any]]
    ) -> None:
        super().__init__(shape, dtype, shape)
        self._path, self._version, self._load = path.absolute(), FileVersion(path, sampled=False), load

    def read(self, spans: Box) -> NDArray[Any]:
        with self._version.unchanged(), faults.explained(self._path):
            whole = self._load(self._path)
        if whole.shape != self.shape or whole.dtype.newbyteorder("=") != self.dtype.newbyteorder("="):
            raise FileError(
                f"{self._path} holds {whole.shape} {whole.dtype.name}, where {self.shape} {self.dtype.name} "
                "was expected. All parts of a volume must be alike."
            )
        return whole[slices(spans)].astype(self.dtype)

    def files(self) -> set[Path]:
        return {self._path}
