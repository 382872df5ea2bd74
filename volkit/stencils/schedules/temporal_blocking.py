"""Temporal blocking on GPUs (temporal_blocking.cl): several time steps in one pass over memory.

An item walks along z and keeps a few planes of every step in registers, so only the last step is written.
Groups overlap, and recompute each other's edges. The CPU's form of temporal blocking is
`volkit.simulation.stepping.wavefront_tiling`.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from volkit.checks import Shape
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.rounding import divide_up
from volkit.stencils.codegen import loads, point_update
from volkit.stencils.codegen.loads import Coordinate, Fetch
from volkit.stencils.graph.expression import Read
from volkit.stencils.graph.specification import Operand, Specification
from volkit.stencils.schedules.schedule import (
    Choices,
    Launch,
    Schedule,
    Tuning,
    prefetch_choices,
    prefetches,
    program,
    tile_fits,
    walk_depth,
)

LANES = 4
MAX_STEPS = LANES  # each step spoils one voxel of a group's overlap, which is one vector wide
_GROUP_X = 32
_MAX_VECTORS = 48  # the most vectors that fit in one item's registers


def is_worthwhile(tuning: Tuning) -> bool:
    """Returns whether a group's rows are mostly results, and not overlap that its steps spoil."""
    return tuning.rows * tuning.group[1] >= 8 * tuning.steps


def _neighbour_axes(spec: Specification, argument: int) -> set[int]:
    """Returns the axes along which a field's neighbours are read."""
    reads = (read for read in spec.expression.reads if read.argument == argument)
    return {axis for read in reads for axis in range(3) if read.offset[axis]}


def _wraps(spec: Specification, axis: int) -> set[bool]:
    """Returns whether `axis` wraps, as the set of answers for all fields that are read along it."""
    return {
        field.rules[axis][0] == "wrap"
        for argument, field in spec.fields
        if axis in _neighbour_axes(spec, argument)
    }


def obstacle(spec: Specification, shape: Shape) -> str | None:
    """Returns why temporal blocking cannot run this stencil, or None if it can."""
    if spec.expression.sums or any(sum(map(abs, read.offset)) > 1 for read in spec.expression.reads):
        return "the stencil reads more than a voxel's six nearest neighbours"
    if spec.real != np.float32:
        return "the arithmetic is float64"
    if min(shape) < 2:
        return "an axis has one voxel"
    if any(len(_wraps(spec, axis)) > 1 for axis in range(3)):
        return "only some of the fields wrap"
    return None


def default_tuning(spec: Specification, capabilities: Capabilities, steps: int = 2) -> Tuning | None:
    """Chooses the tallest groups that registers and local memory have room for."""
    shapes = (4, 8), (3, 8), (2, 8), (2, 4)
    tunings = (
        Tuning(rows, (_GROUP_X, height), 128, int(capabilities.ptx_prefetch), steps=steps)
        for rows, height in shapes
    )
    return next((each for each in tunings if fits(spec, capabilities, each)), None)


def choices(spec: Specification, capabilities: Capabilities) -> Choices:
    return {
        "depth": (32, 64, 128, 256),
        "rows": (2, 3, 4),
        "group": tuple((_GROUP_X, height) for height in (4, 8, 12)),
        **prefetch_choices(spec, capabilities),
    }


def fits(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> bool:
    axes, rows, steps = (
        [_neighbour_axes(spec, argument) for argument in spec.inputs],
        tuning.rows,
        tuning.steps,
    )
    items = _GROUP_X * tuning.group[1]
    vectors = rows * sum(steps * (1 + (0 in each)) + 2 for each in axes)
    ends = 0 if capabilities.warp_shuffles else 8 * rows
    shared = steps * items * sum(32 * (1 in each) + ends * (2 in each) for each in axes)
    return (
        tile_fits(shared, tuning.group, capabilities)
        and vectors <= _MAX_VECTORS
        and rows * tuning.group[1] >= 4 * steps
    )


def schedule(spec: Specification, capabilities: Capabilities, tuning: Tuning) -> Schedule:
    wraps = [True in _wraps(spec, axis) for axis in range(3)]
    # What is read past a face that does not wrap is never used.
    rules = tuple(("wrap", "wrap") if each else ("nearest", "nearest") for each in wraps)
    setup = [f"vec {output.name}_rows[ROWS];" for output in spec.outputs]
    arrive, share, rotate_planes, fetches = [], [], [], []
    for argument, field in spec.fields:
        name, axes = field.name, _neighbour_axes(spec, argument)
        setup.append(f"vec {name}_behind[STEPS][ROWS] = {{0}}, {name}_here[STEPS][ROWS] = {{0}};")
        setup.append(f"vec {name}_ahead[ROWS], {name}_next[ROWS] = {{0}};")
        if 1 in axes:
            setup.append(f"__local vec {name}_rims[STEPS][2][GROUP_Y][GROUP_X];")
            share.append(f"SHARE_ROWS({name});")
        if 2 in axes and not capabilities.warp_shuffles:
            setup.append(f"__local real2 {name}_ends[STEPS][ROWS][GROUP_Y][GROUP_X];")
            share.append(f"SHARE_ENDS({name});")
        arrive.append(f"EACH_ROW {name}_ahead[j] = {name}_next[j];")
        newer = (
            f"{spec.outputs[argument].name}_rows[j]"
            if argument < len(spec.outputs)
            else f"{name}_behind[s][j]"
        )
        rotate_planes += [
            f"EACH_ROW {name}_behind[s][j] = {name}_here[s][j], {name}_here[s][j] = {name}_ahead[j];",
            f"EACH_ROW {name}_ahead[j] = {newer};",
        ]
        for row in range(tuning.rows):
            at = Coordinate("z", 1), Coordinate("y", row), Coordinate("x")
            fetches.append(Fetch(f"{name}_next[{row}]", replace(field, rules=rules), at, all_lanes=wraps[2]))
    arrived = [replace(fetch, at=(Coordinate("z"), *fetch.at[1:])) for fetch in fetches]
    constants = {"STEPS": tuning.steps, "ROWS": tuning.rows, "GROUP_Y": tuning.group[1]}
    source = program(
        spec,
        "temporal_blocking",
        LANES,
        constants | {"WARP_SHUFFLES": capabilities.warp_shuffles},
        setup=setup + loads.coordinates(fetches, 1, 2),
        fixup=loads.deferred_boundary_fixups(arrived),
        arrive=arrive,
        fetch=loads.coordinates(fetches, 0) + loads.reads(fetches),
        prefetch=prefetches(spec, tuning),
        share=share,
        update_at_face=_update(spec, wraps, at_face=True),
        update=_update(spec, wraps, at_face=False),
        rotate_planes=rotate_planes,
        write=point_update.writes(spec, "z - STEPS", "y + j", "{}_rows[j]"),
    )
    return Schedule(source, partial(_launch, tuning, capabilities), steps=tuning.steps)


def _update(spec: Specification, wraps: list[bool], at_face: bool) -> list[str]:
    """Returns one step's update of one vector. With `at_face`, it applies the boundary rules at all faces."""

    def value_of(read: Read) -> str:
        name = spec.names[read.argument]
        sides = [
            f"{name}_{'high' if step > 0 else 'low'}{'ZYX'[axis]}"
            for axis, step in enumerate(read.offset)
            if step
        ]
        return sides[0] if sides else f"{name}_here[s][j]"

    lines = []
    for argument, field in spec.fields:
        for axis in sorted(_neighbour_axes(spec, argument)):
            lines += _neighbours(field, axis, wraps[axis], at_face)
    plain = "(vec)(plane)", "(vec)(y + j)", "to_vec(x + LANE_OFFSETS)"
    wrapped = (
        "(vec)(fold(plane, nz, WRAP, WRAP).index)",
        "(vec)(fold(y + j, ny, WRAP, WRAP).index)",
        "to_vec(fold_lanes(x + LANE_OFFSETS, nx, WRAP, WRAP).index)",
    )
    indices = [(wrapped if wraps[axis] else plain)[axis] for axis in range(3)]
    return lines + point_update.evaluation(spec, value_of, indices, "{}_rows[j]", step_offset=" + s")


def _neighbours(field: Operand, axis: int, wraps: bool, at_face: bool) -> list[str]:
    """Declares the vectors of a field's two neighbours along `axis`, as NAME_lowZ, NAME_highZ and so on."""
    name, letter = field.name, "ZYX"[axis]
    own, low, high = f"{name}_here[s][j]", f"{name}_low{letter}", f"{name}_high{letter}"

    def outside(side: int, own: str, opposite: str) -> str:
        """Returns the value beyond a face, given the voxel at the face and its inner neighbour."""
        rule = field.rules[axis][side]
        if rule == "constant":
            return f"{name}_cval{letter}.s{side}"
        return "-" * rule.startswith("anti") + (opposite if rule.endswith("mirror") else own)

    if axis == 2:
        lines = [f"vec {low} = (vec)(LEFT({name}), {own}.xyz), {high} = (vec)({own}.yzw, RIGHT({name}));"]
        if not wraps:
            lines.append(f"{low}.x = x == 0 ? {outside(0, f'{own}.x', f'{own}.y')} : {low}.x;")
        if not wraps and at_face:
            lines.append(
                f"{high} = select({high}, (vec)({outside(1, own, low)}), x + LANE_OFFSETS == nx - 1);"
            )
        elif not wraps:
            lines.append(f"{high}.w = x + LANES == nx ? {outside(1, f'{own}.w', f'{own}.z')} : {high}.w;")
        return lines
    before, after = (
        (f"BELOW({name})", f"ABOVE({name})") if axis else (f"{name}_behind[s][j]", f"{name}_ahead[j]")
    )
    lines = [f"vec {low} = {before}, {high} = {after};"]
    if at_face and not wraps:
        place = "y + j" if axis else "plane"
        lines.append(f"{low} = {place} == 0 ? (vec)({outside(0, own, high)}) : {low};")
        lines.append(f"{high} = {place} == {loads.SIZES[axis]} - 1 ? (vec)({outside(1, own, low)}) : {high};")
    return lines


def _launch(tuning: Tuning, capabilities: Capabilities, shape: Shape, max_group: int) -> Launch:
    across = divide_up(shape[2], (_GROUP_X - 2) * LANES)
    down = divide_up(shape[1], tuning.rows * tuning.group[1] - 2 * tuning.steps)
    depth = max(
        walk_depth(shape[0], across * down, 2 * capabilities.compute_units, tuning.depth), 2 * tuning.steps
    )
    items = across * _GROUP_X, down * tuning.group[1], divide_up(shape[0], depth)
    return Launch(items, (_GROUP_X, tuning.group[1], 1), (depth,))
