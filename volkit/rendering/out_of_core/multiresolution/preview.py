"""Stretches the few voxels of a preview to the shape of a level."""

from collections.abc import Sequence

import numpy as np

_SLAB_VOXELS = 1 << 18


def stretched(voxels: np.ndarray, shape: Sequence[int], smoothly: bool) -> np.ndarray:
    """Resamples voxels to `shape`, over the same extent. With `smoothly`, enlarged axes are interpolated."""
    z, y, x = (
        ((np.arange(size) + 0.5) * count / size - 0.5).clip(0, count - 1)
        for count, size in zip(voxels.shape, shape, strict=True)
    )
    result, depth = np.empty(shape, voxels.dtype), max(_SLAB_VOXELS // (len(y) * len(x)), 1)
    for first in range(0, len(z), depth):
        slab = voxels
        for axis, places in ((0, z[first : first + depth]), (2, x), (1, y)):
            is_enlarged = smoothly and shape[axis] > voxels.shape[axis]
            slab = (
                _between(slab, places, axis) if is_enlarged else slab.take(np.rint(places).astype(int), axis)
            )
        result[first : first + depth] = slab if voxels.dtype.kind == "f" or not smoothly else np.rint(slab)
    return result


def _between(voxels: np.ndarray, places: np.ndarray, axis: int) -> np.ndarray:
    """Interpolates linearly along one axis."""
    below = places.astype(int)
    shares = np.expand_dims((places - below).astype(np.float32), [each for each in range(3) if each != axis])
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(
            voxels.take(below, axis) * (1 - shares) + voxels.take(below + 1, axis, mode="clip") * shares
        )
