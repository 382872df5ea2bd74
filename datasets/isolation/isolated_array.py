"""An array whose reads run in the helper processes."""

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
from volkit.datasets import limits, threads
from volkit.datasets.arrays.changes import identity_of
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.isolation import calls

_PIECE_BYTES = 16 << 20
_PIECE_CHUNKS = 4096  # HDF5 takes kilobytes for each chunk of a read


class IsolatedArray(LazyArray):
    """Holds `array` as a pickle, so that its library is loaded only in the helpers."""

    def __init__(self, path: Path, array: LazyArray) -> None:
        super().__init__(array.shape, array.dtype, array.chunks)
        self._path, self._pickled = path, pickle.dumps(array)
        self.identity = hashlib.sha256(identity_of(array)).digest()

    def read(self, box: Box) -> np.ndarray:
        chunks = self.chunks or (1,) * len(box)
        chunk_bytes = math.prod(chunks) * self.dtype.itemsize
        most = max(_PIECE_BYTES // chunk_bytes, 1)
        if self.chunks:
            whole_bytes = math.prod(self.shape) * self.dtype.itemsize
            limits.check_chunks(self._path, _touched(box, chunks), chunk_bytes, whole_bytes, self.files)
            most = min(most, _PIECE_CHUNKS)

        def read_piece(part: Box) -> np.ndarray:
            return calls.call(
                self._path, _read, self._pickled, part, size=_touched(part, chunks) * chunk_bytes
            )

        if _touched(box, chunks) <= most:
            return read_piece(box)
        # Helpers share a large read, and each holds little of it.
        result = np.empty(shape_of(box), self.dtype)

        def fill(piece: tuple[slice, ...]) -> None:
            result[piece] = read_piece(tuple(span[part] for span, part in zip(box, piece, strict=True)))

        threads.mapped(fill, _pieces(box, chunks, most), calls.MOST_HELPERS)
        return result

    def files(self) -> set[Path]:
        return calls.call(self._path, _files, self._pickled)


def _pieces(box: Box, chunks: tuple[int, ...], most: int) -> Iterator[tuple[slice, ...]]:
    """Parts of the result that are cut between chunks, and touch `most` of them. The last axes stay whole."""
    cuts: list[list[slice]] = []
    for span, edge in zip(box[::-1], chunks[::-1], strict=True):
        count = _touched((span,), (edge,))
        borders = () if count <= most else range(span[0] // edge * edge, span[-1] + 1, most * edge)
        starts = sorted({0, len(span), *(bisect_left(span, border) for border in borders)})
        cuts.insert(0, [slice(*ends) for ends in pairwise(starts)])
        most = max(most // count, 1)
    return product(*cuts)


def _touched(box: Box, chunks: tuple[int, ...]) -> int:
    """How many chunks hold a part of `box`."""
    return math.prod(
        min(span[-1] // edge - span[0] // edge + 1, len(span)) for span, edge in zip(box, chunks, strict=True)
    )


@lru_cache(maxsize=4)
def _restored(pickled: bytes) -> LazyArray:
    """Kept, since an array may remember where its planes are."""
    array: LazyArray = pickle.loads(pickled)
    return array


def _read(pickled: bytes, box: Box) -> np.ndarray:
    return np.ascontiguousarray(_restored(pickled).read(box))


def _files(pickled: bytes) -> set[Path]:
    return _restored(pickled).files()
