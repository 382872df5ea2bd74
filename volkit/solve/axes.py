"""One axis of a multigrid level: its cells, their second difference, and the transfers to coarser ones.

The Laplacian is the sum of the axes' second differences, so a level needs nothing else. Positions are in the
finest grid's voxels, from its low wall.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Coefficients(NamedTuple):
    """The second difference is low * (before - u) + high * (after - u) - sink * u."""

    low: np.ndarray
    high: np.ndarray
    sink: np.ndarray

    def matrix(self) -> np.ndarray:
        unit = np.eye(len(self.low))
        before, after = (np.roll(unit, side, 1) for side in (-1, 1))
        return np.asarray(self.low[:, None] * before + self.high[:, None] * after - np.diag(sum(self)))


@dataclass(frozen=True, eq=False)
class Axis:
    """Cells between `faces`. One of no width is not solved for on coarser levels."""

    faces: np.ndarray
    centres: np.ndarray
    zeros: tuple[float, float]  # where the solution's linear continuation is zero; far away for a closed wall
    wraps: bool
    spacing: float  # of the finest grid
    width: int  # of a whole cell
    coefficients: Coefficients

    @classmethod
    def finest(cls, size: int, spacing: float, rules: tuple[str | float, ...]) -> "Axis":
        """Returns the grid's own axis. A rule is a name, or a Robin rule's b / a."""
        if size == 1:
            rules = tuple(
                each.replace("mirror", "reflect") if isinstance(each, str) else each for each in rules
            )
        faces, zeros = np.arange(size + 1.0), []
        low, high, sink = np.ones(size), np.ones(size), np.zeros(size)
        for edge, outward, inward, sign, rule in ((0, low, high, -1, rules[0]), (-1, high, low, 1, rules[1])):
            distance = _ZEROS.get(rule, math.inf) if isinstance(rule, str) else rule
            zeros.append(faces[edge] + sign * distance)
            outward[edge] = rule == "wrap" and size > 1
            if rule == "mirror":
                inward[edge], faces[edge] = 2, faces[edge] - sign / 2
            elif rule == "antimirror":
                # The ghost cancels the inner neighbour, so the smoother solves this cell by itself.
                inward[edge], sink[edge], faces[edge] = 0, 2, faces[edge] - sign
            else:
                sink[edge] += 1 / (0.5 + distance)
        coefficients = Coefficients(*(each / spacing**2 for each in (low, high, sink)))
        return cls(
            faces, np.arange(size) + 0.5, (zeros[0], zeros[1]), rules[0] == "wrap", spacing, 1, coefficients
        )

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def volumes(self) -> np.ndarray:
        return np.diff(self.faces)

    @property
    def is_coupled(self) -> bool:
        """Whether a coarser axis could help."""
        return len(self) > 1 and bool(self.volumes.any())

    @property
    def strength(self) -> float:
        """How strongly neighbours are coupled."""
        return (self.spacing * self.width) ** -2

    def _with_ends(self, centres: np.ndarray) -> np.ndarray:
        """Returns the places of some cells, with those of what lies before the first and after the last."""
        period = self.faces[-1]
        before, after = (centres[-1] - period, centres[0] + period) if self.wraps else self.zeros
        return np.concatenate([[before], centres, [after]])

    def halved(self) -> "Axis":
        """Returns the axis whose cells are pairs of these, by finite volumes. The last may be single."""
        faces = np.append(self.faces[:-1:2], self.faces[-1])
        centres, volumes = (faces[:-1] + faces[1:]) / 2, np.diff(faces)
        live = np.flatnonzero(volumes)
        conductances = 1 / np.diff(self._with_ends(centres[live])) / self.spacing**2
        low, high, sink = np.zeros(len(centres)), np.zeros(len(centres)), self.strength * (volumes == 0)
        low[live], high[live] = conductances[:-1] / volumes[live], conductances[1:] / volumes[live]
        for side, edge in ((low, live[0]), (high, live[-1])) if not self.wraps or len(live) == 1 else ():
            sink[edge], side[edge] = sink[edge] + side[edge] * (not self.wraps), 0
        return Axis(
            faces,
            centres,
            self.zeros,
            self.wraps,
            self.spacing,
            2 * self.width,
            Coefficients(low, high, sink),
        )

    def transfers(self, coarse: "Axis") -> list[np.ndarray]:
        """Returns each cell's share of its coarse one, and its weights for the one below, that, and above."""
        if coarse is self:
            return [np.ones(len(self)), np.zeros(len(self)), np.ones(len(self)), np.zeros(len(self))]
        live = np.flatnonzero(coarse.volumes)
        own = np.minimum(np.arange(len(self)) // 2, live[-1])
        places, offsets = self._with_ends(coarse.centres[live]), self.centres - coarse.centres[own]
        other = own + np.where(offsets < 0, -1, 1)
        towards = offsets / (places[other + 1] - places[own + 1])
        beside = towards * (self.wraps | ((other >= 0) & (other < len(live))))
        is_live = self.volumes > 0
        weights = beside * (offsets < 0), 1 - towards, beside * (offsets >= 0)
        return [self.volumes / coarse.volumes[own], *(each * is_live for each in weights)]


# This is how far beyond the wall each named rule puts the zero.
_ZEROS = {"antireflect": 0.0, "constant": 0.5, "antimirror": -0.5}
