"""Launches separable_rows.cl."""

import numpy as np

from volkit import kernels
from volkit.ndimage.execution import elements
from volkit.ndimage.execution.elements import CPU_LANES
from volkit.ndimage.execution.separable.lines import Lines
from volkit.opencl.drivers import pacing
from volkit.opencl.voxels.storage import Storage
from volkit.rounding import divide_up, round_up

ORDERS = [(0, 1, 2)]

_LONGEST_ROW = 1 << 15
_MOST_SCRATCH = 256 << 20
_CACHE_BYTES = 8 << 20  # for the planes that an item reads again
_DEEPEST = 32


def _pitches(lines: Lines, width: int) -> tuple[int, int, int]:
    """The kernel's `width`, `span` and `margin`. An odd number of cache lines spreads rows over the sets."""
    along_x, pair = lines.along(2), 2 * CPU_LANES
    margin = round_up(-along_x.first, pair)
    ring = (divide_up(width, pair) | 1) * pair
    return ring, margin + ring + round_up(along_x.taps, pair), margin


def _scratch_bytes(lines: Lines, width: int) -> int:
    ring, span, _ = _pitches(lines, width)
    rows = 4 * (lines.along(1).taps + 3) + lines.along(0).taps + 3
    return (rows * ring + 4 * span) * lines.work.dtype.itemsize


def fits(lines: Lines, source: Storage) -> bool:
    room = min(source.runtime.capabilities.max_alloc, _MOST_SCRATCH)
    return source.shape[2] <= _LONGEST_ROW and _scratch_bytes(lines, source.shape[2]) <= room


def run(lines: Lines, source: Storage, target: Storage) -> None:
    runtime, (nz, ny, nx) = source.runtime, source.shape
    can, axes = runtime.capabilities, [lines.along(axis) for axis in range(3)]
    constants = lines.work.constants(CPU_LANES) | {"DIFFERENCES": bool(lines.differenced)}
    kernel = runtime.kernel(kernels.source("filters/separable_rows.cl", constants), "separable")

    wanted = 8 * can.compute_units
    depth = min(4 * divide_up(nz, 4 * wanted), _DEEPEST)
    cached = _CACHE_BYTES // ((axes[0].taps + 3) * nx * source.dtype.itemsize)
    tallest = min(cached, divide_up(ny, divide_up(wanted, divide_up(nz, depth))))
    height = 4 * divide_up(ny, 4 * divide_up(ny, max(tallest, 8 * axes[1].taps, 4)))
    blocks, scratch_bytes = divide_up(nz, depth) * divide_up(ny, height), _scratch_bytes(lines, nx)
    items = min(blocks, wanted, min(can.max_alloc, _MOST_SCRATCH) // scratch_bytes)

    starts = np.cumsum([0, *(line.taps for line in axes)])
    arguments = [
        *(part for each in (source, target) for part in (each.block, elements.layout(each))),
        *(np.array([*line, start], np.int32) for line, start in zip(axes, starts, strict=False)),
        runtime.upload(lines.weights()),
        *lines.numbers(source.dtype),
        runtime.allocator.buffer(items * scratch_bytes),
        *map(np.int32, (*_pitches(lines, nx), depth, height)),
    ]
    seconds = lines.seconds_a_voxel(can.operations_per_second) * nz * ny * nx
    for first, end in pacing.spans(blocks, seconds, multiple=min(items, 2 * can.compute_units)):
        share = (end - first) / blocks
        runtime.launch(
            kernel,
            (min(items, end - first),),
            (1,),
            [*arguments, np.int32(first), np.int32(end)],
            seconds * share,
        )
