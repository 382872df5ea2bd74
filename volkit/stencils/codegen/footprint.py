"""Which aligned vectors a stencil needs, and how its reads are cut from them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

from volkit.stencils.graph.expression import Read
from volkit.stencils.graph.specification import offset_name


class Column(NamedTuple):
    """A line of aligned vectors along z: `dy` rows and `vx` vectors away from the one being written."""

    argument: int
    dy: int
    vx: int

    def name(self, names: tuple[str, ...]) -> str:
        return f"{names[self.argument]}_y{offset_name(self.dy)}_v{offset_name(self.vx)}"

    def name_in_plane(self, names: tuple[str, ...], dz: int) -> str:
        return f"{self.name(names)}_z{offset_name(dz)}"


class Footprint:
    """What `rows` vectors of `lanes` voxels, one above the other, need to read."""

    def __init__(self, reads: Iterable[Read], lanes: int, rows: int = 1) -> None:
        self._lanes = lanes
        planes: dict[Column, set[int]] = defaultdict(set)
        # The columns whose lanes move sideways, and so must be right past the row's ends too.
        self.shifted: set[Column] = set()
        self.lanes: dict[Column, set[int]] = defaultdict(set)  # the others take no registers
        for read in reads:
            for row in range(rows):
                for column, used in self._pieces(read, row):
                    self.lanes[column].update(used)
                    planes[column].add(read.offset[0])
                    if read.offset[2]:
                        self.shifted.add(column)
        self.planes = {column: sorted(planes[column]) for column in sorted(planes)}

    def value(self, read: Read, vector: Callable[[Column, int], str], row: int = 0) -> str:
        """`read`, given how the vector of a column in a plane is spelled."""
        pieces = self._pieces(read, row)
        if len(pieces) == 1:
            return vector(pieces[0][0], read.offset[0])
        parts = [
            f"{vector(column, read.offset[0])}.s{''.join(map(str, lanes[first : first + 4]))}"
            for column, lanes in pieces
            for first in range(0, len(lanes), 4)
        ]
        return f"(vec)({', '.join(parts)})"

    def _pieces(self, read: Read, row: int) -> list[tuple[Column, list[int]]]:
        _, dy, dx = read.offset
        return [
            (Column(read.argument, dy + row, vx), [x % self._lanes for x in xs])
            for vx, xs in groupby(range(dx, dx + self._lanes), lambda x: x // self._lanes)
        ]
