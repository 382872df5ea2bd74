"""Writes the statements that read vectors of the extended fields, for every schedule.

All reads come first and without branches, at coordinates folded into the grid. Branches that only items at a
face take then mend the lanes past the row's ends, and apply signs and constants: z first, then y, then x, as
`numpy.pad` does.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from volkit.stencils.graph.boundaries import changes_values
from volkit.stencils.graph.specification import Operand, offset_name, plus

SIZES = "nz", "ny", "nx"


class Place(NamedTuple):
    """A coordinate: a variable of the schedule, plus an offset in voxels."""

    base: str
    offset: int = 0
    inside: bool = False  # known to lie in the grid

    def __str__(self) -> str:
        return plus(self.base, self.offset)


@dataclass(frozen=True)
class Fetch:
    target: str
    field: Operand
    at: tuple[Place, Place, Place]
    # False where the lanes past the row's end feed only results that are past it too.
    all_lanes: bool = True
    # Whether it is for rows.cl, where branches are cheap and the lanes' folds lie in `lane_table`.
    in_rows: bool = False
    # The vectors' width, where x is known to lie in the grid, so that one just past the row has a shortcut.
    lanes: int = 0

    def coordinate(self, axis: int) -> str:
        """The variable that holds this coordinate, brought into the grid."""
        place = self.at[axis]
        if place.inside:
            return str(place)
        rule = "clamped" if axis == 2 else "".join(dict.fromkeys(self.field.rules[axis]))
        return f"{place.base}{offset_name(place.offset).title()}{rule.title()}"

    def fold(self, axis: int) -> str:
        low, high = (rule.upper() for rule in self.field.rules[axis])
        if axis == 2 and self.in_rows:
            return f"{self.lane_table}[TABLE_SLOT({self.at[2]})]"
        if axis == 2:
            return f"fold_lanes(LANES_AT({self.at[2]}), nx, {low}, {high})"
        return f"fold({self.at[axis]}, {SIZES[axis]}, {low}, {high})"

    @property
    def lane_table(self) -> str:
        return "lanes" + "".join(rule.title() for rule in self.field.rules[2])

    def may_leave(self, axis: int) -> bool:
        return self.all_lanes if axis == 2 else not self.at[axis].inside

    def needs_extending(self, axis: int) -> bool:
        return self.may_leave(axis) and changes_values(self.field.rules[axis])

    def outside(self, axis: int) -> str:
        """The test for this fetch being outside the grid, in whole or in part."""
        place = self.at[axis]
        if axis == 2:
            return f"{place} < 0 || {plus(place.base, place.offset)} > nx - LANES"
        return f"(uint)({place}) >= (uint){SIZES[axis]}"

    def call(self, verb: str, x: str) -> str:
        name = self.field.name
        return f"{name}_{verb}({name}_data, grid, {self.coordinate(0)}, {self.coordinate(1)}, {x})"


def coordinates(fetches: Iterable[Fetch], *axes: int) -> list[str]:
    """Declares the coordinates along `axes`. A schedule places this outside the loops that they outlast."""
    lines = {}
    for axis in axes:
        for fetch in sorted(fetches, key=lambda fetch: fetch.at[axis]):
            if not fetch.at[axis].inside:
                value = f"clamp_vector({fetch.at[2]}, nx)" if axis == 2 else f"{fetch.fold(axis)}.index"
                if axis < 2 and fetch.lanes:
                    value = f"UNLIKELY({fetch.outside(axis)}) ? {value} : {fetch.at[axis]}"
                lines[fetch.coordinate(axis)] = f"const int {fetch.coordinate(axis)} = {value};"
    return list(lines.values())


def reads(fetches: list[Fetch]) -> list[str]:
    return [f"{fetch.target} = {fetch.call('read', fetch.coordinate(2))};" for fetch in fetches]


def mends(fetches: list[Fetch]) -> list[str]:
    lines = _branches(
        [fetch for fetch in fetches if fetch.may_leave(2) and not fetch.field.broadcast[2]],
        2,
        _gathered,
    )
    for axis in range(3):
        needing = [fetch for fetch in fetches if fetch.needs_extending(axis)]
        lines += _branches(needing, axis, lambda fetch, axis=axis: _extended(fetch, axis))  # type: ignore[misc]
    return lines


def declared(fetches: list[Fetch], *axes: int) -> list[str]:
    """New variables that hold these vectors, mended, after the coordinates along `axes`."""
    return [*coordinates(fetches, *axes), *(f"vec {line}" for line in reads(fetches)), *mends(fetches)]


def late_mends(fetches: list[Fetch]) -> list[str]:
    """Mends for reads made on an earlier turn along z, whose planes only a face works out again."""
    tests = dict.fromkeys(
        fetch.outside(axis)
        for fetch in fetches
        for axis in range(3)
        if (fetch.may_leave(2) if axis == 2 else fetch.needs_extending(axis))
    )
    body = [f"    {line}" for line in coordinates(fetches, 0) + mends(fetches)]
    return [f"if (UNLIKELY({' || '.join(tests)})) {{", *body, "}"] if tests else []


def _gathered(fetch: Fetch) -> str:
    """Where rows end on a whole vector, the next one out is a plain shuffle. A gather costs ten."""
    gather, place = fetch.call("gather", "at.index"), fetch.at[2]
    if not fetch.lanes or abs(place.offset) != fetch.lanes:
        return gather
    high = place.offset > 0
    shortcut = {
        "reflect": f"{fetch.target}.s{'76543210'[-fetch.lanes :]}",
        "nearest": f"(vec)({fetch.target}.s{(fetch.lanes - 1) * high})",
        "wrap": fetch.call("read", "0" if high else "nx - LANES"),
        "constant": fetch.target,
    }.get(fetch.field.rules[2][high].removeprefix("anti"))
    return f"nx % LANES ? {gather} : {shortcut}" if shortcut else gather


def _extended(fetch: Fetch, axis: int) -> str:
    field = fetch.field
    constant = f"{field.name}_cval{'ZYX'[axis]}" if axis in field.constant_axes else "(real2)(0)"
    return f"extend{'_lanes' * (axis == 2)}({fetch.target}, at, {constant})"


def _branches(fetches: list[Fetch], axis: int, mended: Callable[[Fetch], str]) -> list[str]:
    groups = defaultdict(list)
    for fetch in fetches:
        groups[fetch.outside(axis), fetch.fold(axis)].append(f"    {fetch.target} = {mended(fetch)};")
    lines = []
    for (outside, fold), statements in groups.items():
        lines += [
            f"if (UNLIKELY({outside})) {{",
            f"    const {'LaneFolds' if axis == 2 else 'Fold'} at = {fold};",
        ]
        lines += [*statements, "}"]
    return lines
