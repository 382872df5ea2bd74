"""Places further channels and labels on the first volume's grid, by their own geometry."""

from typing import NamedTuple

import numpy as np

from volkit.datasets.arrays.evenly_spaced import EvenlySpaced
from volkit.datasets.grid import SAME, Grid, IndexMap
from volkit.datasets.volume import Volume
from volkit.datasets.volume_parts import (
    as_labels,
    finest_level,
    grid_of,
    holds_means,
    resampling_of,
    traits_of,
    with_traits,
)
from volkit.errors import InputError
from volkit.opencl.device import Device
from volkit.rendering import resampling
from volkit.rendering.correspondence import index_map


class Alignment(NamedTuple):
    """How one of a picture's volumes, and any later values of it, get onto the grid `target`."""

    target: Grid
    own: Grid
    where: IndexMap  # of the target's voxels in its own
    is_labels: bool
    device: Device
    room: int
    # The target's uneven slices, if `where` maps those as they are stored.
    slices: EvenlySpaced | None = None

    def apply(self, volume: Volume) -> Volume:
        if volume.shape != self.own.shape:
            raise InputError(f"The new data has shape {volume.shape}, but the volume has {self.own.shape}.")
        where, motion = self.where, traits_of(volume).motion
        takes_finest = self.is_labels and holds_means(volume)
        volume = finest_level(volume) if takes_finest else volume
        if takes_finest or (motion and motion.is_registration):
            where = where.then(self.own.map_into(grid_of(volume)))
        volume = as_labels(volume) if self.is_labels else volume
        shape = (self.slices.stored_count, *self.target.shape[1:]) if self.slices else self.target.shape
        if volume.shape == self.target.shape and where.is_identity(shape):
            return volume
        voxels = resampling.on_grid(volume, shape, where, self.is_labels, self.device, self.room)
        if self.slices:
            voxels = self.slices.applied_to(voxels, self.is_labels)
        names = volume.channel_names and volume.channel_names[:1]
        placed = Volume(voxels, *self.target[1:], channel_names=names)
        return with_traits(placed, is_inverted=traits_of(volume).is_inverted)


def alignment(volume: Volume, first: Volume, is_labels: bool, device: Device, room: int) -> Alignment:
    target, own = grid_of(first), grid_of(volume)
    subject = "The labels have" if is_labels else "A channel has"
    if (slices := resampling_of(first)) and (where := _on_stored_slices(first, slices, volume, subject)):
        return Alignment(target, own, where, is_labels, device, room, slices)
    # A bare array may fit the full resolution of a volume that is shown at a coarser level.
    one, other = (first, volume) if first.shape == volume.shape else map(finest_level, (first, volume))
    between = index_map(one, other, subject)
    where = target.map_into(grid_of(one)).then(between).then(grid_of(other).map_into(own))
    if not where.reaches(target.shape, own.shape):
        raise InputError(
            f"{subject} no overlap with the volume, which spans {target.extents()}, not {own.extents()}. "
            "Are they of the same scan, and in the same frame? To lay voxel on voxel, give a bare array."
        )
    # Told here, so that a running program's updates need no arithmetic.
    return Alignment(target, own, SAME if where.is_identity(target.shape) else where, is_labels, device, room)


def _on_stored_slices(first: Volume, slices: EvenlySpaced, other: Volume, subject: str) -> IndexMap | None:
    """Other programs take uneven slices for even ones, so their masks have a plane for each."""
    shape = slices.stored_count, *first.shape[1:]
    if sorted(shape) != sorted(other.shape) or shape == first.shape or resampling_of(other):
        return None
    step = first.spacing[0] * (first.shape[0] - 1) / (shape[0] - 1)
    stored = Volume(np.broadcast_to(0, shape), (step, *first.spacing[1:]), *grid_of(first)[2:])
    where = index_map(stored, other, subject)
    # They differ on the step that they give such slices.
    matrix = where.matrix / np.array([np.linalg.norm(where.matrix[:, 0]), 1, 1])
    found = IndexMap(matrix, where.offset).as_reorientation(shape)
    return found if found and found.stays_within(shape, other.shape) else None
