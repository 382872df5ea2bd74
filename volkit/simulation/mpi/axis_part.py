"""One rank's part of one axis of the grid.

A rank computes its own voxels, and keeps ghost voxels on each side that has a neighbour. If the axis wraps,
the ghosts of the first and the last rank run past the grid's ends. They are then stored at the part's other
end, as they lie in the whole grid, so every boundary rule means for the part what it means for the grid.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volkit.stencils.graph.nodes import Node, constant, node


def share_of(size: int, position: int, count: int) -> range:
    """Returns one of `count` parts of an axis. Their lengths differ by at most one."""
    return range(size * position // count, size * (position + 1) // count)


@dataclass(frozen=True)
class AxisPart:
    """The part at `position` among the `count` into which an axis of that `size` is cut.

    A coordinate counts as in the whole grid, and runs on past its ends. An index is a position in the rank's
    own storage.
    """

    size: int
    count: int = 1
    position: int = 0
    ghosts: int = 0  # the ghost voxels on each side that has a neighbour
    wraps: bool = False

    @property
    def is_cut(self) -> bool:
        return self.count > 1

    @cached_property
    def own(self) -> range:
        return share_of(self.size, self.position, self.count)

    def has_neighbour(self, side: int) -> bool:
        """Returns whether a rank lies below this one, for the `side` -1, or above it, for 1."""
        return self.is_cut and (self.wraps or 0 <= self.position + side < self.count)

    def widened(self, margin: int) -> range:
        """Returns the own coordinates, with `margin` more on each side that has a neighbour."""
        below, above = (margin * self.has_neighbour(side) for side in (-1, 1))
        return range(self.own.start - below, self.own.stop + above)

    @cached_property
    def stored(self) -> range:
        """The coordinates of the own voxels and the ghosts."""
        return self.widened(self.ghosts)

    def sent_to(self, side: int, depth: int) -> range:
        """Returns the own voxels that the neighbour on a side needs. For the side 0, that is all of them."""
        return self.own if not side else self.own[:depth] if side < 0 else self.own[len(self.own) - depth :]

    def received_from(self, side: int, depth: int) -> range:
        """Returns the ghosts that the neighbour on a side fills. For the side 0, they are the own voxels."""
        wider, own = self.widened(depth), self.own
        return own if not side else range(wider.start, own.start) if side < 0 else range(own.stop, wider.stop)

    @cached_property
    def _first_stored(self) -> int:
        return self.size if self.stored.stop > self.size else max(self.stored.start, 0)

    def index_ranges(self, coordinates: range) -> list[range]:
        """Returns the indices of some coordinates: one range, or two if they cross the grid's end."""
        length = len(self.stored)
        first = (coordinates.start - self._first_stored) % length
        end = first + len(coordinates)
        return [run for run in (range(first, min(end, length)), range(end - length)) if run]

    @cached_property
    def own_indices(self) -> range:
        return self.index_ranges(self.own)[0]

    def in_grid(self, coordinates: range) -> range:
        """Brings coordinates that lie wholly beyond an end back into the grid."""
        first = coordinates.start % self.size
        return range(first, first + len(coordinates))

    @cached_property
    def stored_runs(self) -> list[tuple[range, range]]:
        """All that is stored, as one or two runs: their coordinates inside the grid, and their indices."""
        runs = range(self._first_stored, self.stored.stop), range(self.stored.start, self._first_stored)
        return [(self.in_grid(run), self.index_ranges(run)[0]) for run in runs if run]

    def locate(self, coordinates: np.ndarray, margin: int) -> tuple[np.ndarray, np.ndarray]:
        """Finds the coordinates that are own, or within `margin` of that. Returns their places and indices.

        If the axis wraps, one may be found twice.
        """
        within, copies = self.widened(margin), coordinates + self.size * np.array([[0], [-1], [1]])
        found = (within.start <= copies) & (copies < within.stop)
        return found.nonzero()[1], (copies[found] - self._first_stored) % len(self.stored)

    def coordinate_graph(self, axis: int) -> Node:
        """Returns the graph of a voxel's coordinate in the whole grid."""
        index, (low, _), (high, _) = node("index", detail=axis), self.stored_runs[0], self.stored_runs[-1]
        # All ranks get a graph of the same form, so that they cut it alike.
        in_low = node("less", index, constant(len(low)))
        return node(
            "add", index, node("where", in_low, constant(low.start), constant(high.stop - len(self.stored)))
        )

    def is_own_graph(self, axis: int) -> Node:
        """Returns the graph of whether a voxel is this rank's own along the axis."""
        index, own = node("index", detail=axis), self.own_indices
        return node(
            "logical_and",
            node("greater_equal", index, constant(own.start)),
            node("less", index, constant(own.stop)),
        )
