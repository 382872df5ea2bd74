"""`Reader`: takes tiles from an array or a store."""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.ndimage.tiling.stores import Store

_READ_AHEAD_BYTES = 96 << 20


class Reader:
    """Reads tiles that follow each other along z. It keeps what they share, so chunks are unpacked once."""

    def __init__(self, grid: NDArray[Any] | Store) -> None:
        self._grid = grid
        self._depth = grid.chunks[0] if isinstance(grid, Store) else 0
        self._sides: tuple[list[range], ...] = ()
        self._first, self._held = 0, np.empty((0, 0, 0))

    def read(self, runs: tuple[list[range], ...]) -> NDArray[Any]:
        if self._depth and len(runs[0]) == 1:
            return self._planes(runs[0][0], runs[1:])
        return self._joined(runs)

    def _planes(self, planes: range, sides: tuple[list[range], ...]) -> NDArray[Any]:
        follows = sides == self._sides and planes.start >= self._first
        self._held = self._held[planes.start - self._first :] if follows else self._held[:0].copy()
        self._first, self._sides = planes.start, sides
        if len(self._held) < len(planes):
            plane_bytes = math.prod(sum(map(len, side)) for side in sides) * self._grid.dtype.itemsize
            ahead = min(-planes.stop % self._depth, _READ_AHEAD_BYTES // plane_bytes)
            end = min(planes.stop + ahead, self._grid.shape[0])
            more = self._joined(([range(planes.start + len(self._held), end)], *sides))
            self._held = np.concatenate([self._held, more]) if len(self._held) else more
        return self._held[: len(planes)]

    def _joined(self, runs: tuple[list[range], ...]) -> NDArray[Any]:
        parts = {box: self._grid[tuple(slice(run.start, run.stop) for run in box)] for box in product(*runs)}
        if len(parts) == 1:
            return parts.popitem()[1]
        return np.block([[[parts[z, y, x] for x in runs[2]] for y in runs[1]] for z in runs[0]])
