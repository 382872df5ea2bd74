"""Writes a time series that survives a kill at any moment.

A half-appended HDF5 file can be unreadable as a whole. So each time point is a file of its own, in a folder
beside the series, and the series is a small file of links to them that is replaced whole each time.
"""

from pathlib import Path
from typing import Any

import h5py

from volkit.datasets.volume import Volume
from volkit.datasets.writing.writer import attributes, check_suffix, save
from volkit.errors import ExistingFileError, FileError
from volkit.files import atomic_write, check_destination


class SeriesWriter:
    def __init__(self, path: Path, overwrite: bool) -> None:
        self._path, self._folder = path, path.with_name(f"{path.name}.frames")
        self._times: list[float] = []
        check_suffix(path)
        check_destination(path, overwrite)
        if self._folder.exists() and not overwrite:
            raise ExistingFileError(f"{self._folder} exists. Replace it with --force.")

    def append(self, volume: Volume, time: float) -> None:
        if self._times:
            save(self._frame(len(self._times)), volume, pyramid=False, progress=False)
        else:
            self._start(volume)
        self._times.append(time)
        layout = h5py.VirtualLayout((len(self._times), *volume.shape), volume.dtype)
        for number in range(len(self._times)):
            name = self._frame(number).relative_to(self._path.parent).as_posix()
            layout[number] = h5py.VirtualSource(name.replace("%", "%%"), "volume", volume.shape)
        with atomic_write(self._path, overwrite=True) as partial, h5py.File(partial, "w") as file:
            dataset: Any = file.create_virtual_dataset("volume", layout)
            dataset.attrs.update(attributes(volume, "tzyx"))
            file["time"] = self._times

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
