"""Cuts a grid into tiles.

A tile is a core, whose results are kept, and the halo around it that those results depend on.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from volkit import boxes
from volkit.checks import Shape
from volkit.ndimage.execution.windows import CUT_COSTS
from volkit.opencl.voxels.storage import ROUND_HEIGHT
from volkit.rounding import divide_up

_ROW_PADDING = 16  # the voxels that a row may gain on the device


def voxels_held(shape: Shape, core: Sequence[int], reach: Sequence[int]) -> int:
    """Returns the most voxels that a tile takes on the device, with its halo and its padding."""
    z, y, x = (min(own + 2 * halo, size) for size, own, halo in zip(shape, core, reach, strict=True))
    return z * (y + (y >= ROUND_HEIGHT)) * (x + _ROW_PADDING)


def useful_share(shape: Shape, core: Sequence[int] | None, reach: Sequence[int]) -> float:
    """Returns the share of a tile that is its core, or zero if no core fits."""
    return voxels_held(shape, core, (0, 0, 0)) / voxels_held(shape, core, reach) if core else 0.0


def core_shape(shape: Shape, reach: Sequence[int], max_voxels: int, chunks: Sequence[int]) -> Shape | None:
    """Returns the largest core whose tile has at most `max_voxels`, or None if even the smallest has more.

    The core is made of whole `chunks`, where those fit.
    """

    def fits(core: list[int]) -> bool:
        return voxels_held(shape, core, reach) <= max_voxels

    def cost(axis: int, edge: int, half: int) -> tuple[float, float] | None:
        if shape[axis] <= 2 * reach[axis] + 1:
            return None
        is_short = edge <= max(chunks[axis], CUT_COSTS[axis], 2 * reach[axis])
        return is_short, -edge / (2 * reach[axis] + CUT_COSTS[axis] ** 0.5)

    z, y, x = boxes.tile_shape(
        shape, fits, lambda axis, edge: chunks[axis] if edge > chunks[axis] else 1, cost
    )
    return (z, y, x) if fits([z, y, x]) else None


class Tile(NamedTuple):
    """Says where a tile is read from, and where its results go."""

    runs: tuple[list[range], ...]  # for each axis, the ranges of the grid that are joined to make the tile
    inner: tuple[slice, ...]  # the core's index in the tile
    core: tuple[slice, ...]  # the core's index in the grid


class Tiles:
    """All tiles of a grid, with z running fastest.

    A halo that wraps around is joined to the far side of its tile, so that the grid's faces stay the tile's
    faces. Every boundary rule then works on a tile as on the grid, and the errors at a cut stay in the halo.
    """

    def __init__(self, shape: Shape, core: Shape, reach: Sequence[int], wraps: Sequence[bool]) -> None:
        self._shape, self._core, self._reach, self._wraps = shape, core, reach, wraps
        self.max_voxels = voxels_held(shape, core, reach)

    def __len__(self) -> int:
        return math.prod(divide_up(size, own) for size, own in zip(self._shape, self._core, strict=True))

    def __iter__(self) -> Iterator[Tile]:
        for box in boxes.tiles(boxes.whole(self._shape), self._core, order="F"):
            runs, inner = zip(*map(_with_halo, box, self._shape, self._reach, self._wraps), strict=True)
            yield Tile(runs, inner, boxes.inside(box, boxes.whole(self._shape)))


def _with_halo(core: range, size: int, reach: int, wraps: bool) -> tuple[list[range], slice]:
    """Returns the ranges that make a tile along one axis, and the core's place in them once joined."""
    low, high = core.start - reach, core.stop + reach
    if wraps and high - low >= size:
        return [range(size)], slice(core.start, core.stop)
    before, after = (range(high - size), range(low + size, size)) if wraps else (range(0), range(0))
    own = range(max(low, 0), min(high, size))
    start = len(before) + core.start - own.start
    return [run for run in (before, own, after) if run], slice(start, start + len(core))
