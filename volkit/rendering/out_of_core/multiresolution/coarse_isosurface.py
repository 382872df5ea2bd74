"""The voxels from which a coarse level's isosurface is drawn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def for_isovalue(means: NDArray[Any], ends: NDArray[Any], iso: float, is_above: bool) -> NDArray[Any]:
    """`ends` are each block's greatest value if the inside `is_above`, and else its least.

    Means put a thick solid's surface where it is, but lose what is thinner than a block. That takes its ends.
    Neither can be inside unless a voxel of the block is.
    """
    is_inside = np.greater if is_above else np.less
    reaches_in = is_inside(ends, iso)
    is_thin = reaches_in & ~_dilated(is_inside(means, iso))
    # One block more joins a thin part to the solid that it comes from.
    return np.where(reaches_in & _dilated(is_thin), ends, means)


def _dilated(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """In place, to all 26 neighbours."""
    for axis in range(3):
        along = np.moveaxis(mask, axis, 0)
        along[1:] |= along[:-1]
        along[:-1] |= along[1:]
    return mask
