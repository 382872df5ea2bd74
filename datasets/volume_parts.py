"""What the rest of volkit needs of a `Volume` beyond its public face."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.datasets import limits
from volkit.datasets.arrays.changes import identity_of
from volkit.datasets.arrays.evenly_spaced import EvenlySpaced
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.arrays.packing import Unpacked
from volkit.datasets.metadata.grid import Grid
from volkit.datasets.metadata.traits import Traits
from volkit.datasets.volume import Volume, is_field


class Moment:
    """One time point of one channel, as a (z, y, x) dataset that is read by slices."""

    def __init__(self, volume: Volume, t: int, c: int) -> None:
        self._read = partial(volume.read, t, c)
        self.shape, self.dtype = volume.shape, volume.dtype
        stored = dict(zip(volume._axes, getattr(volume._data, "chunks", None) or (), strict=False))
        self.chunks = tuple(int(np.max(stored.get(axis, 1))) for axis in "zyx")  # dask lists each chunk

    def __getitem__(self, region: tuple[slice, ...]) -> NDArray[Any]:
        return self._read(region)


def first_voxels(volume: Volume, region: Any = None) -> Any:
    """The first time point of the first channel, without a copy: a Field, or an array not to be changed."""
    return volume._data if is_field(volume._data) and region is None else volume._select(0, 0, region)


def first_stored(volume: Volume) -> tuple[Any, float, float]:
    """Like `first_voxels`, with a slope and an intercept. Scaled 8- and 16-bit voxels come as stored."""
    stored, slope, intercept = as_stored(volume, masked=True)
    voxels, data = first_voxels(stored), volume._data
    # Only floats can hold NaN.
    if stored is not volume and data.packing.masks and data.packing.absent(voxels).any():
        return data.physical(voxels, slope, intercept), 1.0, 0.0
    return voxels, slope, intercept


def as_stored(volume: Volume, masked: bool = False) -> tuple[Volume, float, float]:
    """With a slope and an intercept. One that may have missing values stays as it is, unless `masked`."""
    data = volume._data
    if isinstance(data, Unpacked) and data.stored.dtype.kind in "iu" and data.stored.dtype.itemsize <= 2:
        packing = data.packing
        if packing.is_uniform and packing.slope > 0 and (masked or not packing.masks):
            stored = copy.copy(volume)
            stored._data, stored._dtype = data.stored, checks.voxel_dtype(data.stored.dtype)
            return stored, packing.slope, packing.intercept
    return volume, 1.0, 0.0


def is_in_memory(volume: Volume) -> bool:
    return isinstance(volume._data, np.ndarray) or is_field(volume._data)


def origin_of(volume: Volume) -> bytes | None:
    """Tells the voxels of its first time point and channel from all others in the `files_behind` it."""
    if not isinstance(volume._data, LazyArray):
        return None
    return identity_of((volume._data, volume._axes, volume._moment(0, 0)))


def fields_of(volume: Volume) -> list[Any]:
    return [volume._data] if is_field(volume._data) else []


def narrowest_voxel_bytes(volume: Volume) -> int:
    data = volume._data
    return int((data.stored if isinstance(data, Unpacked) else data).dtype.itemsize)


def join_levels(levels: Sequence[Volume], history: Sequence[Any]) -> None:
    finest = copy.copy(levels[0])
    for number, level in enumerate(levels):
        level._coarser, level._history = tuple(levels[number + 1 :]), history
        level._finest = finest if number else None


def finest_level(volume: Volume) -> Volume:
    return volume._finest or volume


def holds_means(volume: Volume) -> bool:
    """Whether it is a coarser level that may have been made by averaging."""
    return volume._finest is not None and not volume._traits.has_label_levels


def grid_of(volume: Volume) -> Grid:
    return Grid(volume.shape, volume.spacing, volume.unit, volume.origin, volume.direction)


def traits_of(volume: Volume) -> Traits:
    return volume._traits


def with_traits(volume: Volume, **changes: Any) -> Volume:
    changed = copy.copy(volume)
    changed._traits = replace(volume._traits, **changes)
    return changed


def as_labels(volume: Volume) -> Volume:
    """With only ids that are in its file: planes are not interpolated, and levels of means are left out.

    If it `holds_means` itself, its `finest_level` has the ids.
    """
    labels = with_traits(volume, is_labels=True)
    if isinstance(volume._data, EvenlySpaced):
        labels._data = volume._data.as_labels()
        labels._dtype = labels._data.dtype
    if not volume._traits.has_label_levels:
        labels._coarser = ()
    return labels


def resampling_of(volume: Volume) -> EvenlySpaced | None:
    """If its slices are unevenly spaced in its file."""
    data = volume._data
    return data if isinstance(data, EvenlySpaced) and data.is_along(volume._axes.find("z")) else None


def history_of(volume: Volume) -> Sequence[Any]:
    """What volkit has done to the voxels of its file, oldest first."""
    return volume._history


def files_behind(volume: Volume) -> set[Path]:
    return volume._data.files() if isinstance(volume._data, LazyArray) else set()


def check_substance(volume: Volume, moments: int = 1) -> None:
    """Before a pass over that many of its time points and channels."""
    limits.check_substance(moments, volume.shape, volume.dtype.itemsize, partial(files_behind, volume))
