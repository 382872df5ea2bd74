"""Supergrid layers (Petersson and Sjögreen, 2014), which absorb the guided waves that grow in a PML.

The grid is stretched until a wave is only a few cells long, and a sixth-order viscosity damps such waves.
Neither adds energy in a medium that is constant along the face's normal.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# These give the least echo of 20 cells, for strata and plates at 20 to 200 cells a wavelength.
_DEPTHS = 0, 0.15, 0.3, 0.5, 0.75, 1
_GROWTH = 1.07, 3.91, 5.64, 3.81, 4.97, 23.7  # the slope of the logarithm of a cell's width
_VISCOSITY = 0, 0.0241, 0.0244, 0.0165, 0.0054, 0  # for each cell that the fastest wave crosses

Profiles = list[np.ndarray]  # two for each axis: at the voxels' centres, and half a voxel up


class Supergrid(NamedTuple):
    """The layers' profiles. Along an axis, `narrowing` multiplies each derivative.

    Each step adds narrowing * D(viscosity * D(v)) to the velocity v, where D is the third difference.
    """

    narrowing: Profiles
    viscosity: Profiles


def fitted_supergrid(
    shape: Sequence[int], margins: np.ndarray, courants: np.ndarray, share_of_stable_dt: float
) -> Supergrid:
    """Returns the layers in the `margins` of a grid, for waves that cross `courants` cells in a step."""
    grid, cells = Supergrid([], []), margins.max() + 0.5
    for axis, (size, (low, high), courant) in enumerate(zip(shape, margins, courants, strict=True)):
        at = (np.arange(size) + np.array([[0], [0.5]])).reshape(2, *np.roll((size, 1, 1), axis))
        # The first cell is left plain, since its viscosity would reach the medium inside.
        depth = (np.maximum((low - at) * (low > 0), (at + 1 + high - size) * (high > 0)) - 1) / cells
        # The viscosity may use only the part of the stability limit that the waves leave to this axis.
        narrowest, share = _width(depth - 1.5 / cells), courant**2 / (courants**2).sum()
        most = share / 32 * np.maximum(narrowest - share_of_stable_dt**2 / narrowest, 0)
        wanted = np.interp(depth, _DEPTHS, _VISCOSITY) * courant * narrowest
        grid.viscosity.extend(np.minimum(wanted, most))
        grid.narrowing.extend(1 / _width(depth))
    return grid


def _width(depth: np.ndarray) -> np.ndarray:
    """Returns the cells' widths, by the midpoint rule."""
    growth = np.interp(depth[..., None] * np.arange(0.005, 1, 0.01), _DEPTHS, _GROWTH)
    return np.asarray(np.exp(np.maximum(depth, 0) * growth.mean(axis=-1)))
