"""A lazy array whose reads run in worker processes."""

import hashlib
import math
import pickle
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from volkit.boxes import Box, shape_of
from volkit.datasets import size_limits, threads
from volkit.datasets.arrays.changes import identity_of
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.isolation import worker_pool

_TILE_BYTES = 16 << 20
_TILE_CHUNKS = 4096  # HDF5 takes kilobytes for each chunk of a read


class IsolatedArray(LazyArray):
    """Holds `array` as a pickle, so that its library is loaded only in the workers."""

    def __init__(self, path: Path, array: LazyArray) -> None:
        super().__init__(array.shape, array.dtype, array.chunks)
        self._path, self._pickled = path, pickle.dumps(array)
        self.identity = hashlib.sha256(identity_of(array)).digest()

    def read(self, box: Box) -> np.ndarray:
        chunks = self.chunks or (1,) * len(box)
        chunk_bytes = math.prod(chunks) * self.dtype.itemsize
        most = max(_TILE_BYTES // chunk_bytes, 1)
        if self.chunks:
            whole_bytes = math.prod(self.shape) * self.dtype.itemsize
            size_limits.check_chunks(
                self._path, _chunks_touched(box, chunks), chunk_bytes, whole_bytes, self.files
            )
            most = min(most, _TILE_CHUNKS)

        def read_tile(part: Box) -> np.ndarray:
            return worker_pool.call(
                self._path, _read, self._pickled, part, size=_chunks_touched(part, chunks) * chunk_bytes
            )

        if _chunks_touched(box, chunks) <= most:
            return read_tile(box)
        # Workers share a large read, and each holds little of it.
        result = np.empty(shape_of(box), self.dtype)

        def fill(tile: tuple[slice, ...]) -> None:
            result[tile] = read_tile(tuple(side[part] for side, part in zip(box, tile, strict=True)))

        threads.mapped(fill, _tiles(box, chunks, most), worker_pool.MAX_WORKERS)
        return result

    def files(self) -> set[Path]:
        return worker_pool.call(self._path, _files, self._pickled)


def _tiles(box: Box, chunks: tuple[int, ...], most: int) -> Iterator[tuple[slice, ...]]:
    """Cuts a read between chunks into tiles that touch at most `most` chunks, as slices of its result.

    The first axes are cut first, so the last ones stay whole where they can.
    """
    cuts: list[list[slice]] = []
    for side, edge in zip(box[::-1], chunks[::-1], strict=True):
        count = _chunks_touched((side,), (edge,))
        borders = () if count <= most else range(side[0] // edge * edge, side[-1] + 1, most * edge)
        starts = sorted({0, len(side), *(bisect_left(side, border) for border in borders)})
        cuts.insert(0, [slice(*ends) for ends in pairwise(starts)])
        most = max(most // count, 1)
    return product(*cuts)


def _chunks_touched(box: Box, chunks: tuple[int, ...]) -> int:
    """Returns how many chunks hold a part of `box`."""
    return math.prod(
        min(side[-1] // edge - side[0] // edge + 1, len(side)) for side, edge in zip(box, chunks, strict=True)
    )


@lru_cache(maxsize=4)
def _unpickled(pickled: bytes) -> LazyArray:
    """Unpickles an array in a worker. It is cached, since an array may remember where its planes are."""
    array: LazyArray = pickle.loads(pickled)
    return array


def _read(pickled: bytes, box: Box) -> np.ndarray:
    return np.ascontiguousarray(_unpickled(pickled).read(box))


def _files(pickled: bytes) -> set[Path]:
    return _unpickled(pickled).files()
