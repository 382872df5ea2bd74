"""The domain decomposition: the slab of the grid's planes that one rank holds.

A rank computes its own planes, and keeps a halo of ghost planes on either side. If z wraps, the ghost planes
of the first and the last rank run past the grid's ends. They are then stored at the slab's other end, as they
lie in the whole grid, so every boundary rule means for the slab what it means for the grid.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volkit.errors import InputError
from volkit.simulation.mpi.ranks import Ranks
from volkit.stencils.graph.nodes import Node, constant, node

_MAX_GHOST_FRACTION = 1 / 8  # of the thinnest slab, unless the user gives `fuse`


def planes_of_rank(depth: int, rank: int, size: int) -> range:
    """Returns the planes that one of `size` ranks owns. The ranks' counts differ by at most one."""
    return range(depth * rank // size, depth * (rank + 1) // size)


@dataclass(frozen=True)
class Slab:
    """One rank's planes, with their halo. Without MPI the slab is the whole grid.

    A plane is numbered as in the whole grid, running on past its ends. An index is a position in the slab's
    own storage.
    """

    ranks: Ranks
    depth: int  # the planes of the whole grid
    ghosts: int = 0  # the ghost planes on each side that has a neighbour
    wraps: bool = False  # whether z is periodic

    @classmethod
    def for_steps(
        cls, ranks: Ranks, depth: int, wraps: bool, reach: int, steps: int, requested: bool
    ) -> "Slab":
        """Returns a slab with a halo for `steps` steps between exchanges.

        Unless the user has `requested` that many, the halo is kept thin enough to be worth its extra work.
        """
        thinnest = depth // ranks.size
        if not requested:
            steps = min(steps, int(thinnest * _MAX_GHOST_FRACTION)) if reach == 1 else 1
        # A layer that is added later may need a wider halo.
        slab = cls(ranks, depth, min(max(reach * steps, 2 * reach, 1), thinnest), wraps)
        slab.check_halo(max(reach, 1), "the stencil")
        return slab

    @property
    def is_whole(self) -> bool:
        """Whether there is only one rank, which holds the whole grid."""
        return self.ranks.size == 1

    def check_halo(self, planes: int, needed_by: str) -> None:
        """Raises unless the halo has that many planes. `needed_by` names the cause in the message."""
        count, thinnest = self.ranks.size, self.depth // self.ranks.size
        if self.is_whole or planes <= self.ghosts:
            return
        if planes > thinnest:
            raise InputError(
                f"{count} ranks would cut the grid's {self.depth} planes into parts of {thinnest}, "
                f"thinner than the halo of {planes} that {needed_by} needs. "
                f"Use at most {max(self.depth // planes, 1)} rank(s), or make z the longest axis."
            )
        raise InputError(
            f"A halo of {planes} planes is needed for {needed_by}, "
            f"but this simulation was made with {self.ghosts}. "
            "Make a new one, with arguments of the kinds that it will have."
        )

    @cached_property
    def partition(self) -> list[range]:
        """The planes that each rank owns."""
        return [planes_of_rank(self.depth, rank, self.ranks.size) for rank in range(self.ranks.size)]

    @property
    def own(self) -> range:
        """The planes that this rank owns."""
        return self.partition[self.ranks.rank]

    @cached_property
    def neighbours(self) -> tuple[int | None, int | None]:
        """The ranks below and above this one, with None at a face of the grid."""
        count = self.ranks.size
        below, above = (
            other % count if count > 1 and (self.wraps or 0 <= other < count) else None
            for other in (self.ranks.rank - 1, self.ranks.rank + 1)
        )
        return below, above

    def widened(self, margin: int) -> range:
        """Returns the own planes, with `margin` more on each side that has a neighbour."""
        below, above = (0 if other is None else margin for other in self.neighbours)
        return range(self.own.start - below, self.own.stop + above)

    @cached_property
    def stored(self) -> range:
        """The own planes and the ghost planes."""
        return self.widened(self.ghosts)

    @cached_property
    def _first_stored(self) -> int:
        return self.depth if self.stored.stop > self.depth else max(self.stored.start, 0)

    def index_of(self, plane: int) -> int:
        return (plane - self._first_stored) % len(self.stored)

    def index_ranges(self, planes: range) -> list[range]:
        """Returns the indices of `planes`, as at most two ranges."""
        first, size = self.index_of(planes.start), len(self.stored)
        runs = range(first, min(first + len(planes), size)), range(first + len(planes) - size)
        return [run for run in runs if run]

    @cached_property
    def stored_ranges(self) -> list[range]:
        """The planes that the slab stores, in the order of their indices, as ranges inside the grid."""
        runs = range(self._first_stored, self.stored.stop), range(self.stored.start, self._first_stored)
        return [range(run.start % self.depth, run.start % self.depth + len(run)) for run in runs if run]

    def locate(self, planes: np.ndarray, within: range) -> tuple[np.ndarray, np.ndarray]:
        """Finds the entries of `planes` that lie `within` a range, and returns their positions and indices.

        If z wraps, an entry may be found twice.
        """
        copies = planes + self.depth * np.array([[0], [-1], [1]])
        found = (within.start <= copies) & (copies < within.stop)
        return found.nonzero()[1], (copies[found] - self._first_stored) % len(self.stored)

    @property
    def z_index(self) -> Node | None:
        """The graph of a plane's index in the whole grid, or None if the slab is that."""
        if self.is_whole:
            return None
        local, low, high = node("index", detail=0), self.stored_ranges[0], self.stored_ranges[-1]
        # All ranks get a graph of the same form, so that they cut it alike.
        in_low = node("less", local, constant(len(low)))
        return node(
            "add", local, node("where", in_low, constant(low.start), constant(high.stop - len(self.stored)))
        )
