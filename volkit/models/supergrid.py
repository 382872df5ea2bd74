"""Supergrid layers (Petersson and Sjögreen, 2014), which absorb the guided waves that grow in a PML.

The grid is stretched until a wave is only a few cells long, and a fourth-order viscosity damps such waves.
Neither adds energy in a medium that is constant along the face's normal.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# These give the least echo of 20 cells, for strata and plates at 20 to 200 cells a wavelength.
_GROWTH, _POWER = (1, 0.14, 0.78), 8  # A cell's width is this power of a polynomial in the depth.
_VISCOSITY = 0.028  # for each cell that the fastest wave crosses
_ONSET = 0.1  # the depth at which the viscosity is full

Profiles = list[np.ndarray]  # two for each axis: at the voxels' centres, and half a voxel up


class Supergrid(NamedTuple):
    """The layers' profiles. Along an axis, `narrowing` multiplies each derivative.

    Each step takes narrowing * D(viscosity * D(v)) from the velocity v, where D is the second difference.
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
        inner, share = _width(depth - 1 / cells), courant**2 / (courants**2).sum()
        most = share / 8 * np.maximum(inner - share_of_stable_dt**2 / inner, 0)
        grid.viscosity.extend(np.minimum(_VISCOSITY * courant * inner * (depth / _ONSET).clip(0, 1), most))
        grid.narrowing.extend(1 / _width(depth))
    return grid


def _width(depth: np.ndarray) -> np.ndarray:
    return np.asarray(np.polynomial.Polynomial(_GROWTH)(np.maximum(depth, 0)) ** _POWER)
