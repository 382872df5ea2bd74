"""A first picture's voxels, from a glance at a scan."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def stretched(voxels: NDArray[Any], shape: Sequence[int], smoothly: bool) -> NDArray[Any]:
    """Over the same extent. `smoothly` interpolates, which takes floats of the result's size."""
    result = voxels
    # The axis whose copies are dearest goes first, while the array is small.
    for axis in (2, 1, 0):
        count, size = voxels.shape[axis], shape[axis]
        places = ((np.arange(size) + 0.5) * count / size - 0.5).clip(0, count - 1)
        if not smoothly or count >= size:
            result = result.take(np.rint(places).astype(int), axis)
            continue
        below = places.astype(int)
        shares = np.expand_dims(
            (places - below).astype(np.float32), [each for each in range(3) if each != axis]
        )
        with np.errstate(invalid="ignore", over="ignore"):
            result = (
                result.take(below, axis) * (1 - shares) + result.take(below + 1, axis, mode="clip") * shares
            )
    is_rounded = result.dtype.kind == "f" != voxels.dtype.kind
    return (np.rint(result) if is_rounded else result).astype(voxels.dtype, copy=False)
