"""Fills in and launches separable_tiles.cl."""

import numpy as np

from volkit import kernels
from volkit.ndimage.execution import elements
from volkit.ndimage.execution.elements import GPU_LANES
from volkit.ndimage.execution.separable.lines import Line, Lines
from volkit.opencl.drivers import pacing
from volkit.opencl.programs.compiler import Kernel
from volkit.opencl.voxels.storage import Storage
from volkit.rounding import divide_up
from volkit.stencils.schedules.schedule import tile_fits, walk_depth

# The walk's line comes last, and cannot sum differences. So a derivative along z walks along y.
ORDERS = [(1, 2, 0), (0, 2, 1)]

_MOST_WEIGHT_BYTES = 768  # a kernel's arguments may have 1024
_RAW = {1: "uint", 2: "uint2", 4: "uint4", 8: "ulong4"}  # four voxels of that many bytes
_MOST_SUM_BYTES = 164  # of one voxel's sums along z, which stay in registers
_GROUP_X, _GROUP_Y, _RUN = 8, 16, 8


def _quads_aside(line: Line) -> int:
    """As many on both sides, so that a tile also holds whatever is reflected into it."""
    return divide_up(max(-line.first, line.first + line.taps - 1), GPU_LANES)


def _axes(lines: Lines) -> tuple[int, int, int]:
    """Those that the kernel calls z, y and x."""
    return lines.order[2], lines.order[0], 2


def fits(lines: Lines, source: Storage) -> bool:
    can, size, (_, ny, nx) = source.runtime.capabilities, lines.work.dtype.itemsize, source.shape
    z, y, x = map(lines.along, _axes(lines))
    local = (2 * _GROUP_Y + y.taps - 1) * (_GROUP_X + 2 * _quads_aside(x)) * GPU_LANES * size
    return (
        not z.differenced
        and z.taps * size <= _MOST_SUM_BYTES
        and (z.taps + y.taps + x.taps) * size <= _MOST_WEIGHT_BYTES
        and tile_fits(local, (_GROUP_X, _GROUP_Y), can)
        and ny * source.pitch < 2**31
        # A row that wraps is read in aligned vectors too.
        and (x.rule != elements.rule_code("wrap") or nx % GPU_LANES == 0)
        and source.runtime.group_limit(_kernel(lines, source)) >= _GROUP_X * _GROUP_Y
    )


def _kernel(lines: Lines, source: Storage) -> Kernel:
    axes = [lines.along(axis) for axis in _axes(lines)]
    constants = {
        f"{name}_{letter}": value
        for letter, line in zip("ZYX", axes, strict=True)
        for name, value in (
            ("TAPS", line.taps),
            ("RULE", line.rule),
            ("QUANTIZES", line.settles),
            ("DIFFERENCED", line.differenced),
        )
    }
    constants |= {
        "TURNED": _axes(lines)[0] != 0,
        "FROM_TYPE": elements.type_code(source.dtype),
        "TO_TYPE": elements.type_code(lines.dtype),
        "GROUP_X": _GROUP_X,
        "GROUP_Y": _GROUP_Y,
        "RUN": _RUN,
        "FIRST_X": axes[2].first,
        "QUADS_ASIDE": _quads_aside(axes[2]),
    }
    types = lines.work.constants(GPU_LANES) | {"RAW": _RAW[source.dtype.itemsize]}
    return source.runtime.kernel(kernels.source("filters/separable_tiles.cl", types | constants), "separable")


def run(lines: Lines, source: Storage, target: Storage) -> None:
    runtime, (nz, ny, nx) = source.runtime, (source.shape[axis] for axis in _axes(lines))
    can, axes = runtime.capabilities, [lines.along(axis) for axis in _axes(lines)]
    kernel = _kernel(lines, source)
    arguments = [
        *(part for each in (source, target) for part in (each.block, elements.layout(each))),
        *(np.int32(line.first) for line in axes[:2]),
        lines.weights(_axes(lines)),
        *lines.numbers(source.dtype),
    ]
    across = divide_up(nx, GPU_LANES)
    groups = divide_up(across, _GROUP_X) * divide_up(ny, _GROUP_Y)
    seconds_a_plane = lines.seconds_a_voxel(can.operations_per_second) * ny * nx
    paying_depth = max(128, 14 * axes[0].taps)
    for first, end in pacing.spans(nz, seconds_a_plane * nz):
        depth = max(walk_depth(end - first, groups, 4 * can.compute_units, paying_depth), axes[0].taps)
        items, part = (across, ny, divide_up(end - first, depth)), map(np.int32, (first, end, depth))
        runtime.launch(
            kernel,
            items,
            (_GROUP_X, _GROUP_Y, 1),
            [*arguments, *part],
            seconds_a_plane * (end - first),
        )
