"""Works out which voxels of each value an item of a pipeline needs, how it gets them, and when.

Places count from the item's first voxel, and planes from the one that the iteration writes.
"""

from collections import defaultdict
from functools import cached_property, lru_cache
from itertools import chain, product
from typing import NamedTuple

from volkit.stencils.graph.boundaries import ADDING_RULES, image_rule, negates
from volkit.stencils.graph.expression import Expression, Read
from volkit.stencils.graph.nodes import CENTRE, topological_order
from volkit.stencils.graph.specification import Specification

Place = tuple[int, int]  # a row and a lane
Cell = tuple[int, int, int]  # a plane, a row and a lane


class Fold(NamedTuple):
    """What a value's rule puts at a coordinate, for the item that has a face at the coordinate `face`.

    That is the first one inside the low face, or the first one beyond the high face. The value comes from
    the coordinate `source`, or with None is the face's constant.
    """

    side: int
    face: int
    source: int | None
    negates: bool
    adds: bool  # whether the face's constant is added


@lru_cache(512)
def reads_by_output(expression: Expression) -> list[list[Read]]:
    cones = (topological_order([output]) for output in expression.outputs)
    return [sorted({each.detail for each in cone if each.operation == "read"}) for cone in cones]


class Dataflow:
    """The plan of an item that owns `lanes` voxels of `rows` rows. Stages count from 0 to the last.

    If it `exchanges`, it gets the voxels around its own from other items: along x by `shuffles` if the device
    has them, and else through local memory. The grid `is_tall` if it has at least as many rows as a group.
    """

    def __init__(
        self, spec: Specification, lanes: int, rows: int, exchanges: bool, shuffles: bool, is_tall: bool
    ) -> None:
        self.spec, self.lanes, self.rows = spec, lanes, rows
        self.exchanges, self._shuffles = exchanges, shuffles
        # Groups then end at the faces of y, so no face lies among an item's rows.
        self.is_flush = is_tall and self.is_closed(1)
        self.own: list[Place] = list(product(range(rows), range(lanes)))
        last = len(spec.stages)
        # For each stage: the outputs that it computes at each place, and the plane at which it does.
        self.computed: dict[int, dict[Place, list[int]]] = {
            last: {place: list(range(len(spec.outputs))) for place in self.own}
        }
        self.lead = {last: 0}
        self.start = {last: 0}  # the iteration from which each stage is needed; the first result is in 0
        # For each stage and value: the cells that it reads, counted from its own plane, and their folds.
        self.wanted: dict[tuple[int, int], set[Cell]] = defaultdict(set)
        self.folds: dict[tuple[int, int, int], dict[Cell, list[Fold]]] = defaultdict(dict)
        self._read: dict[tuple[int, int], set[Cell]] = {}  # without the folds' sources
        # For each value: the planes that are kept at each place, of which the last arrives in each iteration.
        self.queues: dict[int, dict[Place, range]] = {}
        # For each value: the earliest plane that is needed at each place, counted from the first result.
        self.first_plane: dict[int, dict[Place, int]] = {}
        self.shuffled: dict[int, list[Place]] = defaultdict(list)
        self.shared: dict[int, list[Place]] = defaultdict(list)  # the places that come through local memory
        for stage in reversed(range(last + 1)):
            if stage < last:
                self._place_stage(stage)
            self._find_wanted(stage)
        for position in spec.inputs:
            self._place_field(position)
        starts = (
            self.first_plane[position][place] - planes[-1]
            for position in spec.inputs
            for place, planes in self.queues[position].items()
            if place in self.first_plane[position]
        )
        # With exchanges, fields are loaded an iteration before they are needed.
        self.warm_up = -min([*starts, *self.start.values()]) + exchanges
        self.rims = [self._rim(axis) for axis in (1, 2)] if exchanges else [(0, 0), (0, 0)]

    @property
    def first_iteration(self) -> int | None:
        """The plane from which a walk at the low face of z may start, since rules give what lies below."""
        if not self.exchanges or self.spec.periodic[0]:
            return None
        starts = [
            min(dz for dz, _, _ in cells) - self._ghosts(stage)[0] - self.queues[position][0, 0][-1]
            for (stage, position), cells in self.wanted.items()
            if position in self.spec.inputs and cells
        ]
        return min(*starts, *(-self._ghosts(stage)[0] - lead for stage, lead in self.lead.items())) - 1

    def is_folded(self, position: int, axis: int) -> bool:
        """Returns whether a value's rule along this axis is applied as it is read, from voxels at hand."""
        if self.spec.periodic[axis]:
            return False
        if position in self.spec.inputs:
            return axis > 0 and position in self._folded_fields
        return bool(self.spec.values[position].rules)

    @cached_property
    def _folded_fields(self) -> set[int]:
        """The fields that are loaded by whole vectors at the faces too, since no reader lies beyond one."""
        spec, sides = self.spec, [axis for axis in (1, 2) if not self.spec.periodic[axis]]
        from_outside = {
            position
            for stage in spec.stages
            if any(stage.ghosts[axis] for axis in sides)
            for position in stage.expression.fields
        }
        return {
            position
            for position, field in spec.inputs.items()
            if self.exchanges
            and position not in from_outside
            and not any(field.rules[axis][0] in ("wrap", "stored") for axis in sides)
        }

    def is_closed(self, axis: int) -> bool:
        """Returns whether rules give all that is read beyond this axis's faces, where no rim is spoilt."""
        read = {read.argument for each in self.spec.expressions for read in each.reads if read.offset[axis]}
        return self.exchanges and bool(read) and all(self.is_folded(position, axis) for position in read)

    def _ghosts(self, stage: int) -> tuple[int, ...]:
        return self.spec.stages[stage].ghosts if stage < len(self.spec.stages) else CENTRE

    def _find_wanted(self, stage: int) -> None:
        by_output = reads_by_output(self.spec.expressions[stage])
        readers: dict[int, dict[Cell, set[Cell]]] = defaultdict(lambda: defaultdict(set))
        for (row, lane), outputs in self.computed[stage].items():
            for position, (dz, dy, dx) in {read for output in outputs for read in by_output[output]}:
                readers[position][dz, row + dy, lane + dx].add((0, row, lane))
        for position, cells in sorted(readers.items()):
            self._read[stage, position] = set(cells)
            # A rule is applied along z first, so what the later axes fold to must be known for that.
            for axis in (each for each in (2, 1, 0) if self.is_folded(position, each)):
                folds, ghosts = self.folds[stage, position, axis], self._ghosts(stage)[axis]
                for cell, own in [(cell, own.copy()) for cell, own in cells.items()]:
                    found = (self._folds(position, axis, each[axis], cell[axis], ghosts) for each in own)
                    folds[cell] = sorted(set(chain(*found)))
                    for fold in folds[cell]:
                        if fold.source is not None:
                            cells[_replaced(cell, axis, fold.source)] |= own
            self.wanted[stage, position] = set(cells)

    def _folds(self, position: int, axis: int, reader: int, at: int, ghosts: int) -> list[Fold]:
        """Returns the folds of `at`, for each face beyond which it lies while `reader` counts."""
        assert self.spec.shape
        unit, is_inside = (1, self.rows, self.lanes)[axis], axis > 0 and not self.exchanges
        size = 0 if axis == 1 and self.is_flush else self.spec.shape[axis]
        low = [
            face
            for face in range(at + 1, reader + ghosts + 1)
            if face % unit == 0 and not (is_inside and face > 0)
        ]
        high = [
            face
            for face in range(reader - ghosts + 1, at + 1)
            if (face - size) % unit == 0 and not (is_inside and face < 1)
        ]
        folds = []
        for side, faces in enumerate((low, high)):
            rule = self.spec.values[position].rules[axis][side]
            for face in faces:
                edge = face - side
                sources = {
                    "reflect": 2 * face - 1 - at,
                    "mirror": 2 * edge - at,
                    "nearest": edge,
                    "constant": None,
                }
                folds.append(Fold(side, face, sources[image_rule(rule)], negates(rule), rule in ADDING_RULES))
        return folds

    def _needs(self, position: int) -> dict[Place, set[int]]:
        """Returns the planes that later stages read at each place, with those that other items take there."""
        planes: dict[Place, set[int]] = defaultdict(set)
        first = self.first_plane[position] = {}
        for stage, lead in self.lead.items():
            for dz, row, lane in self.wanted.get((stage, position), ()):
                planes[row, lane].add(lead + dz)
                earliest = self.start[stage] + lead + dz
                first[row, lane] = min(first.get((row, lane), earliest), earliest)
        if self.exchanges:
            first |= dict.fromkeys(self.own, min(first.values()))
            for row, lane in sorted(planes) if self._shuffles else ():
                if not 0 <= lane < self.lanes:
                    self.shuffled[position].append((row, lane))
                    planes[row, lane % self.lanes].add(max(planes[row, lane]))
            for row, lane in sorted(planes.keys() - {*self.own, *self.shuffled[position]}):
                self.shared[position].append((row, lane))
                planes[row % self.rows, lane % self.lanes].add(max(planes[row, lane]))
        return planes

    def _keep(self, position: int, planes: dict[Place, set[int]], made: dict[Place, int]) -> None:
        """Sets a value's queues. `made` has the plane that the item itself computes or loads at a place."""
        self.queues[position] = {
            place: range(
                min([*planes.get(place, ()), *([made[place]] if place in made else [])]),
                made.get(place, max(planes.get(place) or [0])) + 1,
            )
            for place in sorted({*planes, *made})
        }

    def _place_stage(self, stage: int) -> None:
        needs = {position: self._needs(position) for position, _ in self.spec.stages[stage].results}
        # What goes through local memory is written before the iteration computes anything.
        lead = self.lead[stage] = max(
            max(planes) + (place in self.shared[position])
            for position, found in needs.items()
            for place, planes in found.items()
        )
        self.start[stage] = min(min(self.first_plane[position].values()) for position in needs) - lead
        self.computed[stage] = defaultdict(list)
        for output, (position, planes) in enumerate(needs.items()):
            places = self.own if self.exchanges else sorted(planes)
            self._keep(position, planes, dict.fromkeys(places, lead))
            for place in places:
                self.computed[stage][place].append(output)

    def _place_field(self, position: int) -> None:
        planes = self._needs(position)
        if self.exchanges:
            self._keep(position, planes, dict.fromkeys(self.own, max(map(max, planes.values()))))
            return
        # The lanes of a row that lie in the item's own vector are loaded together.
        made = {place: max(found) for place, found in planes.items()}
        for row in {row for row, lane in planes if 0 <= lane < self.lanes}:
            vector = [(row, lane) for lane in range(self.lanes)]
            made |= dict.fromkeys(vector, max(made[place] for place in vector if place in made))
        self._keep(position, planes, made)

    def _rim(self, axis: int) -> tuple[int, int]:
        """Returns how many voxels at the low and the high rim of a group give no result."""
        spans: dict[int, tuple[int, int]] = {}
        for stage in reversed(range(len(self.spec.expressions))):
            by_output = reads_by_output(self.spec.expressions[stage])
            is_last = stage == len(self.spec.stages)
            for output, reads in enumerate(by_output):
                low, high = (
                    (0, 0) if is_last else spans[position := self.spec.stages[stage].results[output][0]]
                )
                if not is_last and self.is_folded(position, axis):
                    low, high = spans[position] = self._with_sources(position, axis, low, high)
                for argument, offset in reads:
                    before, after = spans.get(argument, (0, 0))
                    spans[argument] = max(before, low - offset[axis]), max(after, high + offset[axis])
        spans |= {at: self._with_sources(at, axis, *spans[at]) for at in spans if self.is_folded(at, axis)}
        low, high = map(max, zip((0, 0), (0, 0), *spans.values(), strict=True))
        return low, high

    def _with_sources(self, position: int, axis: int, low: int, high: int) -> tuple[int, int]:
        """Widens how far a value is read to each side, by what its rules take from the other side."""

        def turned_back(side: int, reach: int) -> int:
            rule = image_rule(self.spec.values[position].rules[axis][side])
            return {"mirror": reach, "reflect": reach - 1}.get(rule, 0)

        return max(low, turned_back(1, high)), max(high, turned_back(0, low))

    @cached_property
    def folded_in_place(self) -> dict[tuple[int, int], dict[Place, int]]:
        """For a stage and a value: the places whose newest plane takes the rules of y and x in its queue.

        Each has that plane. The older planes, which a box reads too, then need no selects of their own.
        """
        found: dict[tuple[int, int], dict[Place, int]] = defaultdict(dict)
        for (stage, position), cells in self._read.items() if self.exchanges else ():
            folders = {
                each
                for (each, own, _), folds in self.folds.items()
                if own == position and any(folds.values())
            }
            if folders != {stage} or not self._rules_commute(position):
                continue
            for row, lane in sorted({cell[1:] for cell in cells}):
                read, wanted = (
                    [cell[0] for cell in each if cell[1:] == (row, lane)]
                    for each in (cells, self.wanted[stage, position])
                )
                first, *others = (
                    [self.folds.get((stage, position, axis), {}).get((dz, row, lane)) for axis in (1, 2)]
                    for dz in read
                )
                if (
                    any(first)
                    and others
                    and all(each == first for each in others)
                    and max(read) == max(wanted)
                ):
                    found[stage, position][row, lane] = max(read)
        return found

    def _rules_commute(self, position: int) -> bool:
        """Returns whether a value's rule along z may be applied after the others."""
        value = self.spec.values[position]
        if not self.is_folded(position, 0) or not value.constant_axes:
            return True
        return value.has_one_constant and not any(
            negates(rule) or rule in ADDING_RULES for rule in chain(*value.rules)
        )

    def folds_along(self, axis: int) -> bool:
        """Returns whether any rule is applied from the voxels at hand along this axis."""
        return any(each == axis for _, _, each in self.folds)

    @property
    def planes(self) -> range:
        """The planes that an iteration keeps or loads, of all values together."""
        kept = [planes for queues in self.queues.values() for planes in queues.values()]
        return range(min(each.start for each in kept), max(each.stop for each in kept) + self.exchanges)

    @property
    def fold_depth(self) -> list[int]:
        """How far beyond a face a rule is applied, along each axis. It must be less than the axis."""
        depths = [0, 0, 0]
        for (_, _, axis), folds in self.folds.items():
            beyond = (abs(at[axis] - fold.face) + fold.side for at, found in folds.items() for fold in found)
            depths[axis] = max([depths[axis], *beyond])
        return depths


def _replaced(cell: Cell, axis: int, coordinate: int) -> Cell:
    z, y, x = (coordinate if each == axis else own for each, own in enumerate(cell))
    return z, y, x
