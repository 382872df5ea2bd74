"""Turns opacity curves into the extinction tables that transfer_function.cl reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.rendering.empty_space_skipping import TABLE_SIZE
from volkit.rendering.transfer_functions.presets import Points

COLOURS = 2048  # entries of a colour table
_LEAST_TRANSMISSION = 1e-12  # stands in for an alpha of 1, whose extinction would be infinite


def entries_per_unit(entries: int, span: float) -> float:
    """Returns how many of a table's entries there are to each unit of value."""
    return entries / max(span, 1e-33)


def extinction(alpha: np.ndarray) -> NDArray[np.float64]:
    """Converts the alpha of one unit of length to an extinction coefficient."""
    return np.asarray(-np.log(np.maximum(1 - alpha, _LEAST_TRANSMISSION)))


class Extinctions(NamedTuple):
    """A table of extinction over evenly spaced stored values."""

    first: float  # the value at the first entry
    scale: float  # entries for each unit of value
    table: NDArray[np.float32]

    @classmethod
    def of(cls, points: Points) -> "Extinctions":
        """Tabulates an opacity curve. The table spans only the values where opacity changes."""
        while len(points) > 1 and points[0][1] == points[1][1]:
            points = points[1:]
        while len(points) > 1 and points[-1][1] == points[-2][1]:
            points = points[:-1]
        values, alphas = np.array(points).T
        # A lone jump still needs entries on both sides.
        margin = 0.0 if values[-1] > values[0] else max(abs(values[0]) * 1e-3, 1e-6)
        at = np.linspace(values[0] - margin, values[-1] + margin, TABLE_SIZE)
        alpha = np.interp(at, values, alphas)
        alpha[[0, -1]] = alphas[[0, -1]]
        scale = entries_per_unit(TABLE_SIZE - 1, at[-1] - at[0])
        return cls(float(at[0]), scale, extinction(alpha).astype(np.float32))

    def entries(self) -> NDArray[np.float32]:
        """Returns each entry's extinction, its rise to the next, and two integrals for pre-integration."""
        rises = np.diff(self.table, append=self.table[-1])
        areas = (self.table + rises / 2).astype(float)[:-1]
        moments = areas * (np.arange(len(areas)) + 0.5)
        integrals = (np.r_[0, np.cumsum(parts)] for parts in (areas, moments))
        return np.column_stack([self.table, rises, *integrals]).astype(np.float32)
