"""Cache blocking by rows (rows.cl): the buffer path on CPUs."""

from functools import partial

from volkit.checks import Shape
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.voxels.storage import C_TYPES
from volkit.rounding import divide_up, round_up
from volkit.stencils.codegen import accessors, loads
from volkit.stencils.codegen.footprint import Column, Footprint
from volkit.stencils.codegen.loads import Coordinate, Fetch
from volkit.stencils.codegen.point_update import update_call
from volkit.stencils.graph.boundaries import ADDING_RULES, image_rule, negates
from volkit.stencils.graph.expression import Read
from volkit.stencils.graph.specification import Specification, plus
from volkit.stencils.schedules.schedule import (
    Choices,
    Launch,
    Schedule,
    Tuning,
    can_prefetch,
    program,
    walk_depth,
)

LANES = 8
_CACHE_KIB = 1536  # about a core's share of the caches
# The loop for quick rows inlines `update` three more times, which slows the build of a larger stencil.
_MAX_READS_IN_QUICK_ROWS = 64


def default_tuning(spec: Specification, capabilities: Capabilities) -> Tuning:
    return Tuning(ahead=2, cache_kib=_CACHE_KIB)


def choices(spec: Specification, capabilities: Capabilities) -> Choices:
    return {"cache_kib": (192, 384, 768, _CACHE_KIB, 4096, 12288), "ahead": (0, 1, 2, 4)}


def fits(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> bool:
    return True


def schedule(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> Schedule:
    reads = spec.expression.reads
    footprint = Footprint(spec, LANES)

    def vector(column: Column, dz: int) -> str:
        return column.name_in_plane(spec.names, dz)

    def fetch(column: Column, dz: int, in_quick_row: bool = False) -> Fetch:
        at = (
            Coordinate("z", dz, inside=dz == 0),
            Coordinate("y", column.dy, inside=column.dy == 0 or in_quick_row),
            Coordinate("x", column.vx * LANES, inside=column.vx == 0),
        )
        field = spec.inputs[column.argument]
        return Fetch(vector(column, dz), field, at, column in footprint.shifted, in_rows=True, lanes=LANES)

    def unaligned(read: Read, in_quick_row: bool = False, end: int = 0) -> str:
        """Spells a read as one unaligned load. `end` is -1 in a row's first vector, and 1 in its last."""
        dz, dy, dx = read.offset
        row = fetch(Column(read.argument, dy, 0), dz, in_quick_row)
        return (
            _past_end(row, dx) if dx * end > 0 and not row.is_stored(2) else row.call("read", plus("x", dx))
        )

    def needs_extending(axis: int) -> str:
        """Returns the test for rows that see a sign or a constant. All their vectors get fix-ups."""
        tests = dict.fromkeys(each.outside(axis) for each in fetches if each.needs_extending(axis))
        return " || ".join(tests) or "false"

    fetches = [fetch(column, dz) for column, planes in footprint.planes.items() for dz in planes]
    sideways = [0, *(read.offset[2] for read in reads)]
    quick = (
        max(map(abs, sideways)) <= LANES and len(reads) <= _MAX_READS_IN_QUICK_ROWS and not any(spec.overhang)
    ) and not spec.expression.gathered
    prefetches = _prefetches(spec, tuning.ahead)
    first, middle, last = (
        update_call(spec, partial(unaligned, in_quick_row=True, end=end)) if quick else []
        for end in (-1, 0, 1)
    )
    note_buffers, restore_buffers, swap_buffers = _buffer_swaps(spec)
    source = program(
        spec,
        "rows",
        LANES,
        {
            "INNER_FIRST": round_up(-min(sideways), LANES),
            "QUICK_ROWS": quick,
            "SCRIPTED": bool(spec.buffer_swaps),
            "REACH_Y": max((abs(read.offset[1]) for read in reads), default=0),
            "REACH_RIGHT": max(sideways),
            "VECTORS_ASIDE": divide_up(max(map(abs, sideways)) + spec.overhang[2], LANES),
        },
        unaligned=True,
        tables=list(
            {
                each.lane_table: f"TABULATE({each.lane_table}, {', '.join(each.field.rules[2]).upper()});"
                for each in fetches
                if each.may_leave(2)
            }.values()
        ),
        planes=[*loads.coordinates(fetches, 0), f"const bool plain_plane = !({needs_extending(0)});"],
        note_buffers=note_buffers,
        restore_buffers=restore_buffers,
        swap_buffers=swap_buffers,
        first=first,
        middle=prefetches * quick + middle,
        last=last,
        rows=[
            *loads.coordinates(fetches, 1),
            f"const bool plain_row = plain_plane && !({needs_extending(1)});",
        ],
        inner=prefetches + update_call(spec, unaligned),
        edge=[
            *loads.declarations(fetches, 2),
            *update_call(spec, partial(footprint.value, vector=vector)),
        ],
    )
    planes = {(read.argument, read.offset[0]) for read in reads}
    voxel_bytes = sum(spec.inputs[argument].dtype.itemsize for argument, _ in planes) + spec.real.itemsize
    return Schedule(source, partial(_launch, capabilities, (tuning.cache_kib << 10) // voxel_bytes))


def _buffer_swaps(spec: Specification) -> tuple[list[str], list[str], list[str]]:
    """Returns the statements that note the buffers and the step, go back to those, and move on by a step."""
    swaps, pointer = spec.buffer_swaps, f"__global {C_TYPES[spec.outputs[0].dtype.name]} *const"
    counts = bool(swaps) and spec.checks_finite
    return (
        [f"{pointer} {taker}_first = {taker}_data;" for taker, _ in swaps],
        [
            *(f"{taker}_data = {taker}_first;" for taker, _ in swaps),
            *["step_number -= step;"] * counts,
        ],
        [
            *(f"{pointer} {taker}_swapped = {giver}_data;" for taker, giver in swaps),
            *(f"{taker}_data = {taker}_swapped;" for taker, _ in swaps),
            *["step_number++;"] * counts,
        ],
    )


def _past_end(row: Fetch, dx: int) -> str:
    """Returns the source of the vector that lies `dx` beside a row's first or last one.

    The row must consist of two or more whole vectors.
    """
    field, side = row.field, int(dx > 0)
    rule, own = field.rules[2][side], row.call("read", "x")
    inward = "x - 1" if side else "x + 1"
    outside = {
        "reflect": f"{own}.s76543210",
        "mirror": f"{row.call('read', inward)}.s76543210",
        "nearest": f"({field.vector})({own}.s{7 * side})",
        "wrap": row.call("read", "0" if side else "nx - LANES"),
        "constant": f"({field.vector})({field.name}_cvalX.s{side})",
    }[image_rule(rule)]
    outside = "-" * negates(rule) + outside + f" + {field.name}_cvalX.s{side}" * (rule in ADDING_RULES)
    return (
        f"straddle_{field.vector}({f'{own}, {outside}, {dx}' if side else f'{outside}, {own}, {LANES + dx}'})"
    )


def _prefetches(spec: Specification, ahead: int) -> list[str]:
    """Prefetches each field's leading row. Only that comes from memory, since the rest was read before."""
    lines = []
    for argument, field in spec.inputs.items():
        if ahead and can_prefetch(spec, argument):
            dz, dy, _ = max(read.offset for read in spec.expression.reads if read.argument == argument)
            lines.append(accessors.prefetch(field, plus("z", dz), plus("y", dy + ahead)))
    return lines


def _launch(capabilities: Capabilities, cached_voxels: int, shape: Shape, max_group: int) -> Launch:
    blocks = divide_up(shape[1], max(cached_voxels // shape[2], 8))
    height = divide_up(shape[1], blocks)
    depth = walk_depth(shape[0], blocks, 8 * capabilities.compute_units, deepest=shape[0])
    return Launch((blocks, divide_up(shape[0], depth)), (1, 1), (depth, height))
