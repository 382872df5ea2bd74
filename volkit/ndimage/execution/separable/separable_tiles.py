"""The schedule of separable filters on GPUs: specialises and launches separable_tiles.cl."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from volkit import kernels
from volkit.ndimage.execution import elements
from volkit.ndimage.execution.elements import GPU_LANES
from volkit.ndimage.execution.launch_plan import PlanBuilder, Slot
from volkit.ndimage.execution.separable.lines import FusedLines, FusedPass, Line, is_short_difference
from volkit.ndimage.steps import Window
from volkit.opencl.drivers import pacing
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.programs.compiler import Kernel
from volkit.rounding import divide_up
from volkit.stencils.schedules.schedule import tile_fits, walk_depth

_MAX_WEIGHT_BYTES = 768  # a kernel's arguments may have 1024
_RAW = {1: "uint", 2: "uint2", 4: "uint4", 8: "ulong4"}  # four voxels of that many bytes
_MAX_SUM_BYTES = 164  # of one voxel's sums along z, which stay in registers


class _Tile(NamedTuple):
    """A group's shape in items, each of four voxels along x; and the rows that an item filters along y."""

    group_x: int
    group_y: int
    run: int


_SMALLEST_TILE = _Tile(8, 16, 8)


def orders_for(windows: Sequence[Window]) -> list[tuple[int, int, int]]:
    """Returns the orders in which the kernel can filter these lines' axes.

    It walks along the last, whose line can be neither long nor a sum of differences. So it may walk along y
    instead of z. Only a short difference can come first along x, since each of its taps is read anew.
    """
    takes_x_first = windows[0].axis == 2 and is_short_difference(windows[0])
    has_differenced = any(each.differenced for each in windows)
    return [(1, 2, 0), (0, 2, 1), *[(2, 1, 0)] * (takes_x_first and not has_differenced)]


def _tiles_for(lines: FusedLines) -> list[_Tile]:
    """Returns the tiles to try, best first."""
    return [_SMALLEST_TILE]


def _depth(planes: int, groups: int, taps: int, capabilities: Capabilities) -> int:
    """Returns the planes for a group to walk, of which each has `groups` groups and the line has `taps`."""
    # A walk this deep makes up for the planes that it reads before its first result.
    ideal = max(128, 14 * taps)
    return max(walk_depth(planes, groups, 4 * capabilities.compute_units, ideal), taps)


def _quads_aside(line: Line) -> int:
    """Returns the halo of a tile along x, in vectors of four voxels.

    It is equal on both sides, so that a tile also holds whatever is reflected into it.
    """
    return divide_up(max(-line.first, line.first + line.taps - 1), GPU_LANES)


def _axes(lines: FusedLines) -> tuple[int, int, int]:
    """Returns the grid's axes that the kernel calls z, y and x."""
    return lines.order[2], 1 - lines.order[2], 2


def prepare(lines: FusedLines, source: Slot) -> FusedPass | None:
    """Builds the kernel for these lines, and returns the function that plans it, or None if it cannot run."""
    for tile in _tiles_for(lines):
        if _fits(lines, tile, source):
            kernel = _kernel(lines, tile, source)
            # A kernel's limit on its group is known only once it is built.
            if source.runtime.group_limit(kernel) >= tile.group_x * tile.group_y:
                return partial(_add_launches, kernel, lines, tile)
    return None


def _fits(lines: FusedLines, tile: _Tile, source: Slot) -> bool:
    """Returns whether the lines are within the limits on registers, arguments, local memory and indices."""
    capabilities, size, (_, ny, nx) = (
        source.runtime.capabilities,
        lines.compute_type.dtype.itemsize,
        source.shape,
    )
    z, y, x = map(lines.along, _axes(lines))
    local = (2 * tile.group_y + y.taps - 1) * (tile.group_x + 2 * _quads_aside(x)) * GPU_LANES * size
    return (
        not z.differenced
        # Rows beyond a face would be filtered along x like the others.
        and not (lines.order[0] == 2 and lines.reads_nonzero_cval)
        and z.taps * size <= _MAX_SUM_BYTES
        and (z.taps + y.taps + x.taps) * size <= _MAX_WEIGHT_BYTES
        and tile_fits(local, (tile.group_x, tile.group_y), capabilities)
        and ny * source.pitch < 2**31
        # A row that wraps is read in aligned vectors too.
        and (x.rule != elements.rule_code("wrap") or nx % GPU_LANES == 0)
    )


def _kernel(lines: FusedLines, tile: _Tile, source: Slot) -> Kernel:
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
        "X_FIRST": lines.order[0] == 2,
        "FROM_TYPE": elements.type_code(source.dtype),
        "TO_TYPE": elements.type_code(lines.dtype),
        "GROUP_X": tile.group_x,
        "GROUP_Y": tile.group_y,
        "RUN": tile.run,
        "FIRST_X": axes[2].first,
        "QUADS_ASIDE": _quads_aside(axes[2]),
    }
    types = lines.compute_type.constants(GPU_LANES) | {"RAW": _RAW[source.dtype.itemsize]}
    return source.runtime.kernel(kernels.source("filters/separable_tiles.cl", types | constants), "separable")


def _add_launches(
    kernel: Kernel, lines: FusedLines, tile: _Tile, plan: PlanBuilder, source: Slot, target: Slot
) -> None:
    runtime, (nz, ny, nx) = source.runtime, (source.shape[axis] for axis in _axes(lines))
    capabilities, axes = runtime.capabilities, [lines.along(axis) for axis in _axes(lines)]
    arguments = [
        *(part for each in (source, target) for part in (each, elements.grid_layout(each))),
        *(np.int32(line.first) for line in axes[:2]),
        lines.weights(_axes(lines)),
        *lines.scalars(),
    ]
    across = divide_up(nx, GPU_LANES)
    groups = divide_up(across, tile.group_x) * divide_up(ny, tile.group_y)
    seconds_per_plane = lines.seconds_per_voxel(capabilities.operations_per_second) * ny * nx
    for first, end in pacing.launch_ranges(nz, seconds_per_plane * nz):
        depth = _depth(end - first, groups, axes[0].taps, capabilities)
        items, part = (across, ny, divide_up(end - first, depth)), map(np.int32, (first, end, depth))
        plan.launch(
            kernel,
            items,
            (tile.group_x, tile.group_y, 1),
            [*arguments, *part],
            seconds_per_plane * (end - first),
        )
