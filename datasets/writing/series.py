"""Writes a time series that survives a kill at any moment.

A half-appended HDF5 file can be unreadable as a whole. So each time point is a file of its own, in a folder
beside the series, and the series is a small file of links to them that is replaced whole each time.
The files' names carry a random id of their run, so no link can lead to another run's voxels.
"""

from __future__ import annotations

import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from volkit import checks
from volkit.datasets.formats.hdf5.dialects import volkit_series
from volkit.datasets.volume import Volume, state_of, with_state
from volkit.datasets.volume_internals import hints_of
from volkit.datasets.writing.hdf5_file import new_file
from volkit.datasets.writing.layout import attributes, write_names
from volkit.datasets.writing.named_fields import FieldData, Fields, SavedData, field_of, named_fields
from volkit.datasets.writing.writer import layout_for, write
from volkit.errors import ExistingFileError, FileError, InputError, InputTypeError, VolkitError
from volkit.host import interrupts
from volkit.host.files import StrPath, check_destination, expanded, link_target


class SeriesWriter:
    """Writes a time series of one or several fields to HDF5 or VTKHDF, one time point at a time.

    The series can be opened at any moment, and needs no closing. Each time point is a snapshot file in the
    folder `path` + '.frames', so move, copy or rename the file and the folder together. A snapshot is whole
    before the series names it, so a killed run leaves all earlier ones readable.

    A series has one writer: if another appends first, this one is refused. Under MPI, append on rank 0.

    Parameters
    ----------
    path : str or os.PathLike
        The series' file. With the suffix '.vtkhdf' it is VTKHDF, which ParaView reads. Nothing is written
        before the first `append`.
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
        self._layout = layout_for(path := expanded(path))
        check_destination(path, overwrite)
        self._path, self._overwrite = link_target(path).absolute(), overwrite
        self._folder, self._run_id = volkit_series.folder_of(self._path), secrets.token_hex(4)
        self._first: Fields = {}
        self._times: list[float] = []
        if self._folder.exists() and not overwrite:
            raise ExistingFileError(
                f"{self._folder} exists. Replace it with --force (overwrite=True in Python)."
            )
        # An empty file, the claim, marks the writer, since a cluster's disks may have no locks.
        self._claim, self._earlier_claims = self._folder / f".{self._run_id}.writer", self._claims()

    @interrupts.reraise_dropped()
    def append(self, data: SavedData, time: float | None = None) -> None:
        """Adds a time point to the series.

        Parameters
        ----------
        data : Volume, Field, array_like, tuple, list or dict
            One field at one time, or a dict of several by their names. A field is a scalar, or a vector whose
            components are in the order (z, y, x): a tuple or a list of them, or a 4D array with the
            components first. All fields share one grid, which any `Volume` among them gives. The names,
            shapes and types are those of the first time point, whose geometry holds for the whole series.
        time : float, optional
            The time of this time point. By default it is the time point's index. In VTKHDF, times must rise.

        Raises
        ------
        VolkitError
            If `data` has several time points, complex values, or other names, shapes or types than the first;
            if a name has a '/', or in VTKHDF a '.'; if `time` is not finite; if another writer has the
            series; or if the files cannot be written.

        Examples
        --------
        >>> series = vk.SeriesWriter("steps.h5")
        >>> series.append(np.zeros((2, 3, 4)))
        >>> series.append(np.ones((2, 3, 4)))
        >>> float(vk.open("steps.h5").read(t=1).mean())
        1.0

        Named fields are opened by their names.

        >>> p, w, v, u = np.zeros((4, 2, 3, 4))
        >>> flow = vk.SeriesWriter("flow.vtkhdf")
        >>> flow.append({"pressure": p, "velocity": (w, v, u)}, 0.0)
        >>> vk.open("flow.vtkhdf", "velocity").channel_names
        ('z', 'y', 'x')
        """
        fields = named_fields(data) if isinstance(data, Mapping) else {"": _unnamed_field(data)}
        time = checks.finite("time", len(self._times) if time is None else time)
        if any(volume.timepoints > 1 for volume in fields.values()):
            raise InputError("A series takes one time point at a time. Choose it with volume.select(t=).")
        self._layout.check(fields, [*self._times[-1:], time])
        if not self._times:
            self._first = {name: _without_voxels(volume) for name, volume in fields.items()}
            self._begin(fields, time)
        else:
            self._check_like_the_first(fields)
            self._add(fields, time)

    def _check_like_the_first(self, fields: Fields) -> None:
        if set(fields) != set(self._first):
            had, has = (
                "one unnamed field" if "" in each else f"the fields {list(each)}"
                for each in (self._first, fields)
            )
            raise InputError(f"This series has {had}, not {has}. Append the same ones each time.")
        for name, volume in fields.items():
            if (had := _form_of(self._first[name])) != (has := _form_of(volume)):
                raise InputError(
                    f"{f'The field {name!r} of this' if name else 'This'} series has {had}, not {has}."
                )

    def _begin(self, fields: Fields, time: float) -> None:
        """Claims the series and writes the first snapshot. Only then is an earlier run's data removed."""
        evicted = self._take_over()
        try:
            self._add(fields, time)
        except VolkitError:
            self._give_back(evicted)
            raise
        self._remove_earlier_snapshots()

    def _add(self, fields: Fields, time: float) -> None:
        """Writes a snapshot, and then replaces the series' file with one that links to it too."""
        self._check_claim()
        times = [*self._times, time]
        write(self._snapshot(len(self._times)), fields, overwrite=True, pyramid=False, progress=False)
        with new_file(self._path, overwrite=True) as file:
            for name, like in self._first.items():
                self._link(file, self._layout.dataset_of(name), like, len(times))
            write_names(file, self._first)
            self._layout.describe(file, self._first, times)
            self._check_claim()
        self._times = times

    def _link(self, file: h5py.File, dataset: str, like: Volume, count: int) -> None:
        """Creates a virtual dataset that stacks the datasets of that name in the first `count` snapshots."""
        stored = self._layout.arrangement(like, like.dtype)
        has_time = count > 1 or self._layout.KEEPS_A_LONE_TIME_AXIS
        links = h5py.VirtualLayout((count,) * has_time + stored.shape, stored.dtype)
        for number in range(count):
            snapshot = self._snapshot(number).relative_to(self._path.parent).as_posix()
            names = (name.replace("%", "%%") for name in (snapshot, dataset))
            links[number if has_time else ...] = h5py.VirtualSource(*names, stored.shape)
        # Other programs show the fill value for a snapshot that is lost, and zero would pass for data.
        linked = file.create_virtual_dataset(dataset, links, np.nan if stored.dtype.kind == "f" else None)
        linked.attrs.update(attributes(like, "t" * has_time + stored.axes))

    def _snapshot(self, number: int) -> Path:
        return self._folder / f"{number:06}.{self._run_id}{self._layout.SUFFIX}"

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


def _unnamed_field(data: FieldData) -> Volume:
    volume = field_of(data)
    if volume.channels > 1 and hints_of(volume).vector_axes is None:
        raise InputError(
            'A series takes one channel or one vector. Name each channel, as in append({"a": a, "b": b}).'
        )
    return volume


def _without_voxels(volume: Volume) -> Volume:
    """Returns what a series keeps of its first snapshot: the description, but not the data or its time."""
    state = replace(state_of(volume), data=np.empty(0), coarser=(), finest=None, times=None, time_unit=None)
    return with_state(volume, state)


def _form_of(volume: Volume) -> str:
    """Describes what all snapshots of a field must share."""
    form, letters = f"the shape and type {volume.shape, volume.dtype.name}", hints_of(volume).vector_axes
    return form if letters is None else f"{form} with the components {letters or volume.channels!r}"
