"""`open`: from a file's name to a `Volume`, and an account of what was guessed."""

import logging
import os
from pathlib import Path
from typing import Any

import numpy as np

from volkit.datasets import faults
from volkit.datasets.arrays.changes import outwait_tick
from volkit.datasets.assembly import Opened, assemble
from volkit.datasets.formats import detection, raw
from volkit.datasets.metadata import dataset_choice
from volkit.datasets.volume import Volume
from volkit.datasets.volume_parts import with_traits
from volkit.errors import InputError, InputTypeError
from volkit.host.files import expanded

_log = logging.getLogger("volkit")


def open(
    path: str | os.PathLike[str],
    dataset: str | None = None,
    axes: str | None = None,
    spacing: Any = None,
    *,
    shape: Any = None,
    dtype: Any = None,
    offset: int | None = None,
    unit: str | None = None,
) -> Volume:
    """The volume in a file or a folder, whose format is told by content. No voxels are read until needed.

    `dataset` (or "FILE:/path"), `axes`, `spacing` and `unit` override what the file says or is taken to.
    A raw file needs `shape` and `dtype`, and `offset` if so many bytes come before its voxels.
    """
    opened = examine(path, dataset, axes, spacing, shape=shape, dtype=dtype, offset=offset, unit=unit)
    announce(opened)
    return opened.volume


def examine(
    location: Any,
    dataset: str | None = None,
    axes: str | None = None,
    spacing: Any = None,
    *,
    shape: Any = None,
    dtype: Any = None,
    offset: int | None = None,
    unit: str | None = None,
) -> Opened:
    if not isinstance(location, str | os.PathLike):
        raise InputTypeError(f"vk.open takes a file's name, not a {type(location).__name__}. Use vk.Volume.")
    if not isinstance(dataset, str | None):
        raise InputTypeError(f"dataset is a name, such as '/raw' or '0', not {dataset!r}.")
    if not os.fspath(location):
        raise InputError("The file's name is empty.")
    path, suffix = split_location(os.fsdecode(location))
    with faults.explained(path):
        detection.check_openable(path)
        if shape is None and dtype is None and offset is None:
            scan = detection.read(path, dataset or suffix)
        elif dataset or suffix:
            raise InputError("A raw file has no datasets. Give either --dataset, or --shape and --dtype.")
        else:
            scan = raw.read(path, shape, dtype, offset)
    if scan.alternatives:
        others = dataset_choice.listing(scan.alternatives, 8)
        scan.guesses.insert(
            0, f"Opened {scan.dataset!r}; there is also {others}. Choose with --dataset (dataset=)."
        )
    with faults.explained(path), np.errstate(all="ignore"):
        outwait_tick(path)
        return assemble(path, scan, axes, spacing, unit)


def split_location(location: str) -> tuple[Path, str | None]:
    """Splits FILE:/dataset. A file's own name may hold colons, as may a Windows drive."""
    file, separator, dataset = location.rpartition(":/")
    if not separator or len(file) < 2 or dataset.startswith("/") or os.path.lexists(location):
        return expanded(location), None
    return expanded(file), f"/{dataset}"


def announce(opened: Opened) -> None:
    for guess in opened.guesses:
        _log.warning("%s", guess)


def announce_first(volume: Volume) -> None:
    """For work that takes one channel at one time point."""
    for count, what, option in (
        (volume.channels, "channels", "--channel (volume.select(c=))"),
        (volume.timepoints, "time points", "--time (volume.select(t=))"),
    ):
        if count > 1:
            _log.warning("Taking the first of %d %s. Choose with %s.", count, what, option)


def as_volume(data: Any) -> Volume:
    """A path, `Volume`, `Field` or array as a `Volume`."""
    if isinstance(data, str | os.PathLike):
        return open(data)
    return data if isinstance(data, Volume) else with_traits(Volume(data), is_user_made=False)
