"""Reads HDF5 files, holding none open between reads, and names what is wrong with broken ones."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from volkit.errors import FileError, MissingFileError, VolkitError


@contextmanager
def reading(path: Path) -> Iterator[Any]:
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, RuntimeError, ValueError, TypeError) as error:
        if isinstance(error, VolkitError):
            raise
        raise _explained(path, error) from error


def _explained(path: Path, error: Exception) -> FileError:
    text = " ".join(str(error).split())
    if isinstance(error, FileNotFoundError):
        return MissingFileError(f"{path} does not exist.")
    if isinstance(error, PermissionError):
        return FileError(f"Cannot read {path}: permission denied.")
    if path.is_dir():
        return FileError(f"{path} is a folder, not an HDF5 file.")
    if "unable to lock" in text or "already open for write" in text:
        return FileError(f"{path} is being written by another program. Try again when that has closed it.")
    if "truncated file" in text:
        return FileError(f"{path} is truncated: it ends before its data does. Copy it again.")
    if "signature not found" in text:
        return FileError(f"{path} is {'not an HDF5 file' if path.stat().st_size else 'empty'}.")
    return FileError(f"Cannot read {path}, which may be damaged: {text}")


def files_behind(path: Path, name: str) -> set[Path]:
    """All that hold a dataset's voxels, or lead to them."""
    with reading(path) as file:
        return {path} | _readable_files(file[name])


class LazyDataset:
    """A dataset that opens its file for each read."""

    def __init__(self, path: Path, dataset: Any, name: str) -> None:
        self._path, self._name = path.absolute(), name
        self.shape: tuple[int, ...] = dataset.shape
        self.dtype: np.dtype[Any] = dataset.dtype
        self.chunks: tuple[int, ...] | None = dataset.chunks

    def __getitem__(self, where: Any) -> Any:
        with reading(self._path) as file:
            dataset = file[self._name]
            if (dataset.shape, dataset.dtype) != (self.shape, self.dtype):
                raise FileError(f"{self._path} has changed since it was opened. Open it again.")
            _readable_files(dataset)
            try:
                return dataset[where]
            except MemoryError as error:
                raise FileError(f"{self._path} is too large for memory ({error}). Read a region.") from error


def _readable_files(dataset: Any, depth: int = 0) -> set[Path]:
    """Loads the filters that `dataset` needs. HDF5 gives fill values for a lost source, so look for each."""
    files = {path := Path(dataset.file.filename)}
    _load_filters(dataset)
    if not dataset.is_virtual or depth > 8:
        return files
    for file_name, name in {(source.file_name, source.dset_name) for source in dataset.virtual_sources()}:
        file_name = file_name.replace("%%", "%")
        folders = [*os.environ.get("HDF5_VDS_PREFIX", "").split(os.pathsep), str(path.parent)]
        places = [path] if file_name == "." else [Path(folder, file_name) for folder in folders]
        found = next(
            (place for place in (*places, path.parent / Path(file_name).name) if place.is_file()), None
        )
        if found is None:
            raise MissingFileError(f"{path} takes its voxels from {file_name}, which is missing.")
        with reading(found) as source:
            if name not in source:
                raise FileError(f"{path} takes its voxels from {name} in {found}, which has no such dataset.")
            files |= _readable_files(source[name], depth + 1)
    return files


def _load_filters(dataset: Any) -> None:
    properties = dataset.id.get_create_plist()
    for number, _, _, name in map(properties.get_filter, range(properties.get_nfilters())):
        if not h5py.h5z.filter_avail(number):
            with suppress(ImportError):
                import hdf5plugin  # noqa: F401  (registers its filters)
        if not h5py.h5z.filter_avail(number):
            label = name.decode(errors="replace")
            raise FileError(
                f"{dataset.file.filename} is compressed with HDF5 filter {number} {label!r}, "
                "which is not installed. Update hdf5plugin, or set HDF5_PLUGIN_PATH to the filter's folder."
            )
