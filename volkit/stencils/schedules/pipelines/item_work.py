"""Counts what one item of a pipeline takes in each iteration. The weights were fitted on an H100."""

from functools import lru_cache
from typing import NamedTuple

from volkit.stencils.graph.expression import expression_of
from volkit.stencils.schedules import costs
from volkit.stencils.schedules.pipelines.dataflow import Dataflow
from volkit.stencils.schedules.pipelines.statements import message_lanes, messages

_LOOP_OPERATIONS = 50  # for coordinates, tests and barriers


class ItemWork(NamedTuple):
    """An iteration's time in plain operations, and the room that an item takes."""

    operations: float
    registers: int
    local_bytes: int


@lru_cache(512)
def item_work(flow: Dataflow, is_unrolled: bool) -> ItemWork:
    """Returns an item's work. An unrolled walk moves fewer values along its queues, but takes registers."""
    spec, words = flow.spec, flow.spec.real.itemsize // 4
    arithmetic = sum(
        costs.instructions(expression_of(*(expression.outputs[each] for each in outputs)))
        for stage, expression in enumerate(spec.expressions)
        for outputs in flow.computed[stage].values()
    )
    kept = sum(len(planes) - 1 for queues in flow.queues.values() for planes in queues.values())
    loaded = sum(len(flow.own if flow.exchanges else flow.queues[position]) for position in spec.inputs)
    shuffled, shared = (sum(map(len, places.values())) for places in (flow.shuffled, flow.shared))
    selects = sum(
        sum(1 + fold.adds for fold in found)
        for (stage, position, axis), folds in flow.folds.items()
        for cell, found in folds.items()
        if axis and flow.folded_in_place[stage, position].get(cell[1:], cell[0]) == cell[0]
    )
    accesses = (loaded + len(flow.own) * len(spec.outputs)) * (1 + 2 / flow.lanes)
    moving = kept * (0.5 if is_unrolled else 1.8) + shuffled + 4 * shared + selects + 3 * accesses
    # An item holds its queues, the planes being loaded, and what one stage gets from other items and makes.
    passing = max(
        sum(map(len, flow.computed[stage].values())) // (1 if flow.exchanges else 2)
        + sum(len(flow.shared[position]) for position in expression.fields) // 2
        for stage, expression in enumerate(spec.expressions)
    )
    values = words * (kept + loaded + passing)
    return ItemWork(
        words * (arithmetic + moving) + _LOOP_OPERATIONS,
        round(1.22 * values + 52 if is_unrolled else 1.1 * values + 40),
        sum(map(message_lanes, messages(flow))) * spec.real.itemsize,
    )
