"""Gathers a volume's statistics block by block, from the voxels that subsample.cl picks of a whole one."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from volkit.boxes import Box, inside
from volkit.opencl.devices.runtime import Runtime
from volkit.rendering.out_of_core.cache import Arrays
from volkit.rendering.volumes import statistics
from volkit.rendering.volumes.statistics import Statistics
from volkit.rounding import divide_up


def of_block(voxels: np.ndarray, held: Box, own: Box, shape: Sequence[int]) -> Arrays:
    """Returns the subsample and the extremes of the box `own`, in a volume of `shape`.

    `voxels` are those of the box `held`. Those around `own` serve only as neighbours.
    """
    places = _picks(own, shape) - [[side.start] for side in held]
    picked = voxels[tuple(places)].astype(np.float32)
    least, greatest = np.full_like(picked, np.inf), np.full_like(picked, -np.inf)
    for direction in (*np.eye(3, dtype=int), *-np.eye(3, dtype=int)):
        beside = places + direction[:, None]
        exists = ((beside >= 0) & (beside < np.array(voxels.shape)[:, None])).all(axis=0)
        values = voxels[tuple(beside[:, exists])]
        least[exists], greatest[exists] = np.fmin(least[exists], values), np.fmax(greatest[exists], values)
    picked = np.where(np.isfinite(picked) & (least <= greatest), np.clip(picked, least, greatest), picked)
    return {"picked": picked, "extremes": _extremes(voxels[inside(own, held)])}


def of_preview(voxels: np.ndarray) -> Arrays:
    """Returns the subsample and the extremes of a preview."""
    picked = voxels.ravel()[:: divide_up(voxels.size, statistics.SUBSAMPLE_SIZE)].astype(np.float32)
    return {"picked": picked, "extremes": _extremes(voxels)}


def joined(parts: Sequence[Arrays]) -> Arrays:
    """Joins the subsamples of several blocks."""
    return {name: np.concatenate([each[name] for each in parts]) for name in ("picked", "extremes")}


def measure(runtime: Runtime, subsample: Arrays, within: Statistics | None = None) -> Statistics:
    """Uploads a subsample, and returns its statistics."""
    picked, most = subsample["picked"], runtime.capabilities.max_alloc // 4
    parts = [picked[first : first + most] for first in range(0, len(picked), most)]
    ranges = runtime.upload(_extremes(subsample["extremes"])), 2
    return statistics.measure(runtime, [(runtime.upload(part), len(part)) for part in parts], ranges, within)


def _picks(box: Box, shape: Sequence[int]) -> NDArray[np.int64]:
    """Returns the z, y and x of the voxels in `box` that subsample.cl would pick."""
    voxels, plane = math.prod(shape), shape[1] * shape[2]
    stride = divide_up(voxels, statistics.SUBSAMPLE_SIZE)
    end = min(box[0].stop * plane // stride + 1, voxels // stride)
    numbers = np.arange(box[0].start * plane // stride, end, dtype=np.uint32)
    mixed = numbers * np.uint32(2654435761)
    mixed = (mixed ^ mixed >> 15) * np.uint32(2246822519)
    offsets = ((mixed ^ mixed >> 13).astype(np.uint64) * np.uint64(stride) >> 32).astype(np.int64)
    places = np.array(np.unravel_index(numbers.astype(np.int64) * stride + offsets, shape))
    low, high = ([[getattr(side, end)] for side in box] for end in ("start", "stop"))
    return np.asarray(places[:, ((places >= low) & (places < high)).all(axis=0)])


def _extremes(voxels: np.ndarray) -> NDArray[np.float32]:
    """Returns the least and the greatest finite value."""
    found = np.array([np.fmin.reduce(voxels, axis=None), np.fmax.reduce(voxels, axis=None)], np.float32)
    if np.isfinite(found).all():
        return found
    finite = np.isfinite(voxels)
    return np.array(
        [voxels.min(where=finite, initial=np.inf), voxels.max(where=finite, initial=-np.inf)], np.float32
    )
