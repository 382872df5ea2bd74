"""Fills in rows.cl: the buffer path on CPUs."""

from functools import partial

from volkit import kernels
from volkit.checks import Shape
from volkit.opencl.capabilities import Capabilities
from volkit.stencils import emit_access, emit_fetch
from volkit.stencils.emit_fetch import Fetch, Place
from volkit.stencils.emit_update import update_call
from volkit.stencils.expression import Read
from volkit.stencils.footprint import Column, Footprint
from volkit.stencils.schedules.schedule import Launch, Schedule, divide_up, program, walk_depth
from volkit.stencils.specification import Specification, offset_name, plus

LANES = 8
_CACHE_BYTES = 1536 << 10  # what an item may keep warm: about a core's share of the caches
_ROWS_AHEAD = 2


def schedule(spec: Specification, capabilities: Capabilities) -> Schedule:
    reads = spec.expression.reads
    footprint = Footprint(reads, LANES)

    def vector(column: Column, dz: int) -> str:
        return f"{column.name(spec.names)}_z{offset_name(dz)}"

    def fetch(column: Column, dz: int) -> Fetch:
        z, y, x = (
            Place(axis, step, inside=step == 0)
            for axis, step in zip("zyx", (dz, column.dy, column.vx * LANES), strict=True)
        )
        return Fetch(
            vector(column, dz),
            spec.inputs[column.argument],
            (z, y, x),
            column in footprint.shifted,
            in_rows=True,
        )

    def unaligned(read: Read) -> str:
        dz, dy, dx = read.offset
        return fetch(Column(read.argument, dy, 0), dz).call("read", plus("x", dx))

    fetches = [fetch(column, dz) for column, planes in footprint.planes.items() for dz in planes]
    # Rows that see a sign or a constant take the careful way along their whole length.
    careful = dict.fromkeys(
        each.outside(axis) for axis in (0, 1) for each in fetches if each.needs_extending(axis)
    )
    sideways = [0, *(read.offset[2] for read in reads)]
    source = program(
        spec,
        "rows",
        LANES,
        kernels.defines(
            INNER_FIRST=divide_up(-min(sideways), LANES) * LANES,
            REACH_RIGHT=max(sideways),
            VECTORS_ASIDE=divide_up(max(map(abs, sideways)), LANES),
        ),
        unaligned=True,
        tables=list(
            {
                each.lane_table: f"TABULATE({each.lane_table}, {', '.join(each.field.rules[2]).upper()});"
                for each in fetches
                if each.all_lanes
            }.values()
        ),
        planes=emit_fetch.coordinates(fetches, 0),
        rows=[
            *emit_fetch.coordinates(fetches, 1),
            f"const bool plain_row = !({' || '.join(careful) or 'false'});",
        ],
        inner=([] if capabilities.checked else _prefetches(spec)) + update_call(spec, unaligned),
        edge=[
            *emit_fetch.coordinates(fetches, 2),
            *(f"vec {line}" for line in emit_fetch.reads(fetches)),
            *emit_fetch.mends(fetches),
            *update_call(spec, partial(footprint.value, vector=vector)),
        ],
    )
    planes = {(read.argument, read.offset[0]) for read in reads}
    voxel_bytes = sum(spec.inputs[argument].dtype.itemsize for argument, _ in planes) + spec.real.itemsize
    return Schedule(source, partial(_launch, capabilities, voxel_bytes))


def _prefetches(spec: Specification) -> list[str]:
    """Of each field, only the foremost row comes from memory; the rest has been read before."""
    lines = []
    for argument, field in spec.fields:
        if not any(field.broadcast):
            dz, dy, _ = max(read.offset for read in spec.expression.reads if read.argument == argument)
            lines.append(emit_access.prefetch(field, plus("z", dz), plus("y", dy + _ROWS_AHEAD)))
    return lines


def _launch(capabilities: Capabilities, voxel_bytes: int, shape: Shape, max_group: int) -> Launch:
    blocks = divide_up(shape[1], max(_CACHE_BYTES // (shape[2] * voxel_bytes), 8))
    height = divide_up(shape[1], blocks)
    depth = walk_depth(shape[0], blocks, 8 * capabilities.compute_units, deepest=shape[0])
    return Launch((blocks, divide_up(shape[0], depth)), (1, 1), (depth, height))
