"""Writes a time series that survives a kill at any moment.

A half-appended HDF5 file can be unreadable as a whole. So each time point is a file of its own, in a folder
beside the series, and the series is a small file of links to them that is replaced whole each time.
"""

import os
from pathlib import Path
from typing import Any

import h5py

from volkit import checks
from volkit.datasets.hdf5 import own
from volkit.datasets.opening import as_volume
from volkit.datasets.volume import Volume
from volkit.datasets.writing.hdf5_file import new_file
from volkit.datasets.writing.writer import attributes, check_suffix, save
from volkit.errors import ExistingFileError, FileError, InputError, InputTypeError
from volkit.files import check_destination, expanded


class SeriesWriter:
    """Writes `path` a time point at a time. It can be opened at any moment, and needs no closing."""

    def __init__(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputTypeError(f"A series needs a file's name, not a {type(path).__name__}.")
        path = expanded(path).absolute()
        self._attributes: dict[str, Any] = {}
        self._kind: tuple[object, ...] = ()
        self._path, self._folder = path, path.with_name(f"{path.name}.frames")
        self._times: list[float] = []
        check_suffix(path)
        check_destination(path, overwrite)
        if self._folder.exists() and not overwrite:
            raise ExistingFileError(
                f"{self._folder} exists. Replace it with --force (overwrite=True in Python)."
            )

    def append(self, data: Any, time: float | None = None) -> None:
        """Takes a `Volume`, `Field` or array like the first. `time` is by default its index."""
        volume = as_volume(data)
        time = checks.finite("time", len(self._times) if time is None else time)
        if volume.channels * volume.timepoints > 1:
            raise InputError("A series takes one channel at one time. Give each channel a series of its own.")
        kind = volume.shape, volume.dtype.name
        if not self._times:
            self._start(volume)
            self._kind, self._attributes = kind, attributes(volume, "tzyx")
        elif kind != self._kind:
            raise InputError(f"This series has the shape and type {self._kind}, not {kind}.")
        else:
            save(self._frame(len(self._times)), volume, overwrite=True, pyramid=False, progress=False)
        self._times.append(time)
        layout = h5py.VirtualLayout((len(self._times), *volume.shape), volume.dtype)
        for number in range(len(self._times)):
            name = self._frame(number).relative_to(self._path.parent).as_posix()
            layout[number] = h5py.VirtualSource(name.replace("%", "%%"), own.VOLUME, volume.shape)
        with new_file(self._path, overwrite=True) as file:
            dataset: Any = file.create_virtual_dataset(own.VOLUME, layout)
            dataset.attrs.update(self._attributes)
            file[own.TIMES] = self._times

    def _frame(self, number: int) -> Path:
        return self._folder / f"{number:06}.h5"

    def _start(self, volume: Volume) -> None:
        """An earlier series goes only once this one has its first frame."""
        first = self._folder / ".first.h5"
        try:
            self._folder.mkdir(exist_ok=True)
            save(first, volume, overwrite=True, pyramid=False, progress=False)
            self._path.unlink(missing_ok=True)
            for earlier in self._folder.glob("[0-9]" * 6 + ".h5"):
                earlier.unlink()
            first.replace(self._frame(0))
        except FileError:
            raise
        except OSError as error:
            raise FileError(f"Cannot write in {self._folder}: {error.strerror}.") from error
