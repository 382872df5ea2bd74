"""The schedule of separable filters on GPUs: specialises and launches separable_tiles.cl."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from volkit import kernels
from volkit.ndimage.execution import elements
from volkit.ndimage.execution.elements import GPU_LANES, ComputeType
from volkit.ndimage.execution.launch_plan import PlanBuilder, Slot
from volkit.ndimage.execution.separable.lines import FusedLines, FusedPass, Line, is_short_difference
from volkit.ndimage.steps import Window
from volkit.opencl.drivers import pacing
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.programs.compiler import Kernel
from volkit.rounding import divide_up, round_up
from volkit.stencils.schedules.schedule import tile_fits

_MAX_WEIGHT_BYTES = 768  # a kernel's arguments may have 1024
_RAW = {1: "uint", 2: "uint2", 4: "uint4", 8: "ulong4"}  # four voxels of that many bytes
_MAX_SUM_BYTES = 164  # of one voxel's sums along z, which stay in registers


class _Tile(NamedTuple):
    """A group's shape in items, each of four voxels along x; and the rows that an item filters along y."""

    group_x: int
    group_y: int
    run: int


_SMALLEST_TILE = _Tile(8, 16, 8)


def orders_for(windows: Sequence[Window], compute_type: ComputeType) -> list[tuple[int, int, int]]:
    """Returns the orders in which the kernel should try to filter these lines' axes.

    It walks along the last, which is z. If the line along z is long or must come early, it may walk along y.
    Only a short difference can come first along x, since each of its taps is read anew.
    """
    orders = [(1, 2, 0)]
    for line in windows:
        is_long = len(line.offsets) * compute_type.dtype.itemsize > _MAX_SUM_BYTES
        if line.axis == 0 and (is_long or line.differenced or is_short_difference(line)):
            orders.append((0, 2, 1))
    first = windows[0]
    if first.axis == 2 and is_short_difference(first) and not any(each.differenced for each in windows):
        orders.append((2, 1, 0))
    return orders


def _tiles_for(lines: FusedLines, source: Slot) -> list[_Tile]:
    """Returns the tiles to try, best first. Where few sums take up registers, a larger one has less halo."""
    z, y, x = (lines.along(axis).taps > 1 for axis in _axes(lines))
    if z and y:
        return [_SMALLEST_TILE]
    larger = _Tile(32, 8, 8) if not y else _Tile(16, 16, 8) if x else _Tile(8, 32, 8)
    ny, nx = (source.shape[axis] for axis in _axes(lines)[1:])
    covered, least = (
        round_up(nx, GPU_LANES * tile.group_x) * round_up(ny, tile.group_y)
        for tile in (larger, _SMALLEST_TILE)
    )
    return [larger, _SMALLEST_TILE] if covered <= 1.05 * least else [_SMALLEST_TILE]


def _depth(planes: int, groups: int, tile: _Tile, taps: int, capabilities: Capabilities) -> int:
    """Returns the planes for a group to walk, along a line of `taps`. A plane has `groups` groups.

    The groups run in waves that fill the device, and each walk reads its line's length before its first
    result. So it takes the depth with which all waves together read the fewest planes.
    """
    # The sums of a longer line take up registers, so fewer items run at once.
    items = capabilities.compute_units * (1024 if taps <= 3 else 512)
    wave = max(items // (tile.group_x * tile.group_y), 1)
    # On longer walks neighbouring groups drift apart, and no longer find each other's rows in the cache.
    deepest = 16 * taps
    fewest = divide_up(groups * divide_up(planes, deepest), wave)
    depths = [divide_up(planes, waves * wave // groups) for waves in range(fewest, fewest + 8)]
    return min(
        (max(depth, taps - 1) for depth in depths),
        key=lambda depth: divide_up(groups * divide_up(planes, depth), wave) * (depth + taps),
    )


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
    for tile in _tiles_for(lines, source):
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
        depth = _depth(end - first, groups, tile, axes[0].taps, capabilities)
        items, part = (across, ny, divide_up(end - first, depth)), map(np.int32, (first, end, depth))
        plan.launch(
            kernel,
            items,
            (tile.group_x, tile.group_y, 1),
            [*arguments, *part],
            seconds_per_plane * (end - first),
        )
