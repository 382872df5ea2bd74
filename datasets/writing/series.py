"""Writes a time series that survives a kill at any moment.

A half-appended HDF5 file can be unreadable as a whole. So each time point is a file of its own, in a folder
beside the series, and the series is a small file of links to them that is replaced whole each time.
The files' names carry a mark of their run, so no link can lead to another run's voxels.
"""

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py

from volkit import checks
from volkit.datasets.formats.hdf5.dialects import volkit_file, volkit_series
from volkit.datasets.opening import as_volume
from volkit.datasets.volume import Volume
from volkit.datasets.writing.hdf5_file import new_file
from volkit.datasets.writing.writer import attributes, check_suffix, save
from volkit.errors import ExistingFileError, FileError, InputError, InputTypeError, VolkitError
from volkit.host import interrupts
from volkit.host.files import check_destination, expanded, link_target


class SeriesWriter:
    """Writes the HDF5 file `path` a time point at a time. It opens at any moment, and needs no closing.

    A series has one writer. With `overwrite`, this one replaces the series that is there now, at its first
    `append`; that series' writer is refused from then on. If another begins first, this one is refused.
    """

    def __init__(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputTypeError(f"A series needs a file's name, not a {type(path).__name__}.")
        check_suffix(path := expanded(path))
        check_destination(path, overwrite)
        self._path, self._overwrite = link_target(path).absolute(), overwrite
        self._folder, self._run = volkit_series.folder_of(self._path), secrets.token_hex(4)
        self._attributes: dict[str, Any] = {}
        self._kind: tuple[object, ...] = ()
        self._times: list[float] = []
        if self._folder.exists() and not overwrite:
            raise ExistingFileError(
                f"{self._folder} exists. Replace it with --force (overwrite=True in Python)."
            )
        # An empty file marks the writer, since a cluster's disks may have no locks.
        self._claim, self._earlier_claims = self._folder / f".{self._run}.writer", self._claims()

    @interrupts.never_lost()
    def append(self, data: Any, time: float | None = None) -> None:
        """Adds a `Volume`, `Field` or array of the first's shape and type. `time` is by default its index."""
        volume, time = as_volume(data), checks.finite("time", len(self._times) if time is None else time)
        if volume.channels * volume.timepoints > 1:
            raise InputError("A series takes one channel at one time. Give each channel a series of its own.")
        kind = volume.shape, volume.dtype.name
        if not self._times:
            self._kind, self._attributes = kind, attributes(volume, "tzyx")
            self._begin(volume, time)
        elif kind == self._kind:
            self._add(volume, time)
        else:
            raise InputError(f"This series has the shape and type {self._kind}, not {kind}.")

    def _begin(self, volume: Volume, time: float) -> None:
        evicted = self._take_over()
        try:
            self._add(volume, time)
        except VolkitError:
            self._give_back(evicted)
            raise
        self._remove_earlier_snapshots()

    def _add(self, volume: Volume, time: float) -> None:
        self._check_claim()
        times = [*self._times, time]
        save(self._snapshot(len(self._times)), volume, overwrite=True, pyramid=False, progress=False)
        layout = h5py.VirtualLayout((len(times), *volume.shape), volume.dtype)
        for number in range(len(times)):
            name = self._snapshot(number).relative_to(self._path.parent).as_posix()
            layout[number] = h5py.VirtualSource(name.replace("%", "%%"), volkit_file.VOLUME, volume.shape)
        with new_file(self._path, overwrite=True) as file:
            file.create_virtual_dataset(volkit_file.VOLUME, layout).attrs.update(self._attributes)
            file[volkit_file.TIMES] = times
            self._check_claim()
        self._times = times

    def _snapshot(self, number: int) -> Path:
        return self._folder / f"{number:06}.{self._run}.h5"

    def _claims(self) -> set[Path]:
        return set(self._folder.glob(".*.writer"))

    def _take_over(self) -> set[Path]:
        """Returns the claims that it has ended.

        Each writer claims first and looks second, so of two that begin together, one sees the other.
        """
        if not self._claims():
            check_destination(self._path, self._overwrite)
        try:
            self._folder.mkdir(exist_ok=True)
            self._claim.touch()
            found = self._claims()
            is_alone = found - self._earlier_claims == {self._claim}
            for claim in self._earlier_claims if is_alone else [self._claim]:
                claim.unlink(missing_ok=True)
        except OSError as error:
            raise FileError(f"Cannot write in {self._folder}: {error.strerror}.") from error
        if not is_alone:
            raise ExistingFileError(f"Another writer has begun {self._path}. Give this one another name.")
        return found - {self._claim}

    def _give_back(self, evicted: set[Path]) -> None:
        """A writer that could not begin, as on a full disk, leaves all as it was."""
        with suppress(OSError):
            self._snapshot(0).unlink(missing_ok=True)
            self._claim.unlink()
            for claim in evicted:
                claim.touch()
            self._folder.rmdir()  # only if it is empty

    def _check_claim(self) -> None:
        if not self._claim.exists():
            raise FileError(
                f"Cannot add to {self._path}: another writer has replaced it, or its folder has been moved."
            )

    def _remove_earlier_snapshots(self) -> None:
        with suppress(OSError):  # they only take room
            for file in list(self._folder.iterdir()):
                if re.fullmatch(volkit_series.SNAPSHOT, file.name) and self._run not in file.name:
                    self._check_claim()
                    file.unlink()
