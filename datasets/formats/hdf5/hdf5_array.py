"""The lazy array for an HDF5 dataset."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from volkit.boxes import Box, slices
from volkit.datasets import file_errors
from volkit.datasets.arrays.changes import FileVersion, OpeningTime
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.formats.hdf5.access import entry_at, reading
from volkit.datasets.formats.hdf5.external_sources import readable_files
from volkit.datasets.formats.hdf5.growth import GrowthCheck
from volkit.errors import FileError


class Hdf5Array(LazyArray):
    """A dataset that opens its file anew for each read.

    `sources` are the files that a virtual dataset names.
    """

    def __init__(self, path: Path, name: str, dataset: h5py.Dataset, sources: Sequence[Path] = ()) -> None:
        super().__init__(
            dataset.shape,
            dataset.dtype.str if dataset.dtype.kind in "biuf" else dataset.dtype,
            dataset.chunks,
        )
        self._path, self._name = path.absolute(), name
        self._version, self._opened, self._growth = FileVersion(path), OpeningTime(), GrowthCheck.of(dataset)
        others = {each.absolute() for each in (Path(dataset.file.filename), *sources)} - {self._path}
        self._others = {each: FileVersion(each, sampled=len(others) == 1) for each in others}

    def sibling(self, name: str, path: Path | None = None) -> "Hdf5Array":
        """Returns the array of another dataset, perhaps in another file.

        It is trusted to be like this one until it is read.
        """
        other: Hdf5Array = copy.copy(self)
        if path:
            other._path, other._version = path, FileVersion(path, sampled=False)
        if (other._path, name) != (self._path, self._name):
            other._name, other._growth = name, None
        return other

    def read(self, box: Box) -> np.ndarray:
        with self._dataset(box) as (dataset, _):
            voxels: np.ndarray = dataset[slices(box)]
            return voxels

    def files(self) -> set[Path]:
        with self._dataset(None) as (_, sources):
            return {self._path} | sources

    @contextmanager
    def _dataset(self, box: Box | None) -> Iterator[tuple[h5py.Dataset, set[Path]]]:
        """Yields the open dataset with the files that hold `box`.

        Raises if one has changed, except by growing.
        """
        try:
            with reading(self._path) as file:
                dataset = entry_at(file, self._path, self._name)
                has_grown = self._growth is not None and self._growth.explains(dataset)
                if not has_grown:
                    self._check(dataset)
                yield dataset, (sources := readable_files(dataset, box))
                others = (each for each in sources if each != self._path)
                # The files are checked once more, since a write may have begun during the read.
                if not has_grown and (any(map(self._has_changed, others)) or self._version.has_changed):
                    raise file_errors.changed(self._path)
        except FileError as error:
            # What is left of a file that is half rewritten can fail in any way.
            if self._growth is None and self._path.exists() and self._version.has_changed:
                raise file_errors.changed(self._path) from error
            raise

    def _has_changed(self, source: Path) -> bool:
        known = self._others.get(source)
        return known.has_changed if known else self._opened.precedes_change_of(source)

    def _check(self, dataset: object) -> None:
        if self._version.has_changed:
            raise file_errors.changed(self._path)
        if not isinstance(dataset, h5py.Dataset):
            raise FileError(f"{self._path} has no dataset {self._name!r}. It is incomplete, or has changed.")
        if (dataset.shape, dataset.dtype) != (self.shape, self.dtype):
            raise FileError(
                f"{self._name!r} in {self._path} is {dataset.shape} {dataset.dtype}, not {self.shape} "
                f"{self.dtype}. The file has changed since it was opened, or its parts differ."
            )
