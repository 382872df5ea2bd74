"""Places further channels and labels on the first volume's grid, by their own geometry."""

from typing import NamedTuple

import numpy as np

from volkit.datasets.grid import Grid, IndexMap
from volkit.datasets.volume import Volume
from volkit.datasets.volume_parts import (
    as_labels,
    finest_level,
    grid_of,
    holds_means,
    traits_of,
    with_traits,
)
from volkit.errors import InputError
from volkit.opencl.device import Device
from volkit.rendering import resampling

_SAME = IndexMap(np.eye(3), np.zeros(3))


class Alignment(NamedTuple):
    """How one of a picture's volumes, and any later values of it, get onto the grid `target`."""

    target: Grid
    own: Grid
    where: IndexMap  # of the target's voxels in its own
    is_labels: bool
    device: Device
    room: int

    def apply(self, volume: Volume) -> Volume:
        if volume.shape != self.own.shape:
            raise InputError(f"The new data has shape {volume.shape}, but the volume has {self.own.shape}.")
        where = self.where
        if self.is_labels:
            if holds_means(volume):
                where, volume = (
                    where.then(self.own.map_into(grid_of(finest_level(volume)))),
                    finest_level(volume),
                )
            volume = as_labels(volume)
        shape = self.target.shape
        if volume.shape == shape and np.allclose(where.corners(shape), _SAME.corners(shape), 0, 0.02):
            return volume
        voxels = resampling.on_grid(volume, shape, where, self.is_labels, self.device, self.room)
        names = volume.channel_names and volume.channel_names[:1]
        placed = Volume(voxels, *self.target[1:], channel_names=names)
        return with_traits(placed, is_inverted=traits_of(volume).is_inverted)


def alignment(volume: Volume, first: Volume, is_labels: bool, device: Device, room: int) -> Alignment:
    # A bare array may fit the full resolution of a volume that is shown at a coarser level.
    one, other = (first, volume) if first.shape == volume.shape else map(finest_level, (first, volume))
    target, own = grid_of(first), grid_of(volume)
    subject = "The labels have" if is_labels else "A channel has"
    where = target.map_into(grid_of(one)).then(_map(one, other, subject)).then(grid_of(other).map_into(own))
    if not where.reaches(target.shape, own.shape):
        raise InputError(
            f"{subject} no overlap with the volume, which spans {target.extents()}, not {own.extents()}. "
            "Are they of the same scan, and in the same frame? To lay voxel on voxel, give a bare array."
        )
    return Alignment(target, own, where, is_labels, device, room)


def _map(first: Volume, other: Volume, subject: str) -> IndexMap:
    """Volumes of one shape lie voxel on voxel, unless both say enough to tell that they do not."""
    (grid, traits), (other_grid, other_traits) = ((grid_of(each), traits_of(each)) for each in (first, other))
    # A spacing or unit that the user gave for the first is meant for what belongs to it too.
    if traits.filed_grid and not (other_grid.has_spacing_of(grid) and other_grid.unit in (None, grid.unit)):
        grid = traits.filed_grid
    is_bare = not (other_traits.states_spacing or other_traits.states_position)
    has_size, has_position = (
        traits.is_user_made or each for each in (traits.states_spacing, traits.states_position)
    )
    if first.shape == other.shape:
        is_unplaced = other_grid.has_spacing_of(grid) and not (has_position and other_traits.states_position)
        is_untold = other_grid.is_default and grid.has_size and not other_grid.has_spacing_of(grid)
        if is_bare or is_unplaced or is_untold or not (has_size or has_position):
            return _SAME
    elif is_bare or (other_grid.unit and not has_size):
        lacking = "no geometry of its own" if is_bare else "a geometry that the volume lacks"
        raise InputError(
            f"{subject} shape {other.shape} and {lacking}, but the volume has {first.shape}. "
            "Give both a spacing and an origin, as in vk.Volume(data, spacing, origin=...)."
        )
    return grid.map_into(other_grid)
