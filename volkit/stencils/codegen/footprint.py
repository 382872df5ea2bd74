"""Works out which aligned vectors a stencil needs, and how each of its reads is assembled from them."""

from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from volkit.stencils.graph.expression import Read
from volkit.stencils.graph.specification import Specification, offset_name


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
    """The vectors that are read to compute `rows` vectors of `lanes` voxels, in consecutive rows.

    `planes` lists the offsets along z at which each column is read.
    """

    def __init__(self, spec: Specification, lanes: int, rows: int = 1) -> None:
        self._lanes, self._fields = lanes, spec.fields
        planes: dict[Column, set[int]] = defaultdict(set)
        # These columns are read at an offset along x, so their lanes past a row's ends must be right too.
        self.shifted: set[Column] = set()
        self.lanes: dict[Column, set[int]] = defaultdict(set)  # only used lanes take registers
        for read in spec.expression.reads:
            for row in range(rows):
                for column, used in self._source_lanes(read, row):
                    self.lanes[column].update(used)
                    planes[column].add(read.offset[0])
                    if read.offset[2]:
                        self.shifted.add(column)
        self.planes = {column: sorted(planes[column]) for column in sorted(planes)}

    def value(self, read: Read, vector: Callable[[Column, int], str], row: int = 0) -> str:
        """Returns the source of `read`. `vector(column, dz)` gives the source of one aligned vector."""
        sources = self._source_lanes(read, row)
        if len(sources) == 1:
            return vector(sources[0][0], read.offset[0])
        parts = [
            f"{vector(column, read.offset[0])}.s{''.join(map(str, lanes[first : first + 4]))}"
            for column, lanes in sources
            for first in range(0, len(lanes), 4)
        ]
        return f"({self._fields[read.argument].vector})({', '.join(parts)})"

    def _source_lanes(self, read: Read, row: int) -> list[tuple[Column, list[int]]]:
        """Returns the one or two columns that a read spans, each with the lanes that it takes."""
        _, dy, dx = read.offset
        return [
            (Column(read.argument, dy + row, vx), [x % self._lanes for x in xs])
            for vx, xs in groupby(range(dx, dx + self._lanes), lambda x: x // self._lanes)
        ]
