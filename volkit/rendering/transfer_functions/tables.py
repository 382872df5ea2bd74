"""Looks as the marcher reads them: tables of colour and extinction, and maps of where rays may skip."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit import kernels
from volkit.checks import Shape
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels.storage import C_TYPES, vector4
from volkit.rendering.transfer_functions.presets import Points
from volkit.rendering.volumes import sampling
from volkit.rendering.volumes.labels import ResidentLabels

COLOURS = 2048
TABLE_SIZE = 4096
_FARTHEST = 32  # bricks
_LEAST_TRANSMISSION = 1e-12  # stands for alpha 1


def entries_a_unit(entries: int, span: float) -> float:
    return entries / max(span, 1e-33)


def extinction(alpha: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(-np.log(np.maximum(1 - alpha, _LEAST_TRANSMISSION)))


class Mattering(NamedTuple):
    """The values that rays must not skip: the marked intervals between a table's entries."""

    ranges: Block  # of a channel's bricks
    first: float
    scale: float
    intervals: NDArray[np.bool_]


class Extinctions(NamedTuple):
    first: float
    scale: float  # entries a unit
    table: NDArray[np.float32]

    @classmethod
    def of(cls, points: Points) -> "Extinctions":
        """The table spans only the values where opacity changes."""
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
        scale = entries_a_unit(TABLE_SIZE - 1, at[-1] - at[0])
        return cls(float(at[0]), scale, extinction(alpha).astype(np.float32))

    def entries(self) -> NDArray[np.float32]:
        """Each one's extinction, the rise to the next, and the two integrals of transfer.cl."""
        rises = np.diff(self.table, append=self.table[-1])
        areas = (self.table + rises / 2).astype(float)[:-1]
        moments = areas * (np.arange(len(areas)) + 0.5)
        integrals = (np.r_[0, np.cumsum(parts)] for parts in (areas, moments))
        return np.column_stack([self.table, rises, *integrals]).astype(np.float32)

    def mattering(self, ranges: Block) -> Mattering:
        visible = self.table > 0
        intervals = np.r_[visible[0], visible[:-1] | visible[1:], visible[-1]]
        return Mattering(ranges, self.first, self.scale, intervals)


def beyond(ranges: Block, iso: float, span: float, side: int) -> Mattering:
    """The values on one side of an isovalue. Entry 1 stands at it, and entries lie a few roundings apart."""
    width, intervals = max(abs(iso), span * 1e-3, 1e-30) * 1e-4, np.arange(TABLE_SIZE + 1)
    return Mattering(ranges, iso - width, 1 / width, intervals >= 1 if side > 0 else intervals <= 2)


def label_marks(runtime: Runtime, shape: Shape, labels: ResidentLabels, colours: Block) -> Block:
    marks = runtime.allocator.buffer(4 * math.prod(sampling.bricks_of(shape)))
    constants = {"LABEL": C_TYPES[labels.dtype.name], "MACROCELL": sampling.BRICK, "FARTHEST": _FARTHEST}
    source = kernels.source("rendering/empty_space_skipping/label_macrocells.cl", constants)
    sampling.launch_on_bricks(runtime, source, "label_macrocells", shape, [labels.voxels, colours, marks])
    return marks


def clearances(
    runtime: Runtime, shape: Shape, channels: Sequence[Mattering], marks: Block | None = None
) -> Block:
    """Each brick's distance to the nearest that matters in any of `channels`, or is among `label_marks`."""
    bricks = sampling.bricks_of(shape)
    count = math.prod(bricks)
    constants = {"TABLE_SIZE": TABLE_SIZE, "FARTHEST": _FARTHEST}
    source = kernels.source("rendering/empty_space_skipping/distance_map.cl", constants)
    kernel = runtime.kernel(source, "distance_map")
    before, after = marks or runtime.allocator.buffer(4 * count), runtime.allocator.buffer(4 * count)
    passes: list[tuple[int, list[Any]]] = []
    for ranges, first, scale, intervals in channels:
        running_count = runtime.upload(np.r_[0, np.cumsum(intervals)].astype(np.uint32))
        passes.append(
            (0 if marks or passes else -1, [ranges, running_count, np.float32(first), np.float32(scale)])
        )
    passes += [(number, [before, before, *np.zeros(2, np.float32)]) for number in (1, 2, 3)]
    for number, window in passes:
        runtime.launch_each(kernel, count, [*window, before, after, vector4(bricks), np.int32(number)])
        before, after = after, before
    return before
