"""Writes a time series that survives a kill at any moment.

A half-appended HDF5 file can be unreadable as a whole. So each time point is a file of its own, in a folder
beside the series, and the series is a small file of links to them that is replaced whole each time.
The files' names carry a random id of their run, so no link can lead to another run's voxels.
"""

from __future__ import annotations

import os
import re
import secrets
from contextlib import suppress
from pathlib import Path

import h5py
from numpy.typing import ArrayLike

from volkit import checks
from volkit.checks import VoxelSource
from volkit.datasets.formats.hdf5.dialects import volkit_file, volkit_series
from volkit.datasets.opening import as_volume
from volkit.datasets.volume import Volume
from volkit.datasets.writing.hdf5_file import new_file
from volkit.datasets.writing.writer import attributes, check_suffix, save
from volkit.errors import ExistingFileError, FileError, InputError, InputTypeError, VolkitError
from volkit.host import interrupts
from volkit.host.files import StrPath, check_destination, expanded, link_target


class SeriesWriter:
    """Writes a time series to HDF5, one time point at a time.

    The series can be opened at any moment, and needs no closing. Each time point is a snapshot file in the
    folder `path` + '.frames', so move, copy or rename the file and the folder together. A snapshot is whole
    before the series names it, so a killed run leaves all earlier ones readable.

    A series has one writer: if another appends first, this one is refused. Under MPI, append on rank 0.

    Parameters
    ----------
    path : str or os.PathLike
        The series' HDF5 file. Nothing is written before the first `append`.
    overwrite : bool, default False
        Whether to replace a series that exists. That stays until the first new snapshot is whole, and its
        writer is refused from then on.

    Raises
    ------
    VolkitError
        If the file or its folder of snapshots exists and `overwrite` is not set, if the folder that is to
        hold them is missing, or if `path` has another format's suffix.

    See Also
    --------
    volkit.save : Writes a whole volume at once.

    Examples
    --------
    >>> series = vk.SeriesWriter("growth.h5")
    >>> for time in (0.0, 0.5, 1.0):
    ...     series.append(np.full((2, 3, 4), time), time)
    >>> vk.open("growth.h5").times
    (0.0, 0.5, 1.0)
    """

    def __init__(self, path: StrPath, *, overwrite: bool = False) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputTypeError(f"A series needs a file's name, not a {type(path).__name__}.")
        check_suffix(path := expanded(path))
        check_destination(path, overwrite)
        self._path, self._overwrite = link_target(path).absolute(), overwrite
        self._folder, self._run_id = volkit_series.folder_of(self._path), secrets.token_hex(4)
        self._attributes: dict[str, object] = {}
        self._shape_and_type: tuple[object, ...] = ()
        self._times: list[float] = []
        if self._folder.exists() and not overwrite:
            raise ExistingFileError(
                f"{self._folder} exists. Replace it with --force (overwrite=True in Python)."
            )
        # An empty file, the claim, marks the writer, since a cluster's disks may have no locks.
        self._claim, self._earlier_claims = self._folder / f".{self._run_id}.writer", self._claims()

    @interrupts.reraise_dropped()
    def append(self, data: Volume | VoxelSource | ArrayLike, time: float | None = None) -> None:
        """Adds a time point to the series.

        Parameters
        ----------
        data : Volume, Field or array_like
            One channel at one time, with the shape and type of the first that was appended. The first one's
            geometry holds for the whole series.
        time : float, optional
            The time of this time point. By default it is the time point's index.

        Raises
        ------
        VolkitError
            If `data` has several channels or time points, or another shape or type than the first; if `time`
            is not finite; if another writer has the series; or if the files cannot be written.

        Examples
        --------
        >>> series = vk.SeriesWriter("steps.h5")
        >>> series.append(np.zeros((2, 3, 4)))
        >>> series.append(np.ones((2, 3, 4)))
        >>> float(vk.open("steps.h5").read(t=1).mean())
        1.0
        """
        volume, time = as_volume(data), checks.finite("time", len(self._times) if time is None else time)
        if volume.channels * volume.timepoints > 1:
            raise InputError("A series takes one channel at one time. Give each channel a series of its own.")
        shape_and_type = volume.shape, volume.dtype.name
        if not self._times:
            self._shape_and_type, self._attributes = shape_and_type, attributes(volume, "tzyx")
            self._begin(volume, time)
        elif shape_and_type == self._shape_and_type:
            self._add(volume, time)
        else:
            raise InputError(
                f"This series has the shape and type {self._shape_and_type}, not {shape_and_type}."
            )

    def _begin(self, volume: Volume, time: float) -> None:
        """Claims the series and writes the first snapshot. Only then is an earlier run's data removed."""
        evicted = self._take_over()
        try:
            self._add(volume, time)
        except VolkitError:
            self._give_back(evicted)
            raise
        self._remove_earlier_snapshots()

    def _add(self, volume: Volume, time: float) -> None:
        """Writes a snapshot, and then replaces the series' file with one that links to it too."""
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
        return self._folder / f"{number:06}.{self._run_id}.h5"

    def _claims(self) -> set[Path]:
        return set(self._folder.glob(".*.writer"))

    def _take_over(self) -> set[Path]:
        """Makes this the series' only writer, and returns the earlier claims that it has removed.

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
        """Undoes `_take_over`, so that a writer that cannot begin, as on a full disk, changes nothing."""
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
                if re.fullmatch(volkit_series.SNAPSHOT, file.name) and self._run_id not in file.name:
                    self._check_claim()
                    file.unlink()
