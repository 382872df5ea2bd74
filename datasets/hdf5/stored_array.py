"""An HDF5 dataset that opens its file for each read."""

import copy
from pathlib import Path
from typing import Any

import h5py
from numpy.typing import NDArray

from volkit.datasets import faults
from volkit.datasets.arrays.lazy import LazyArray, Spans, slices
from volkit.datasets.hdf5.access import entry_at, reading
from volkit.datasets.hdf5.sources import readable_files
from volkit.errors import FileError


class StoredArray(LazyArray):
    def __init__(self, path: Path, name: str, dataset: Any) -> None:
        super().__init__(
            dataset.shape,
            dataset.dtype.str if dataset.dtype.kind in "biuf" else dataset.dtype,
            dataset.chunks,
        )
        self._path, self._name = path.absolute(), name
        self._version = _version(path)

    def twin(self, name: str) -> "StoredArray":
        """Another dataset, trusted to be like this one until it is read."""
        other = copy.copy(self)
        other._name = name
        return other

    def read(self, spans: Spans) -> NDArray[Any]:
        with reading(self._path) as file:
            dataset = self._checked(entry_at(file, self._path, self._name))
            readable_files(dataset, spans)
            voxels: NDArray[Any] = dataset[slices(spans)]
            return voxels

    def _checked(self, dataset: Any) -> Any:
        if not isinstance(dataset, h5py.Dataset):
            raise FileError(f"{self._path} has no dataset {self._name!r}. It is incomplete, or has changed.")
        # A series of links is replaced as it grows. Any other file that took this one's name is another scan.
        is_replaced = all(
            now != before for now, before in zip(_version(self._path), self._version, strict=True)
        )
        if is_replaced and not dataset.is_virtual:
            raise faults.changed(self._path)
        sides = zip(dataset.shape or (), self.shape, dataset.maxshape or (), strict=False)
        fits = all(
            now == before or (now > before and (most != now or dataset.is_virtual))
            for now, before, most in sides
        )
        if not fits or dataset.ndim != len(self.shape) or dataset.dtype != self.dtype:
            raise FileError(
                f"{self._name!r} in {self._path} is {dataset.shape} {dataset.dtype}, not {self.shape} "
                f"{self.dtype}. The file has changed since it was opened, or its parts differ."
            )
        return dataset

    def files(self) -> set[Path]:
        with reading(self._path) as file:
            return {self._path} | readable_files(self._checked(entry_at(file, self._path, self._name)))


def _version(path: Path) -> tuple[int, int]:
    """Both count, since some network disks renumber files, and writing in place is no replacing."""
    status = path.stat()
    return status.st_ino, status.st_mtime_ns
