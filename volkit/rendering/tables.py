"""A `Look` as the marcher reads it: tables of colour and extinction, and maps of where rays may skip."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import kernels
from volkit.opencl.memory import Block
from volkit.opencl.storage import vector4
from volkit.rendering.colours import colour_table
from volkit.rendering.look import Look, Points
from volkit.rendering.resident import ResidentVolume

COLOURS = 2048
TABLE_SIZE = 4096
_FARTHEST = 32  # bricks
_LEAST_TRANSMISSION = 1e-12  # stands for alpha 1


@dataclass(frozen=True)
class Tables:
    blocks: tuple[Block, ...]  # in the order of the kernel's arguments
    lookups: tuple[float, float, float, float]
    iso: float


def make_tables(volume: ResidentVolume, look: Look, mode: str) -> Tables:
    runtime, stored = volume.runtime, volume.scale.stored
    low, high = map(stored, look.clim)
    colours = runtime.upload(colour_table(look.cmap, COLOURS))
    # The kernel of each mode reads only its own tables.
    extinctions = clearances = clearances_below = colours
    first, scale, iso = 0.0, 1.0, stored(look.iso)
    if mode == "dvr":
        first, scale, table = _extinction_table(
            tuple((stored(value), alpha) for value, alpha in look.opacity)
        )
        extinctions = runtime.upload(np.column_stack([table, np.diff(table, append=table[-1])]))
        visible = table > 0
        intervals = np.r_[visible[0], visible[:-1] | visible[1:], visible[-1]]
        clearances = _clearances(volume, first, scale, intervals)
    elif mode == "iso":
        # Entry 1 stands at the isovalue, and entries lie a few roundings apart.
        width = max(abs(iso), (high - low) * 1e-3, 1e-30) * 1e-4
        intervals = np.arange(TABLE_SIZE + 1)
        clearances = _clearances(volume, iso - width, 1 / width, intervals >= 1)
        clearances_below = _clearances(volume, iso - width, 1 / width, intervals <= 2)
    blocks = colours, extinctions, volume.ranges, clearances, clearances_below
    return Tables(blocks, (low, _entries_a_unit(COLOURS - 1, high - low), first, scale), iso)


def _entries_a_unit(entries: int, span: float) -> float:
    return entries / max(span, 1e-33)


def _extinction_table(points: Points) -> tuple[float, float, NDArray[np.float32]]:
    """Its first value, its entries a unit, and the table. It spans only the values where opacity changes."""
    while len(points) > 1 and points[0][1] == points[1][1]:
        points = points[1:]
    while len(points) > 1 and points[-1][1] == points[-2][1]:
        points = points[:-1]
    values, alphas = np.array(points).T
    # A lone jump still needs entries on both sides.
    margin = 0.0 if values[-1] > values[0] else max(abs(values[0]) * 1e-3, 1e-6)
    at = np.linspace(values[0] - margin, values[-1] + margin, TABLE_SIZE)
    alpha = np.interp(at, values, alphas)
    alpha[[0, -1]] = alphas[[0, -1]]
    table = -np.log(np.maximum(1 - alpha, _LEAST_TRANSMISSION))
    return float(at[0]), _entries_a_unit(TABLE_SIZE - 1, at[-1] - at[0]), table.astype(np.float32)


def _clearances(volume: ResidentVolume, first: float, scale: float, intervals: NDArray[Any]) -> Block:
    """Each brick's distance to the nearest that has values in the marked intervals between table entries."""
    runtime, count = volume.runtime, math.prod(volume.bricks)
    constants = kernels.defines(TABLE_SIZE=TABLE_SIZE, FARTHEST=_FARTHEST)
    kernel = runtime.kernel(constants + kernels.load("vectors") + kernels.load("clearance"), "clearance")
    running_count = runtime.upload(np.r_[0, np.cumsum(intervals)].astype(np.uint32))
    before, after = runtime.allocator.buffer(4 * count), runtime.allocator.buffer(4 * count)
    for number in range(4):
        window = np.float32(first), np.float32(scale)
        runtime.launch_each(
            kernel,
            count,
            [volume.ranges, running_count, *window, before, after, vector4(volume.bricks), np.int32(number)],
        )
        before, after = after, before
    return before
