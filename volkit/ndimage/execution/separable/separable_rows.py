"""The schedule of separable filters on CPUs: sizes and launches separable_rows.cl."""

from functools import partial

import numpy as np

from volkit import kernels
from volkit.ndimage.execution import elements
from volkit.ndimage.execution.elements import CPU_LANES
from volkit.ndimage.execution.launch_plan import PlanBuilder, Slot
from volkit.ndimage.execution.separable.lines import FusedLines, FusedPass
from volkit.opencl.drivers import pacing
from volkit.rounding import divide_up, round_up

ORDERS = [(0, 1, 2)]  # in which the kernel can filter the axes

_MAX_WIDTH = 1 << 15
_MAX_SCRATCH = 256 << 20
_CACHE_BYTES = 8 << 20  # for the planes that an item reads again
_MAX_DEPTH = 32  # the planes in a block


def _pitches(lines: FusedLines, width: int) -> tuple[int, int, int]:
    """Returns the kernel's `width`, `span` and `margin`, which lay out its scratch rows."""
    along_x, pair = lines.along(2), 2 * CPU_LANES
    margin = round_up(-along_x.first, pair)
    # An odd number of cache lines spreads the rows over the cache's sets.
    ring = (divide_up(width, pair) | 1) * pair
    return ring, margin + ring + round_up(along_x.taps, pair), margin


def _scratch_bytes(lines: FusedLines, width: int) -> int:
    """Returns the scratch memory that one item needs."""
    ring, span, _ = _pitches(lines, width)
    rows = 4 * (lines.along(1).taps + 3) + lines.along(0).taps + 3
    return (rows * ring + 4 * span) * lines.compute_type.dtype.itemsize


def prepare(lines: FusedLines, source: Slot) -> FusedPass | None:
    """Returns the function that runs these lines, or None if the rows or their scratch are too large."""
    budget = min(source.runtime.capabilities.max_alloc, _MAX_SCRATCH)
    fits = source.shape[2] <= _MAX_WIDTH and _scratch_bytes(lines, source.shape[2]) <= budget
    return partial(_add_launches, lines) if fits else None


def _add_launches(lines: FusedLines, plan: PlanBuilder, source: Slot, target: Slot) -> None:
    runtime, (nz, ny, nx) = source.runtime, source.shape
    capabilities, axes = runtime.capabilities, [lines.along(axis) for axis in range(3)]
    constants = lines.compute_type.constants(CPU_LANES) | {"DIFFERENCES": bool(lines.differenced)}
    kernel = runtime.kernel(kernels.source("filters/separable_rows.cl", constants), "separable")

    # An item takes blocks of `depth` planes and `height` rows. There must be enough to keep all cores busy.
    wanted = 8 * capabilities.compute_units
    depth = min(4 * divide_up(nz, 4 * wanted), _MAX_DEPTH)
    cached = _CACHE_BYTES // ((axes[0].taps + 3) * nx * source.dtype.itemsize)
    tallest = min(cached, divide_up(ny, divide_up(wanted, divide_up(nz, depth))))
    height = 4 * divide_up(ny, 4 * divide_up(ny, max(tallest, 8 * axes[1].taps, 4)))
    blocks, scratch_bytes = divide_up(nz, depth) * divide_up(ny, height), _scratch_bytes(lines, nx)
    items = min(blocks, wanted, min(capabilities.max_alloc, _MAX_SCRATCH) // scratch_bytes)

    starts = np.cumsum([0, *(line.taps for line in axes)])
    arguments = [
        *(part for each in (source, target) for part in (each, elements.grid_layout(each))),
        *(np.array([*line, start], np.int32) for line, start in zip(axes, starts, strict=False)),
        plan.table(lines.weights()),
        *lines.scalars(),
        plan.scratch(items * scratch_bytes),
        *map(np.int32, (*_pitches(lines, nx), depth, height)),
    ]
    seconds = lines.seconds_per_voxel(capabilities.operations_per_second) * nz * ny * nx
    for first, end in pacing.launch_ranges(
        blocks, seconds, multiple=min(items, 2 * capabilities.compute_units)
    ):
        share = (end - first) / blocks
        plan.launch(
            kernel,
            (min(items, end - first),),
            (1,),
            [*arguments, np.int32(first), np.int32(end)],
            seconds * share,
        )
