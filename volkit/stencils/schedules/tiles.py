"""Tiling in local memory (tiles.cl): the local path."""

from dataclasses import dataclass, replace
from functools import partial

from volkit.checks import Shape
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.rounding import divide_up
from volkit.stencils.codegen import loads
from volkit.stencils.codegen.footprint import Column, Footprint
from volkit.stencils.codegen.loads import Coordinate, Fetch
from volkit.stencils.codegen.point_update import update_call
from volkit.stencils.graph.specification import Operand, Specification, plus
from volkit.stencils.schedules.schedule import (
    DEPTHS,
    Choices,
    Launch,
    Schedule,
    Tuning,
    amortising_depth,
    prefetch_choices,
    prefetches,
    program,
    tile_fits,
    walk_depth,
)

LANES = 4
_GROUPS = (16, 8), (8, 8), (8, 4), (4, 4)  # from the best to the smallest
_FLAT_GROUP = 32, 4  # this is better still if the halo is thin


@dataclass(frozen=True)
class _TiledField:
    """How a group keeps one field: each item's own column in registers, and a ring of shared tiles."""

    field: Operand
    own: range  # the planes in an item's register queue
    shared: range  # the planes in the ring of tiles; none for a field that is read only along z
    reach_x: int  # the halo's width in vectors
    reach_y: int

    @property
    def slots(self) -> int:
        """The number of tiles in the ring, of which one is spare."""
        return len(self.shared) + 1 if self.shared else 0

    @property
    def warm_up(self) -> int:
        """The number of iterations until all planes that the first result needs have arrived."""
        return self.own.stop - min([self.own.start, *self.shared[:1]])

    def tile_shape(self, group: tuple[int, int]) -> tuple[int, int]:
        return group[0] + 2 * self.reach_x, group[1] + 2 * self.reach_y

    def cells(self, group: tuple[int, int]) -> int:
        width, height = self.tile_shape(group)
        return width * height

    def cell(self, dz: int, row: str, column: str, dy: int = 0, vx: int = 0) -> str:
        """Returns the source of a vector in the tile of plane `dz`, `dy` rows and `vx` vectors away."""
        slot = f"({plus('turn', dz - self.shared.start)}) % {self.slots}"
        row, column = plus(row, self.reach_y + dy), plus(column, self.reach_x + vx)
        return f"{self.field.name}_tile[{slot}][{row}][{column}]"


def _tiled_fields(spec: Specification, footprint: Footprint) -> dict[int, _TiledField]:
    """Returns how each field is kept, by its argument's position."""
    tiled_fields = {}
    for argument, field in spec.inputs.items():
        # Reading ahead in a field that is being overwritten would race with other groups.
        is_read = any(column.argument == argument for column in footprint.planes)
        if argument in dict(spec.in_place).values() or not is_read:
            continue
        around = [
            column for column in footprint.planes if column.argument == argument and column[1:] != (0, 0)
        ]
        planes = [dz for column in around for dz in footprint.planes[column]]
        shared = range(min(planes), max(planes) + 1) if planes else range(0)
        # The newest tile takes its middle from the items' queues.
        own = [*footprint.planes.get(Column(argument, 0, 0), []), *shared[-1:]]
        reach_x = max((abs(column.vx) for column in around), default=0)
        reach_y = max((abs(column.dy) for column in around), default=0)
        tiled_fields[argument] = _TiledField(field, range(min(own), max(own) + 1), shared, reach_x, reach_y)
    return tiled_fields


def default_tuning(spec: Specification, capabilities: Capabilities) -> Tuning | None:
    """Chooses the best tile that the device has room for, if there is one."""
    groups = (_FLAT_GROUP, *_GROUPS) if spec.expression.reach[1] <= 1 else _GROUPS
    depth, ahead = max(2 * amortising_depth(spec), 32), int(capabilities.ptx_prefetch)
    tunings = (Tuning(1, group, depth, ahead) for group in groups)
    return next((each for each in tunings if fits(spec, capabilities, each)), None)


def choices(spec: Specification, capabilities: Capabilities) -> Choices:
    groups = _FLAT_GROUP, (32, 8), (16, 16), *_GROUPS[:2]
    return {"depth": DEPTHS, "group": groups, **prefetch_choices(spec, capabilities)}


def fits(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> bool:
    tiled_fields = _tiled_fields(spec, Footprint(spec, LANES)).values()
    needed = LANES * sum(
        tiled.slots * tiled.cells(tuning.group) * spec.dtype_of(tiled.field.kind).itemsize
        for tiled in tiled_fields
    )
    return tile_fits(needed, tuning.group, capabilities)


def schedule(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> Schedule:
    footprint = Footprint(spec, LANES)
    tiled_fields = _tiled_fields(spec, footprint)
    items = tuning.group[0] * tuning.group[1]
    setup, share, fetches = [], [], []
    for tiled in tiled_fields.values():
        name, own = tiled.field.name, tiled.own
        # Warming up moves unfilled slots along. Left undefined, they make NVIDIA's compiler mix up planes.
        setup += [f"{tiled.field.vector} {name}_own[{len(own)}] = {{0}}, {name}_next = 0;"]
        share += [f"ADVANCE({name}_own, {len(own)});", f"{name}_own[{len(own) - 1}] = {name}_next;"]
        at = Coordinate("z", own.stop), Coordinate("y"), Coordinate("x")
        fetches.append(Fetch(f"{name}_next", tiled.field, at, all_lanes=tiled.reach_x > 0))
        if not tiled.shared:
            continue
        newest = tiled.shared[-1]
        width, height = tiled.tile_shape(tuning.group)
        setup.append(f"__local {tiled.field.vector} {name}_tile[{tiled.slots}][{height}][{width}];")
        share.append(f"{tiled.cell(newest, 'row', 'column')} = {name}_own[{newest - own.start}];")
        halo = tiled.cells(tuning.group) - items
        for number, first in enumerate(range(0, halo, items)):
            # Items without a cell read the last one again, which costs less than a branch.
            cell, position = f"{name}_cell{number}", f"min({plus('item', first)}, {halo - 1})"
            setup += [
                f"const int2 {cell} = halo_cell({position}, {tiled.reach_x}, {tiled.reach_y});",
                f"const int {cell}X = tile_x + {cell}.x * LANES, {cell}Y = tile_y + {cell}.y;",
                f"{tiled.field.vector} {name}_halo{number} = 0;",
            ]
            store = f"{tiled.cell(newest, f'{cell}.y', f'{cell}.x')} = {name}_halo{number};"
            share += [store] if first + items <= halo else [f"if (item < {halo - first})", f"    {store}"]
            at = Coordinate("z", newest + 1), Coordinate(f"{cell}Y"), Coordinate(f"{cell}X")
            fetches.append(Fetch(f"{name}_halo{number}", tiled.field, at, all_lanes=tiled.reach_x > 0))

    def vector(column: Column, dz: int) -> str:
        if column.argument not in tiled_fields:
            name = spec.names[column.argument]
            return f"{name}_read({name}_data, grid, z, y, x)"
        tiled = tiled_fields[column.argument]
        if column[1:] == (0, 0):
            return f"{tiled.field.name}_own[{dz - tiled.own.start}]"
        return tiled.cell(dz, "row", "column", column.dy, column.vx)

    # A boundary fix-up has to wait for its read, so it is deferred until the next iteration needs the vector.
    arrived = [
        replace(fetch, at=(Coordinate("z", fetch.at[0].offset - 1), *fetch.at[1:])) for fetch in fetches
    ]
    warm_up = max((tiled.warm_up for tiled in tiled_fields.values()), default=0)
    source = program(
        spec,
        "tiles",
        LANES,
        {"GROUP_X": tuning.group[0], "GROUP_Y": tuning.group[1], "WARM_UP": warm_up},
        setup=setup + loads.coordinates(fetches, 1, 2),
        fixup=loads.deferred_boundary_fixups(arrived),
        share=share,
        fetch=loads.coordinates(fetches, 0) + loads.reads(fetches),
        prefetch=prefetches(spec, tuning, lead=1),
        update=update_call(spec, partial(footprint.value, vector=vector)),
    )
    return Schedule(source, partial(_launch, tuning, capabilities))


def _launch(tuning: Tuning, capabilities: Capabilities, shape: Shape, max_group: int) -> Launch:
    across = divide_up(shape[2], LANES)
    groups = divide_up(across, tuning.group[0]) * divide_up(shape[1], tuning.group[1])
    depth = walk_depth(shape[0], groups, 8 * capabilities.compute_units, tuning.depth)
    return Launch((across, shape[1], divide_up(shape[0], depth)), (*tuning.group, 1), (depth,))
