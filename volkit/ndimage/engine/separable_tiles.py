"""Fills in and launches separable_tiles.cl."""

from typing import NamedTuple

import numpy as np

from volkit.ndimage.engine import elements
from volkit.ndimage.engine.elements import GPU_LANES
from volkit.ndimage.engine.lines import Line, Lines
from volkit.opencl import pacing
from volkit.opencl.storage import Storage
from volkit.stencils.schedules.schedule import DRIVER_RESERVE, divide_up, walk_depth

ORDER = 1, 2, 0

_MOST_WEIGHT_BYTES = 768  # a kernel's arguments may have 1024
_MOST_GROUPS_DOWN = 65535
_RAW = {1: "uint", 2: "uint2", 4: "uint4", 8: "ulong4"}  # four voxels of that many bytes


class Tuning(NamedTuple):
    group_x: int
    group_y: int
    run: int
    most_sum_bytes: int  # for the sums along z of one voxel
    early: bool = False
    depth: int = 256
    registers: int | None = None


TUNINGS = [Tuning(8, 16, 8, 164, True)]


def _quads_aside(line: Line) -> int:
    """As many on both sides, so that a tile also holds whatever is reflected into it."""
    return divide_up(max(-line.first, line.first + line.taps - 1), GPU_LANES)


def _tuning(lines: Lines, source: Storage) -> Tuning | None:
    can, size, (_, ny, nx) = source.runtime.capabilities, lines.work.dtype.itemsize, source.shape
    z, y, x = (lines.along(axis).taps for axis in range(3))
    # A row that wraps is read in aligned vectors too.
    if (lines.along(2).rule == elements.rule_code("wrap") and nx % GPU_LANES) or ny * source.pitch >= 2**31:
        return None
    for tuning in TUNINGS:
        quads = tuning.group_x + 2 * _quads_aside(lines.along(2))
        local = (2 * tuning.group_y + y - 1) * quads * GPU_LANES * size
        if (
            z * size <= tuning.most_sum_bytes
            and (z + y + x) * size <= _MOST_WEIGHT_BYTES
            and local + DRIVER_RESERVE <= can.local_memory
            and tuning.group_x * tuning.group_y <= can.max_group
            and divide_up(ny, tuning.group_y) <= _MOST_GROUPS_DOWN
        ):
            return tuning
    return None


def fits(lines: Lines, source: Storage) -> bool:
    return _tuning(lines, source) is not None


def run(lines: Lines, source: Storage, target: Storage) -> None:
    runtime, (nz, ny, nx) = source.runtime, source.shape
    can, axes = runtime.capabilities, [lines.along(axis) for axis in range(3)]
    tuning = _tuning(lines, source) or TUNINGS[-1]
    constants = {
        f"{name}_{letter}": value
        for letter, line in zip("ZYX", axes, strict=True)
        for name, value in (("TAPS", line.taps), ("RULE", line.rule), ("SETTLES", line.settles))
    }
    constants |= {"FROM_TYPE": elements.type_code(source.dtype), "TO_TYPE": elements.type_code(target.dtype)}
    constants |= {
        "GROUP_X": tuning.group_x,
        "GROUP_Y": tuning.group_y,
        "RUN": tuning.run,
        "EARLY": tuning.early,
    }
    constants |= {"FIRST_X": axes[2].first, "QUADS_ASIDE": _quads_aside(axes[2])}
    source_text = lines.work.source(
        GPU_LANES, "boundary", "separable_tiles", RAW=_RAW[source.dtype.itemsize], **constants
    )
    kernel = runtime.kernel(source_text, "separable", registers=tuning.registers)

    arguments = [
        *(part for each in (source, target) for part in (each.block, elements.layout(each))),
        *(np.int32(line.first) for line in axes[:2]),
        lines.weights(),
        *lines.numbers(source.dtype),
    ]
    across = divide_up(nx, GPU_LANES)
    groups = divide_up(across, tuning.group_x) * divide_up(ny, tuning.group_y)
    seconds_a_plane = lines.seconds_a_voxel(can.operations_per_second) * ny * nx
    for first, end in pacing.spans(nz, seconds_a_plane * nz):
        depth = max(walk_depth(end - first, groups, 4 * can.compute_units, tuning.depth), axes[0].taps)
        items, part = (across, ny, divide_up(end - first, depth)), map(np.int32, (first, end, depth))
        runtime.launch(
            kernel,
            items,
            (tuning.group_x, tuning.group_y, 1),
            [*arguments, *part],
            seconds_a_plane * (end - first),
        )
