"""Wavefront tiling, the temporal blocking of CPUs: several steps run on each tile while it is in cache.

Each step's tile lies one radius behind that of the step before. So all that it reads is ready, and what it
overwrites has been read for the last time. Along an axis that wraps, the first tile shrinks from both sides
instead, and the last one goes round the end to fill the gap.
"""

import math
from itertools import pairwise, product

from volkit.boxes import Box
from volkit.checks import Shape
from volkit.stencils.graph.specification import Specification

MAX_STEPS = 16
_CACHE_SHARE = 0.45  # how much of the cache a tile may fill


def wrapping_axes(spec: Specification) -> list[bool]:
    """Returns whether any field wraps along z, and whether any does along y."""
    return [any(field.rules[axis][0] == "wrap" for field in spec.inputs.values()) for axis in (0, 1)]


def default_steps(spec: Specification, grid_bytes: int, cache_size: int) -> int:
    """Returns how many steps to block together if the user does not say.

    That is 1 for a stencil with many reads, which is bound by the core, and for a small grid, which is in
    cache already.
    """
    expression = spec.expression
    light = (
        not expression.sums
        and len(expression.reads) <= 8 * len(spec.inputs)
        and max(expression.reach[:2]) <= 1
    )
    return (
        (MAX_STEPS if len(spec.inputs) == 1 else MAX_STEPS // 2) if light and grid_bytes > cache_size else 1
    )


def launch_order(
    spec: Specification, shape: Shape, wraps: list[bool], steps: int, grid_bytes: int, cache_size: int
) -> list[tuple[int, Box]]:
    """Returns the launches in order, each as its step, counted from 0, and the box that it writes."""
    reach_z, reach_y, _ = spec.expression.reach
    rows_in_cache = _CACHE_SHARE * cache_size / grid_bytes * shape[0] * shape[1]
    # A tile has whole planes if they fit, since those are contiguous.
    planes = max(steps * reach_z, 4)
    height = shape[1] if 2 * planes * shape[1] <= rows_in_cache else max(int(rows_in_cache / (2 * planes)), 4)
    height = math.ceil(shape[1] / math.ceil(shape[1] / height))
    depth = max(int(rows_in_cache / height) - steps * reach_z, 2)
    along_z = _skewed_tiles(shape[0], depth, reach_z, steps, wraps[0])
    along_y = _skewed_tiles(shape[1], height, reach_y, steps, wraps[1])
    return [
        (step, box)
        for y_tile, z_tile in product(along_y, along_z)
        for step in range(steps)
        for box in product(z_tile[step], y_tile[step])
    ]


def _skewed_tiles(size: int, length: int, reach: int, steps: int, wraps: bool) -> list[list[list[range]]]:
    """Cuts an axis into tiles. Returns, for each tile and each step, the ranges that it writes."""
    lag = steps * reach
    cuts = [0, *range(max(length, 2 * lag + 1) if wraps else length, size, length), size]
    if len(cuts) == 2:
        return [[[range(size)]] * steps]
    tiles = []
    for first, end in pairwise(cuts):
        by_step = []
        for step in range(steps):
            behind = (step + 1) * reach
            start = max(first - behind, 0) if first else behind * wraps
            sides = (
                [range(start, end - behind)] if end < size else [range(start, size), range(behind * wraps)]
            )
            by_step.append([side for side in sides if side])
        tiles.append(by_step)
    return tiles
