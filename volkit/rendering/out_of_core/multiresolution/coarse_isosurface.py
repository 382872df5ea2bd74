"""The voxels from which a coarse level's isosurface is drawn."""

import numpy as np
from numpy.typing import NDArray


def for_isovalue(means: np.ndarray, ends: np.ndarray, iso: float, is_above: bool) -> np.ndarray:
    """Chooses each block's mean or its extreme, so that an isosurface keeps its size and its thin parts.

    `ends` are each block's greatest value if the inside `is_above` the isovalue, and else its least.

    Means put a thick solid's surface where it is, but lose what is thinner than a block, so that takes
    `ends`. Neither can be inside unless a voxel of the block is.
    """
    is_inside = np.greater if is_above else np.less
    reaches_in = is_inside(ends, iso)
    is_thin = reaches_in & ~_dilated(is_inside(means, iso))
    # One block more joins a thin part to the solid that it comes from.
    return np.where(reaches_in & _dilated(is_thin), ends, means)


def _dilated(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Dilates a mask in place, to all 26 neighbours."""
    for axis in range(3):
        along = np.moveaxis(mask, axis, 0)
        along[1:] |= along[:-1]
        along[:-1] |= along[1:]
    return mask
