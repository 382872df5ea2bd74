"""Cuts a grid into tiles, each with the halo that its results depend on."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from volkit import boxes
from volkit.checks import Shape
from volkit.rounding import divide_up

# What a cut costs beside its halo, in voxels along z, y and x: long rows are read fastest.
CUT_COSTS = 1, 4, 128
_ROW_SLACK = 16  # padding that a row may get on the device


def voxels_held(shape: Shape, core: Sequence[int], reach: Sequence[int]) -> int:
    z, y, x = (min(own + 2 * halo, size) for size, own, halo in zip(shape, core, reach, strict=True))
    return z * y * (x + _ROW_SLACK)


def useful_share(shape: Shape, core: Sequence[int] | None, reach: Sequence[int]) -> float:
    return voxels_held(shape, core, (0, 0, 0)) / voxels_held(shape, core, reach) if core else 0.0


def core_shape(shape: Shape, reach: Sequence[int], most: int, grain: Sequence[int]) -> Shape | None:
    """The largest that has at most `most` voxels with its halo; in whole `grain`s, where those fit."""

    def fits(core: list[int]) -> bool:
        return voxels_held(shape, core, reach) <= most

    def cost(axis: int, edge: int, half: int) -> tuple[float, float] | None:
        if shape[axis] <= 2 * reach[axis] + 1:
            return None
        is_short = edge <= max(grain[axis], CUT_COSTS[axis], 2 * reach[axis])
        return is_short, -edge / (2 * reach[axis] + CUT_COSTS[axis] ** 0.5)

    z, y, x = boxes.tile_shape(shape, fits, lambda axis, edge: grain[axis] if edge > grain[axis] else 1, cost)
    return (z, y, x) if fits([z, y, x]) else None


class Tile(NamedTuple):
    runs: tuple[list[range], ...]  # for each axis, the stretches of the grid that are joined to make the tile
    inner: tuple[slice, ...]  # its core, within the tile
    core: tuple[slice, ...]  # and within the grid


class Tiles:
    """A halo that wraps joins the tile on its far side, so that the grid's faces stay the tile's faces.

    Every boundary rule then works on a tile as on the grid. What is wrong at a cut stays within the halo.
    """

    def __init__(self, shape: Shape, core: Shape, reach: Sequence[int], wraps: Sequence[bool]) -> None:
        self._shape, self._core, self._reach, self._wraps = shape, core, reach, wraps
        self.most_voxels = voxels_held(shape, core, reach)

    def __len__(self) -> int:
        return math.prod(divide_up(size, own) for size, own in zip(self._shape, self._core, strict=True))

    def __iter__(self) -> Iterator[Tile]:
        for box in boxes.tiles(boxes.whole(self._shape), self._core, order="F"):
            runs, inner = zip(*map(_around, box, self._shape, self._reach, self._wraps), strict=True)
            yield Tile(runs, inner, boxes.inside(box, boxes.whole(self._shape)))


def _around(core: range, size: int, reach: int, wraps: bool) -> tuple[list[range], slice]:
    low, high = core.start - reach, core.stop + reach
    if wraps and high - low >= size:
        return [range(size)], slice(core.start, core.stop)
    before, after = (range(high - size), range(low + size, size)) if wraps else (range(0), range(0))
    own = range(max(low, 0), min(high, size))
    start = len(before) + core.start - own.start
    return [run for run in (before, own, after) if run], slice(start, start + len(core))
