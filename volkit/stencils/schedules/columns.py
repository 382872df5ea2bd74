"""2.5D blocking with register queues (columns.cl): the image path, and the buffer path on GPUs."""

from dataclasses import replace
from functools import partial

from volkit.checks import Shape
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.rounding import divide_up
from volkit.stencils.codegen import loads
from volkit.stencils.codegen.footprint import Column, Footprint
from volkit.stencils.codegen.loads import Coordinate, Fetch
from volkit.stencils.codegen.point_update import update_call
from volkit.stencils.graph.specification import Specification, plus
from volkit.stencils.schedules.schedule import (
    DEPTHS,
    Choices,
    Launch,
    Schedule,
    Tuning,
    amortising_depth,
    fitted_group,
    prefetch_choices,
    prefetches,
    program,
    walk_depth,
)

LANES = 4
_REGISTER_BYTES = 512  # the budget for the vectors that one item keeps in registers
_GROUPS = (32, 4), (32, 8), (16, 8), (64, 2), (8, 16)
_IMAGE_GROUPS = (2, 64), (4, 32), (8, 16), (16, 8), (32, 4)


def default_tuning(spec: Specification, capabilities: Capabilities) -> Tuning:
    """Chooses as many rows as the registers allow, since further rows share most of the first one's reads.

    Images are stored in blocks, which suit squarer groups; NVIDIA's blocks are narrow and tall.
    """
    two, four = (_register_bytes(spec, Footprint(spec, LANES, rows)) for rows in (2, 4))
    rows, depth = 2 if two <= _REGISTER_BYTES and not capabilities.is_cpu else 1, amortising_depth(spec)
    if not spec.expression.reach[1] and spec.expression.reach[0] and not spec.uses_images:
        # Rows share no reads, and a 2D problem has only one.
        is_flat = capabilities.ptx_prefetch and spec.expression.reach[2]
        return Tuning(1, _GROUPS[0], depth // 2 if is_flat else depth, ahead=2 * capabilities.ptx_prefetch)
    if not spec.uses_images and capabilities.ptx_prefetch and (spec.has_gaps or spec.expression.gathered):
        # A narrow group leaves more warps clear of a layer, and keeps samples close together.
        registers = 168 if spec.has_gaps and len(spec.whole_grids) <= 6 else 0
        return Tuning(1, (16, 8), 8 if spec.expression.reach[0] > 1 else 4, ahead=2, registers=registers)
    if spec.uses_images and spec.expression.gathered and capabilities.warp_shuffles:
        return Tuning(1, (4, 32), 4)
    if spec.uses_images:
        group = (2, 64) if capabilities.warp_shuffles else (8, 16)
        return Tuning(rows if max(spec.expression.reach) > 1 else 1, group, 2 * depth)
    if capabilities.limits_registers and spec.real.itemsize == 4:
        # These limits were measured on NVIDIA, whose items may have 255 registers. The lightest stencils
        # are bound by memory, and gain nothing from four rows.
        is_memory_bound = (
            len(spec.expression.reads) <= 8 * len(spec.inputs) and spec.outputs[0].dtype.itemsize == 4
        )
        rows = 4 if four <= 464 and not is_memory_bound else 2 if two <= 832 else 1
    depth = max(depth, 4 * rows)
    if not capabilities.ptx_prefetch:
        return Tuning(rows, _GROUPS[0], depth)
    # More grids get shorter walks, which keep to NVIDIA's L2 cache. A wide stencil's warm-up would leave it.
    grids = max(sum(not any(each.broadcast) for each in spec.fields) + len(spec.outputs), 2)
    if spec.expression.reach[0] <= 2 or grids > 4:
        depth = max(2 * depth // grids, 2)
    return Tuning(rows, _GROUPS[0], depth, ahead=2 if grids <= 4 else 0)


def omits_ragged_ends(spec: Specification, shape: Shape) -> bool:
    """Returns whether the kernel for this grid should do without the fix-ups of a ragged row's end.

    They take registers and time, even in items that never run them. But on an H200, a 7-point stencil of
    float32 is a twentieth slower without them.
    """
    is_seven_point = len(spec.expression.reads) == 7 and tuple(spec.expression.reach) == (1, 1, 1)
    return shape[2] % LANES == 0 and not (is_seven_point and spec.outputs[0].dtype == "float32")


def choices(spec: Specification, capabilities: Capabilities) -> Choices:
    return {
        "depth": DEPTHS,
        "group": _IMAGE_GROUPS if spec.uses_images else _GROUPS,
        "rows": (1, 2, 3, 4),
        **prefetch_choices(spec, capabilities),
        **({"registers": (0, 96, 128, 168, 255)} if capabilities.limits_registers else {}),
    }


def fits(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> bool:
    footprint = Footprint(spec, LANES, tuning.rows)
    return tuning.rows == 1 or _register_bytes(spec, footprint) <= 2 * _REGISTER_BYTES


def _register_bytes(spec: Specification, footprint: Footprint) -> int:
    """Returns the bytes that an item needs to keep its whole footprint in registers."""
    return sum(
        (dz[-1] - dz[0] + 1)
        * len(footprint.lanes[column])
        * spec.dtype_of(spec.fields[column.argument].kind).itemsize
        for column, dz in footprint.planes.items()
    )


def _register_limit(register_bytes: int) -> int | None:
    """Returns the register limit to give the compiler, if one helps.

    Four groups fit a compute unit at 128 registers an item, and three at 168. Left to itself, the compiler
    takes a few more, and a whole group is lost.
    """
    if not 256 <= register_bytes <= 528:
        return None
    return 128 if register_bytes <= 352 else 168


def schedule(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> Schedule:
    footprint = Footprint(spec, LANES, tuning.rows)
    queues = _queues(footprint, _REGISTER_BYTES // spec.real.itemsize)

    def vector(column: Column, dz: int) -> str:
        if column in queues:
            return f"{column.name(spec.names)}[{dz - queues[column].start}]"
        return column.name_in_plane(spec.names, dz)

    def fetch(column: Column, dz: int) -> Fetch:
        at = (
            Coordinate("z", dz, inside=dz == 0 and column not in queues),
            Coordinate("y", column.dy, inside=column.dy == 0),
            Coordinate("x", column.vx * LANES, inside=column.vx == 0),
        )
        field, is_shifted = spec.inputs[column.argument], column in footprint.shifted
        return Fetch(vector(column, dz), field, at, is_shifted, lanes=LANES, whole_vectors=spec.whole_vectors)

    heads = [fetch(column, planes[-1]) for column, planes in queues.items()]
    unqueued = [
        fetch(column, dz)
        for column, planes in footprint.planes.items()
        if column not in queues
        for dz in planes
    ]

    def reading(fetches: list[Fetch]) -> list[str]:
        return loads.coordinates(fetches, 0) + loads.reads(fetches)

    # These are loaded one slot too far along their queues, since the first iteration starts by advancing.
    warm_up = [
        replace(fetch(column, dz), target=vector(column, dz + 1))
        for column, planes in queues.items()
        for dz in planes[:-1]
    ]
    updates = update_call(spec, partial(footprint.value, vector=vector))
    for row in range(1, tuning.rows):
        call = update_call(spec, partial(footprint.value, vector=vector, row=row), plus("y", row))
        updates += [f"if (y + {row} < y_end) {{", *(f"    {line}" for line in call), "}"]
    source = program(
        spec,
        "columns",
        LANES,
        {"ROWS": tuning.rows},
        setup=[
            *loads.coordinates(heads + unqueued, 1, 2),
            *(
                f"{spec.fields[column.argument].vector} {column.name(spec.names)}[{len(planes)}];"
                for column, planes in queues.items()
            ),
            *(f"{each.field.vector} {each.target};" for each in unqueued),
        ],
        warm_up=reading(warm_up) + loads.boundary_fixups(warm_up),
        advance=[f"ADVANCE({column.name(spec.names)}, {len(planes)});" for column, planes in queues.items()],
        fetch=reading(heads + unqueued),
        prefetch=prefetches(spec, tuning),
        fixup=loads.boundary_fixups(heads + unqueued),
        update=updates,
    )
    registers = tuning.registers or _register_limit(_register_bytes(spec, footprint))
    return Schedule(source, partial(_launch, tuning, capabilities), registers)


def _queues(footprint: Footprint, budget: int) -> dict[Column, range]:
    """Chooses the columns to keep in register queues, and returns the planes of each.

    Those that save the most reads for their length come first, until `budget` values are used.
    """
    spans = {column: range(dz[0], dz[-1] + 1) for column, dz in footprint.planes.items() if len(dz) > 1}
    chosen = {}
    for column in sorted(spans, key=lambda column: (1 - len(footprint.planes[column])) / len(spans[column])):
        if (values := len(spans[column]) * len(footprint.lanes[column])) <= budget:
            chosen[column] = spans[column]
            budget -= values
    return chosen


def _launch(tuning: Tuning, capabilities: Capabilities, shape: Shape, max_group: int) -> Launch:
    across, down = divide_up(shape[2], LANES), divide_up(shape[1], tuning.rows)
    width, height = tuning.group
    # A group is narrowed if it would hang far over the row's end. A CPU keeps its groups, since there each
    # new shape costs a build, and idle items cost nothing.
    while not capabilities.is_cpu and width > 2 and -across % width > across // 12:
        width, height = width // 2, height * 2
    # It is flattened on a grid of few rows, such as a 2D problem's.
    while not capabilities.is_cpu and height >= 2 * down and width < across:
        width, height = width * 2, height // 2
    width, height = fitted_group((width, height), capabilities, max_group)
    groups = divide_up(across, width) * divide_up(down, height)
    depth = walk_depth(shape[0], groups, 8 * capabilities.compute_units, tuning.depth)
    return Launch((across, down, divide_up(shape[0], depth)), (width, height, 1), (depth,))
