"""The planes of the grid that one rank holds.

It computes its own, and keeps ghosts of those on either side. Where z wraps, the ghosts of the first and the
last rank run past the grid's ends. They are then stored at the slab's other end, as they lie in the whole
grid, so every boundary rule means for the slab what it means for the grid.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.errors import InputError
from volkit.simulation.mpi.ranks import Ranks
from volkit.stencils.graph.expression import Expression, Node, constant, node, with_leaves

_LARGEST_GHOST_SHARE = 1 / 8  # of the thinnest slab, where the depth is volkit's choice


def share_of(depth: int, number: int, count: int) -> range:
    return range(depth * number // count, depth * (number + 1) // count)


@dataclass(frozen=True)
class Slab:
    """Planes are counted as in the whole grid, running on past its ends; places are indices in the slab."""

    ranks: Ranks
    depth: int  # of the whole grid
    ghosts: int = 0  # on each side that has a neighbour
    wraps: bool = False

    @classmethod
    def for_steps(cls, ranks: Ranks, depth: int, wraps: bool, reach: int, steps: int, asked: bool) -> "Slab":
        """With ghosts for that many `steps` between exchanges: if not `asked` for, as far as they pay."""
        thinnest = depth // ranks.count
        if not asked:
            steps = min(steps, int(thinnest * _LARGEST_GHOST_SHARE)) if reach == 1 else 1
        # An absorbing layer may need two radii.
        slab = cls(ranks, depth, min(max(reach * steps, 2 * reach, 1), thinnest), wraps)
        slab.check_halo(max(reach, 1), "the stencil")
        return slab

    @property
    def is_whole(self) -> bool:
        return self.ranks.count == 1

    def check_halo(self, planes: int, of: str) -> None:
        count, thinnest = self.ranks.count, self.depth // self.ranks.count
        if self.is_whole or planes <= self.ghosts:
            return
        if planes > thinnest:
            raise InputError(
                f"{count} ranks would cut the grid's {self.depth} planes into parts of {thinnest}, "
                f"thinner than the halo of {planes} that {of} needs. "
                f"Use at most {max(self.depth // planes, 1)} rank(s), or make z the longest axis."
            )
        raise InputError(
            f"A halo of {planes} planes is needed for {of}, but this simulation was made with {self.ghosts}. "
            "Make a new one, with arguments of the kinds that it will have."
        )

    @cached_property
    def shares(self) -> list[range]:
        return [share_of(self.depth, number, self.ranks.count) for number in range(self.ranks.count)]

    @property
    def own(self) -> range:
        return self.shares[self.ranks.number]

    @cached_property
    def neighbours(self) -> tuple[int | None, int | None]:
        """The ranks below and above."""
        count = self.ranks.count
        below, above = (
            other % count if count > 1 and (self.wraps or 0 <= other < count) else None
            for other in (self.ranks.number - 1, self.ranks.number + 1)
        )
        return below, above

    def widened(self, margin: int) -> range:
        """The own planes, and `margin` more on each side that has a neighbour."""
        below, above = (0 if other is None else margin for other in self.neighbours)
        return range(self.own.start - below, self.own.stop + above)

    @cached_property
    def held(self) -> range:
        return self.widened(self.ghosts)

    @cached_property
    def _first_stored(self) -> int:
        return self.depth if self.held.stop > self.depth else max(self.held.start, 0)

    def place(self, plane: int) -> int:
        return (plane - self._first_stored) % len(self.held)

    def places(self, planes: range) -> list[range]:
        """As at most two runs."""
        first, size = self.place(planes.start), len(self.held)
        runs = range(first, min(first + len(planes), size)), range(first + len(planes) - size)
        return [run for run in runs if run]

    @cached_property
    def runs(self) -> list[range]:
        """What the slab stores, in order, as planes inside the grid."""
        runs = range(self._first_stored, self.held.stop), range(self.held.start, self._first_stored)
        return [range(run.start % self.depth, run.start % self.depth + len(run)) for run in runs if run]

    def find(self, planes: NDArray[Any], within: range) -> tuple[NDArray[Any], NDArray[Any]]:
        """Which of the grid's `planes` lie `within` these, some maybe twice; and their places."""
        copies = planes + self.depth * np.array([[0], [-1], [1]])
        found = (within.start <= copies) & (copies < within.stop)
        return found.nonzero()[1], (copies[found] - self._first_stored) % len(self.held)

    def localised(self, expression: Expression) -> Expression:
        """With the index along z counted in the whole grid."""
        if self.is_whole or 0 not in expression.index_axes:
            return expression
        place, (low, *rest) = node("index", detail=(0, 0)), self.runs
        shift = constant(low.start)
        if rest:
            in_low = node("less", place, constant(len(low)))
            shift = node("where", in_low, shift, constant(rest[0].start - len(low)))

        def renamed(leaf: Node) -> Node:
            if leaf.operation != "index" or leaf.detail[0]:
                return leaf
            return node("add", leaf, shift)

        return Expression(tuple(with_leaves(output, renamed) for output in expression.outputs))
