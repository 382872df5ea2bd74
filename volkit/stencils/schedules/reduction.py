"""Reductions over the grid (reduction.cl), and the kernel that makes numbers of them (numbers.cl)."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from volkit import kernels
from volkit.checks import Shape
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.rounding import divide_up
from volkit.stencils.codegen import accessors, loads, point_update
from volkit.stencils.codegen.footprint import Footprint
from volkit.stencils.graph.specification import Specification
from volkit.stencils.schedules.schedule import Choices, Launch, Schedule, Tuning, direct_fetches, program

MAX_GROUP = 128
_TOTALS = {"f": "total", "i": "long", "u": "ulong"}
_STARTS = {
    "sum": dict.fromkeys("fiu", "0"),
    "min": {"f": "INFINITY", "i": "LONG_MAX", "u": "ULONG_MAX"},
    "max": {"f": "-INFINITY", "i": "LONG_MIN", "u": "0"},
}


def partial_count(capabilities: Capabilities) -> int:
    """Returns how many partial results a reduction has: one for each work-group."""
    return (4 if capabilities.is_cpu else 12) * capabilities.compute_units


def start_value(operation: str, dtype: np.dtype) -> np.generic:
    """Returns the value that changes no result of a reduction."""
    lowest, highest = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    start: np.generic = dtype.type({"sum": 0, "min": highest, "max": lowest}[operation])
    return start


def default_tuning(spec: Specification, capabilities: Capabilities) -> Tuning:
    return Tuning(depth=512 if capabilities.is_cpu else 4)


def choices(spec: Specification, capabilities: Capabilities) -> Choices:
    """Returns none, since another order of additions would give other bits."""
    return {}


def fits(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> bool:
    return True


def schedule(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> Schedule:
    lanes = 8 if capabilities.is_cpu and not spec.uses_images else 4
    footprint = Footprint(spec, lanes)
    fetches, value_of = direct_fetches(spec, footprint, lanes)
    totals = [
        (operation, _TOTALS[each.kind], _STARTS[operation][each.kind], each)
        for operation, each in zip(spec.reductions, spec.outputs, strict=True)
    ]
    source = program(
        spec,
        "reduction",
        lanes,
        {"PARTIALS": partial_count(capabilities), "MAX_GROUP": MAX_GROUP, "STORE_LANES": f"vstore{lanes}"},
        setup=[f"{total} {each.name}_total = {start};" for _, total, start, each in totals],
        rows=loads.coordinates(fetches, 0, 1),
        update=[
            *loads.declarations(fetches, 2),
            *point_update.declared_update(spec, value_of),
            *(
                f"ACCUMULATE({operation.upper()}, {total}, {accessors.SCALARS[each.kind]}, "
                f"{each.name}_total, {each.name});"
                for operation, total, _, each in totals
            ),
        ],
        finish=[
            f"ADD_TO_PARTIAL({operation.upper()}, {total}, {each.name}_total, {number});"
            for number, (operation, total, _, each) in enumerate(totals)
        ],
    )
    return Schedule(source, partial(_launch, tuning, lanes, capabilities))


def _launch(tuning: Tuning, lanes: int, capabilities: Capabilities, shape: Shape, max_group: int) -> Launch:
    # A short row gets a small group, so that few items idle.
    wanted = 1 if capabilities.is_cpu else 32 * divide_up(shape[2], 32 * lanes * tuning.depth)
    group = min(wanted, MAX_GROUP, max_group)
    return Launch((partial_count(capabilities) * group,), (group,), (tuning.depth,))


def numbers_source(
    spec: Specification,
    reductions: Sequence[tuple[str, str, int]],
    targets: Sequence[int],
    capabilities: Capabilities,
) -> str:
    """Returns the kernel that finishes `reductions`, and computes the outputs into the slots `targets`."""
    names = [each.name for each in spec.outputs]
    return kernels.source(
        "stencils/numbers.cl",
        {
            "USES_FP64": spec.real == np.float64,
            "PARTIALS": partial_count(capabilities),
            "MAX_GROUP": MAX_GROUP,
        },
        types=accessors.type_definitions(spec, 1),
        point_update=point_update.update_functions(spec, 1),
        parameters=[*accessors.table_parameters(spec), *accessors.number_parameters(spec)],
        finish=[
            f"FINISH({operation.upper()}, {_TOTALS[kind]}, {_STARTS[operation][kind]}, {number}, {slot});"
            for number, (operation, kind, slot) in enumerate(reductions)
        ],
        numbers=accessors.device_numbers(spec),
        update=[
            *(f"{point_update.TYPES[each.kind]} {each.name};" for each in spec.outputs),
            *point_update.evaluation(spec, "update", spec.expression, str, (), names),
            *(
                f"numbers[{slot}] = {_TOTALS[each.kind]}_to_bits({each.name});"
                for slot, each in zip(targets, spec.outputs, strict=True)
            ),
        ],
    )
