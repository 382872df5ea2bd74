"""The schedule of separable filters on GPUs: specialises and launches separable_tiles.cl."""

from functools import partial

import numpy as np

from volkit import kernels
from volkit.ndimage.execution import elements
from volkit.ndimage.execution.elements import GPU_LANES
from volkit.ndimage.execution.separable.lines import FusedLines, Line, SeparablePass
from volkit.opencl.drivers import pacing
from volkit.opencl.programs.compiler import Kernel
from volkit.opencl.voxels.storage import Storage
from volkit.rounding import divide_up
from volkit.stencils.schedules.schedule import tile_fits, walk_depth

# The kernel can filter the axes in these orders. It walks along the last, whose line cannot sum differences,
# so for a derivative along z it walks along y.
ORDERS = [(1, 2, 0), (0, 2, 1)]

_MAX_WEIGHT_BYTES = 768  # a kernel's arguments may have 1024
_RAW = {1: "uint", 2: "uint2", 4: "uint4", 8: "ulong4"}  # four voxels of that many bytes
_MAX_SUM_BYTES = 164  # of one voxel's sums along z, which stay in registers
_GROUP_X, _GROUP_Y, _RUN = 8, 16, 8


def _quads_aside(line: Line) -> int:
    """Returns the halo of a tile along x, in vectors of four voxels.

    It is equal on both sides, so that a tile also holds whatever is reflected into it.
    """
    return divide_up(max(-line.first, line.first + line.taps - 1), GPU_LANES)


def _axes(lines: FusedLines) -> tuple[int, int, int]:
    """Returns the grid's axes that the kernel calls z, y and x."""
    return lines.order[2], lines.order[0], 2


def prepare(lines: FusedLines, source: Storage) -> SeparablePass | None:
    """Builds the kernel for these lines, and returns the function that runs it, or None if it cannot run."""
    if not _fits(lines, source):
        return None
    kernel = _kernel(lines, source)
    # A kernel's limit on its group is known only once it is built.
    allows_group = source.runtime.group_limit(kernel) >= _GROUP_X * _GROUP_Y
    return partial(_launch, kernel, lines) if allows_group else None


def _fits(lines: FusedLines, source: Storage) -> bool:
    """Returns whether the lines are within the limits on registers, arguments, local memory and indices."""
    capabilities, size, (_, ny, nx) = (
        source.runtime.capabilities,
        lines.compute_type.dtype.itemsize,
        source.shape,
    )
    z, y, x = map(lines.along, _axes(lines))
    local = (2 * _GROUP_Y + y.taps - 1) * (_GROUP_X + 2 * _quads_aside(x)) * GPU_LANES * size
    return (
        not z.differenced
        and z.taps * size <= _MAX_SUM_BYTES
        and (z.taps + y.taps + x.taps) * size <= _MAX_WEIGHT_BYTES
        and tile_fits(local, (_GROUP_X, _GROUP_Y), capabilities)
        and ny * source.pitch < 2**31
        # A row that wraps is read in aligned vectors too.
        and (x.rule != elements.rule_code("wrap") or nx % GPU_LANES == 0)
    )


def _kernel(lines: FusedLines, source: Storage) -> Kernel:
    axes = [lines.along(axis) for axis in _axes(lines)]
    constants = {
        f"{name}_{letter}": value
        for letter, line in zip("ZYX", axes, strict=True)
        for name, value in (
            ("TAPS", line.taps),
            ("RULE", line.rule),
            ("QUANTIZES", line.quantizes),
            ("DIFFERENCED", line.differenced),
        )
    }
    constants |= {
        "TRANSPOSED": _axes(lines)[0] != 0,
        "FROM_TYPE": elements.type_code(source.dtype),
        "TO_TYPE": elements.type_code(lines.dtype),
        "GROUP_X": _GROUP_X,
        "GROUP_Y": _GROUP_Y,
        "RUN": _RUN,
        "FIRST_X": axes[2].first,
        "QUADS_ASIDE": _quads_aside(axes[2]),
    }
    types = lines.compute_type.constants(GPU_LANES) | {"RAW": _RAW[source.dtype.itemsize]}
    return source.runtime.kernel(kernels.source("filters/separable_tiles.cl", types | constants), "separable")


def _launch(kernel: Kernel, lines: FusedLines, source: Storage, target: Storage) -> None:
    runtime, (nz, ny, nx) = source.runtime, (source.shape[axis] for axis in _axes(lines))
    capabilities, axes = runtime.capabilities, [lines.along(axis) for axis in _axes(lines)]
    arguments = [
        *(part for each in (source, target) for part in (each.block, elements.grid_layout(each))),
        *(np.int32(line.first) for line in axes[:2]),
        lines.weights(_axes(lines)),
        *lines.scalars(source.dtype),
    ]
    across = divide_up(nx, GPU_LANES)
    groups = divide_up(across, _GROUP_X) * divide_up(ny, _GROUP_Y)
    seconds_per_plane = lines.seconds_per_voxel(capabilities.operations_per_second) * ny * nx
    # A walk this deep makes up for the planes that it reads before its first result.
    ideal_depth = max(128, 14 * axes[0].taps)
    for first, end in pacing.launch_ranges(nz, seconds_per_plane * nz):
        depth = max(
            walk_depth(end - first, groups, 4 * capabilities.compute_units, ideal_depth), axes[0].taps
        )
        items, part = (across, ny, divide_up(end - first, depth)), map(np.int32, (first, end, depth))
        runtime.launch(
            kernel,
            items,
            (_GROUP_X, _GROUP_Y, 1),
            [*arguments, *part],
            seconds_per_plane * (end - first),
        )
