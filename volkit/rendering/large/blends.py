"""Keeps opacity the same at a coarse level, by learning which native values each of its means stands for.

A mean across an edge is a value that hardly any voxel has. Looked up as it is, it would make a glassy surface
as many times denser as the level is coarser, and thin bright structures would fade.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.rendering import colours, tables
from volkit.rendering.look import Look
from volkit.rendering.narrowing import ValueScale
from volkit.rendering.placement import Placement

_GROUPS, _SMALLEST_GROUP = 96, 48
_FAINTEST_DEPTH = 0.05  # through the whole volume; less would only keep rays from skipping


class Blend:
    """From a level's value and the native one at each of many points."""

    def __init__(self, pairs: NDArray[np.float32], scale: ValueScale) -> None:
        pairs = pairs[:, np.isfinite(pairs).all(axis=0)].astype(float)
        self._means, self._natives = scale.true_array(pairs[:, np.argsort(pairs[0])])
        self._starts = _groups(self._means)

    def _averaged(self, values: NDArray[Any]) -> NDArray[Any]:
        sizes = np.diff(self._starts, append=len(values))
        return np.asarray((np.add.reduceat(values, self._starts).T / sizes).T)

    def applied_to(self, look: Look, level: Placement) -> Look:
        """With the mean extinction of those native values, and the colour of what absorbs among them."""
        if len(self._starts) < 2:
            return look
        values, alphas = np.transpose(look.opacity)
        low, high = look.clim
        means = self._averaged(self._means)
        # A dense grain hides its own far side, and so absorbs less than it would if it were spread out.
        grain = math.sqrt(level.coarseness)  # between a native voxel and one of the level
        native = -np.expm1(-grain * tables.extinction(np.interp(self._natives, values, alphas)))
        absorbed = self._averaged(native)
        extinction = tables.extinction(absorbed) / grain
        extinction[
            (extinction * level.mean_edge < _FAINTEST_DEPTH) & (np.interp(means, values, alphas) == 0)
        ] = 0
        inner = zip(means.tolist(), (-np.expm1(-extinction)).tolist(), strict=True)
        before = (point for point in look.opacity if point[0] < means[0])
        opacity = (*before, *inner, *(point for point in look.opacity if point[0] > means[-1]))

        light = self._averaged(_colours_at(self._natives, look) * native[:, None])
        stops = {
            float(np.clip((mean - low) / (high - low), 0, 1)): colours.hex_text(
                colours.to_srgb(colour / weight)
            )
            for mean, colour, weight in zip(means, light, absorbed * (extinction > 0), strict=True)
            if weight > 0
        }
        return replace(look, opacity=opacity, cmap=tuple(stops.items()) or look.cmap)


def _colours_at(values: Any, look: Look) -> NDArray[np.float32]:
    """Linear, as the marcher looks them up."""
    entries = np.rint(np.interp(values, look.clim, (0, tables.COLOURS - 1))).astype(int)
    return np.asarray(colours.colour_table(look.cmap, tables.COLOURS)[entries, :3])


def _groups(rising: NDArray[Any]) -> NDArray[np.intp]:
    """Where each starts. They are narrow where values are common, and never wide where they are rare."""
    if not len(rising):
        return np.zeros(0, np.intp)
    borders = np.r_[np.linspace(rising[0], rising[-1], _GROUPS), rising[:: max(len(rising) // _GROUPS, 1)]]
    starts = [0]
    for start in np.unique([np.searchsorted(rising, borders, side) for side in ("left", "right")]):
        if starts[-1] + _SMALLEST_GROUP <= start <= len(rising) - _SMALLEST_GROUP:
            starts.append(start)
    return np.array(starts)
