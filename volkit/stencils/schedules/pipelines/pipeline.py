"""The schedule family of pipeline.cl, and the estimate by which it chooses an item's size."""

import math
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import product

from volkit.opencl.drivers.capabilities import Capabilities
from volkit.rounding import divide_up, round_up
from volkit.stencils.graph.specification import Specification
from volkit.stencils.schedules import costs
from volkit.stencils.schedules.pipelines import tiling
from volkit.stencils.schedules.pipelines.dataflow import Dataflow
from volkit.stencils.schedules.pipelines.item_work import item_work
from volkit.stencils.schedules.pipelines.statements import Statements
from volkit.stencils.schedules.schedule import (
    Choices,
    Schedule,
    Tuning,
    prefetch_choices,
    program,
    tile_fits,
)

_MAX_READS = 128  # of one stage, since each voxel of an item has its own copy of the code
_MAX_OPERATIONS = 5000  # in the loop's body; a longer one builds slowly, and outgrows the instruction cache
_GROUPS = (16, 16), (32, 8), (16, 8), (32, 4), (32, 16), (16, 32)
_SIZES = (4, 4), (4, 3), (4, 2), (2, 4), (2, 3), (2, 2)  # the lanes and rows of items that exchange values
_UNROLL = 3  # the length of most queues, which then need no moves


def _is_possible(spec: Specification) -> bool:
    """Returns whether a pipeline could run this kernel, given room."""
    stages = [operand for stage in spec.stages for _, operand in stage.results if operand.rules]
    return (
        all(each.kind == "f" for each in (*spec.values.values(), *spec.outputs))
        and not any(spec.overhang)
        and not any(each.sums or each.gathered or len(each.reads) > _MAX_READS for each in spec.expressions)
        # A stage wraps by being computed round the end, and then all that it reads must wrap too.
        and not any(
            each.rules[axis][0] == "wrap" and not spec.periodic[axis] for each in stages for axis in range(3)
        )
    )


_dataflow = lru_cache(256)(Dataflow)


def _flow_of(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> Dataflow:
    assert spec.shape
    is_tall = spec.shape[1] >= tuning.group[1] * tuning.rows
    return _dataflow(spec, tuning.lanes, tuning.rows, tuning.exchanges, capabilities.warp_shuffles, is_tall)


def _tunings(spec: Specification, capabilities: Capabilities) -> Iterator[Tuning]:
    """Yields the tunings from which the built-in rule chooses."""
    assert spec.shape
    is_flat, prefetches = spec.shape[1] == 1, capabilities.ptx_prefetch
    group, most_rows = ((128, 1), 1) if is_flat else ((32, 4), 2)
    if not spec.stages:
        planes = {(read.argument, read.offset[0]) for read in spec.expression.reads}
        # A walk gains only if it reads a plane again, or moves so few bytes that its set-up counts.
        if len(planes) > len(spec.inputs):
            # Each walk first loads all the planes that it keeps, so a long reach needs a long walk.
            depth = 64 if spec.reach[0] > 2 else 16
        else:
            depth = 8 if spec.outputs[0].dtype.itemsize < 4 else 2
        yield from (Tuning(1, group, depth, lanes=lanes) for lanes in (4, 2, 1))
        return
    # A prefetch only gets in the way of an item that has many loads in flight.
    words = len(spec.inputs) * spec.real.itemsize // 4
    shapes = product([(4, 1), (2, 1)], [(32, 1)]) if is_flat else product(_SIZES, _GROUPS)
    for ((lanes, rows), own), unroll in product(shapes, (1, _UNROLL) if capabilities.warp_shuffles else (1,)):
        ahead = int(prefetches and words <= 3 and words * lanes * rows < 24)
        yield Tuning(rows, own, 64 if is_flat else 128, ahead, lanes=lanes, exchanges=True, unroll=unroll)
    ahead = 2 * (prefetches and (words <= 3 or len(spec.stages) > 1))
    for lanes, rows in product((4, 2), range(most_rows, 0, -1)):
        yield Tuning(rows, group, 32, ahead, lanes=lanes)


@lru_cache(256)
def default_tuning(spec: Specification, capabilities: Capabilities) -> Tuning | None:
    """Chooses the tuning that is estimated to be fastest, among those that fit."""
    if not _is_possible(spec):
        return None
    fitting = [each for each in _tunings(spec, capabilities) if fits(spec, capabilities, each)]
    return min(fitting, key=partial(estimate, spec, capabilities), default=None)


def choices(spec: Specification, capabilities: Capabilities) -> Choices:
    return {
        "depth": (1, 8, 16, 32, 64, 128, 256),
        "rows": (1, 2, 3, 4),
        "group": (*_GROUPS, (32, 1), (128, 1)),
        "lanes": (1, 2, 4),
        "unroll": (1, 2, 3),
        **prefetch_choices(spec, capabilities),
    }


def fits(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> bool:
    assert spec.shape
    flow = _flow_of(spec, capabilities, tuning)
    work, items = item_work(flow, tuning.unroll > 1), tuning.group[0] * tuning.group[1]
    # The compiler can do with somewhat fewer registers, but not in unrolled branches at the faces of z.
    squeeze = 1.1 if tuning.unroll == 1 else 1.02 if flow.folds_along(0) else 1.2
    narrowest = min(each.dtype.itemsize for each in spec.outputs)
    if (
        work.registers > squeeze * tiling.register_limit(capabilities, tuning)
        or work.operations * tuning.unroll > _MAX_OPERATIONS
        or any(depth >= size for depth, size in zip(flow.fold_depth, spec.shape, strict=True))
        or (spec.word_stores and tuning.lanes * narrowest < 4)
    ):
        return False
    return not tuning.exchanges or (
        tile_fits(work.local_bytes * items, tuning.group, capabilities)
        and tuning.group[0] <= 32
        and min(tiling.strides(flow, tuning)) > 0
    )


def estimate(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> float:
    """Estimates the time that a voxel takes, in operations. The factors were fitted on an H100."""
    assert spec.shape
    flow = _flow_of(spec, capabilities, tuning)
    launch = tiling.launch(flow, tuning, capabilities, spec.shape, capabilities.max_group)
    work, items = item_work(flow, tuning.unroll > 1), tuning.group[0] * tuning.group[1]
    slots = tiling.resident_groups(flow, tuning, capabilities)
    # The last wave of groups leaves a part of the device idle, but runs the faster for it.
    waves = math.prod(map(divide_up, launch.items, launch.group)) / slots
    waves = (max(waves, 1) + math.ceil(waves)) / 2
    walk: float = launch.extents[0] + flow.warm_up
    if launch.extents[0] < 3 * flow.warm_up and _has_inner_loop(flow, tuning, capabilities):
        walk *= 1.3  # so short a walk at a face of z is largely in the slower, outer loop
    iterations = waves * slots * items * walk / math.prod(spec.shape)
    # Few items on a compute unit leave it idle while they wait.
    waiting = 1 + 64 * capabilities.compute_units / (slots * items)
    spilling = 1 + max(work.registers / tiling.register_limit(capabilities, tuning) - 1, 0) / 2
    piece = tuning.group[0] * tuning.lanes * spec.real.itemsize  # memory is slower for short pieces of rows
    # The cache serves the rims that groups share, unless there are too many fields for it.
    misses = (iterations * tuning.lanes * tuning.rows - 1) * min(len(spec.inputs) - 1, 4) / 16
    memory = costs.memory_time(spec, capabilities) * (1 + 64 / piece + misses)
    return costs.pass_time(
        capabilities, spec.shape, memory, work.operations * iterations * waiting * spilling
    )


def _has_inner_loop(flow: Dataflow, tuning: Tuning, capabilities: Capabilities) -> bool:
    """Returns whether the planes far from the faces of z get a loop of their own, which takes registers."""
    has_room = item_work(flow, is_unrolled=True).registers <= tiling.register_limit(capabilities, tuning)
    return tuning.exchanges and tuning.unroll > 1 and flow.folds_along(0) and has_room


def schedule(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> Schedule:
    flow = _flow_of(spec, capabilities, tuning)
    statements, (stride_y, stride_x) = Statements(flow, tuning.ahead), tiling.strides(flow, tuning)
    constants = {
        "WIDTH": tuning.lanes,
        "ROWS": tuning.rows,
        "ROW_UNIT": tiling.row_unit(flow),
        "RIM_Y": flow.rims[0][0],
        "CLOSED_Y": flow.is_closed(1),
        "FLUSH_Y": flow.is_flush,
        "WARM_UP": flow.warm_up,
        "UNROLL": tuning.unroll,
        "EXCHANGES": tuning.exchanges,
        "PTX_PREFETCH": bool(tuning.ahead),
    }
    if tuning.exchanges:
        constants |= {
            "GROUP_X": tuning.group[0],
            "GROUP_Y": tuning.group[1],
            "STRIDE_Y": stride_y,
            "STRIDE_X": stride_x,
            "SHIFT_X": tiling.along_x(flow, tuning)[1],
        }
        constants |= {"RIM_X": round_up(flow.rims[1][0], tuning.lanes), "REAL_BYTES": spec.real.itemsize}
        constants |= {"WARP_SHUFFLES": capabilities.warp_shuffles, "CLOSED_X": flow.is_closed(2)}
    # A walk whose start varies takes registers, which float64 cannot spare.
    if flow.first_iteration is not None and flow.first_iteration > -flow.warm_up and spec.real.itemsize == 4:
        constants["FIRST_ITERATION"] = flow.first_iteration
    if has_inner := _has_inner_loop(flow, tuning, capabilities):
        constants |= {"INNER_LOOP": True, "LOWEST_PLANE": flow.planes[0], "HIGHEST_PLANE": flow.planes[-1]}
    source = program(
        spec,
        "pipeline",
        tuning.lanes,
        constants,
        scalar=True,
        setup=statements.setup,
        iteration=statements.iteration,
        inner_iteration=Statements(flow, tuning.ahead, is_inner=True).iteration if has_inner else [],
    )
    return Schedule(source, partial(tiling.launch, flow, tuning, capabilities))
