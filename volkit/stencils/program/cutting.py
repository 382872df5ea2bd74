"""Chooses where to cut a stage graph into passes over memory, by the estimated time of each way.

A cut stores values, and costs bytes. Without it, a kernel either computes the earlier levels again for each
neighbour, which costs arithmetic, or is a pipeline, which costs registers.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from volkit.stencils.graph.nodes import MAX_RADIUS, Node, topological_order
from volkit.stencils.program.passes import Grid, Pass, PassMaker
from volkit.stencils.schedules import costs
from volkit.stencils.schedules.pipelines import pipeline

_MAX_INLINED_NODES = 1500  # a kernel that would be larger is cut, since it takes too long to build

Cuts = frozenset[int]  # the levels at which a new pass starts


class Choice(NamedTuple):
    """A pass, with its estimated time for one voxel."""

    made: Pass
    time: float


class Cutter:
    """Makes the passes of one graph. Unless it may use `pipelines`, every pass is a plain kernel."""

    def __init__(self, maker: PassMaker, pipelines: bool) -> None:
        self._maker, self._graph, self._pipelines = maker, maker.graph, pipelines
        self._price = costs.grid_price(maker.real.itemsize, maker.capabilities)
        self._rounds = _rounds(self._graph.reductions, self._graph.level)
        self._choices: dict[object, Choice | None] = {}

    @property
    def rounds(self) -> list[list[Node]]:
        """The reductions that share a pass, in the order in which they run."""
        return [each for _, each in self._rounds]

    def cheapest(self) -> list[Choice]:
        """Returns the passes that are estimated to take the least time together."""
        levels = frozenset(range(1, self._graph.depth))
        after_whole = (self._graph.level[each] + 1 for each in self._graph.whole_values)
        required = levels & {*after_whole, *(level for level, _ in self._rounds)}
        chosen = self.cut_at(choose_cuts(levels, required, self._time))
        assert chosen is not None
        return chosen

    def _time(self, cuts: Cuts) -> float | None:
        choices = self.cut_at(cuts)
        return None if choices is None else sum(each.time for each in choices)

    def cut_at(self, cuts: Cuts) -> list[Choice] | None:
        """Returns the passes between these cuts, or None if one of them cannot run.

        They are made from the last to the first, since each stores what the later ones choose to read.
        """
        maker, level = self._maker, self._graph.level
        choices: list[Choice] = []
        needed: dict[Node, None] = {}

        def add(choice: Choice) -> None:
            choices.append(choice)
            needed.update(dict.fromkeys(choice.made.inputs))

        def add_reductions(before: int) -> None:
            for reductions in (each for at, each in reversed(self._rounds) if at == before):
                inputs = self._inputs([each.operands[0] for each in reductions], before, needed)
                add(self._plain(maker.reduction(reductions, inputs, before)))

        for first, end in reversed(list(pairwise([0, *sorted(cuts), self._graph.depth]))):
            add_reductions(end)
            stored = [
                each for each in needed if each.operation != "field" and each not in maker.readable_results
            ]
            stored += dict.fromkeys(each.operands[1] for each in stored if each.operation == "solve")
            written = [*maker.results, *((each, maker.grid_of(each)) for each in stored)]
            if written := [pair for pair in written if first <= level[pair[0]] < end]:
                inputs = self._inputs([value for value, _ in written], first, needed)
                if (key := (*written, *inputs, first, end)) not in self._choices:
                    self._choices[key] = self._best_pass(written, inputs, range(first, end))
                if (choice := self._choices[key]) is None:
                    return None
                add(choice)
        add_reductions(0)
        return choices[::-1]

    def _inputs(self, roots: Sequence[Node], level: int, needed: Iterable[Node]) -> list[Node]:
        return self._graph.inputs_of(roots, level, {*needed, *self._maker.readable_results}, self._price)

    def _plain(self, made: Pass) -> Choice:
        return Choice(made, costs.plain_time(made.spec, self._maker.capabilities, self._maker.shape))

    def _best_pass(
        self, written: Sequence[tuple[Node, Grid]], inputs: Sequence[Node], levels: range
    ) -> Choice | None:
        maker, options = self._maker, []
        # The pass ends with its last value, if later levels have nothing for it.
        levels = range(levels.start, 1 + max(self._graph.level[value] for value, _ in written))
        if len(levels) == 1:
            return self._plain(maker.plain(written, inputs, levels))
        cone = topological_order([value for value, _ in written], set(inputs).__contains__)
        has_rules = any(
            each.operation == "stage" and each not in inputs and self._graph.level[each] < levels[-1]
            for each in cone
        )
        if not has_rules and maker.inlined_size(written, inputs) <= _MAX_INLINED_NODES:
            made = maker.plain(written, inputs, levels)
            options += [self._plain(made)] * (max(made.spec.reach) <= MAX_RADIUS)
        if self._pipelines:
            made = maker.pipeline(written, inputs, levels)
            if made.spec.stages and (tuning := pipeline.default_tuning(made.spec, maker.capabilities)):
                options.append(Choice(made, pipeline.estimate(made.spec, maker.capabilities, tuning)))
        return min(options, key=lambda each: each.time, default=None)


def choose_cuts(levels: Cuts, required: Cuts, time_of: Callable[[Cuts], float | None]) -> Cuts:
    """Returns the cuts to make among `levels`. Tests replace this to force others.

    Starting from all, it drops each that does not pay, from the first to the last.
    """
    if levels == required:
        return levels
    best, least = levels, time_of(levels)
    assert least is not None
    for dropped in [*({level} for level in sorted(levels - required)), levels - required]:
        if (time := time_of(best - dropped)) is not None and time < least:
            best, least = best - dropped, time
    return best


def _rounds(reductions: Sequence[Node], level: dict[Node, int]) -> list[tuple[int, list[Node]]]:
    """Groups the reductions that can share a pass, each group with the level before which it runs."""
    turn: dict[Node, tuple[int, int]] = {}
    for each in topological_order(reductions):
        turn[each] = max([(level[each], 0), *map(turn.__getitem__, each.operands)])
        if each.operation == "reduce":
            turn[each] = turn[each][0], turn[each][1] + 1
    return [
        (key[0], [each for each in reductions if turn[each] == key])
        for key in sorted({turn[each] for each in reductions})
    ]
