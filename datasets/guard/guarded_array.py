"""An array whose reads run in the helper processes."""

import math
import pickle
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.datasets import limits
from volkit.datasets.arrays.lazy import LazyArray, Spans
from volkit.datasets.guard import calls

_PIECE_BYTES = 16 << 20
_PIECE_CHUNKS = 4096  # HDF5 takes kilobytes for each chunk of a read


class GuardedArray(LazyArray):
    """Holds `array` as a pickle, so that its library is loaded only in the helpers."""

    def __init__(self, path: Path, array: LazyArray) -> None:
        super().__init__(array.shape, array.dtype, array.chunks)
        self._path, self._pickled = path, pickle.dumps(array)

    def read(self, spans: Spans) -> NDArray[Any]:
        chunks = self.chunks or (1,) * len(spans)
        chunk_bytes = math.prod(chunks) * self.dtype.itemsize
        if self.chunks:
            limits.check_chunks(self._path, _touched(spans, chunks), chunk_bytes)

        def read_piece(part: Spans) -> NDArray[Any]:
            size = max(_touched(part, chunks) * chunk_bytes, chunk_bytes)
            return calls.call(self._path, _read, self._pickled, part, size=size)

        pieces = list(self._pieces(spans, chunks))
        if len(pieces) == 1:
            return read_piece(spans)
        result = np.empty(tuple(map(len, spans)), self.dtype)

        def fill(piece: tuple[slice, ...]) -> None:
            result[piece] = read_piece(tuple(span[part] for span, part in zip(spans, piece, strict=True)))

        pool = ThreadPoolExecutor(calls.MOST_HELPERS, "volkit-read")
        try:
            list(pool.map(fill, pieces))
        finally:
            pool.shutdown(cancel_futures=True)
        return result

    def _pieces(self, spans: Spans, chunks: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
        """Cuts a large read between chunks, so that helpers share it and each holds little."""
        count = _touched(spans, chunks)
        most = max(_PIECE_BYTES // (math.prod(chunks) * self.dtype.itemsize), 1)
        most = min(most, _PIECE_CHUNKS) if self.chunks else most
        cuts = []
        for span, edge in zip(spans, chunks, strict=True):
            if count <= most:
                cuts.append([slice(None)])
                continue
            count //= _touched((span,), (edge,))
            reach = max(most // count, 1) * edge
            first = span[0] // edge * edge
            runs = [list(run) for _, run in groupby(range(len(span)), lambda at: (span[at] - first) // reach)]  # noqa: B023
            cuts.append([slice(run[0], run[-1] + 1) for run in runs])
            count *= reach // edge
        return product(*cuts)

    def files(self) -> set[Path]:
        return calls.call(self._path, _files, self._pickled)


def _touched(spans: Spans, chunks: tuple[int, ...]) -> int:
    return math.prod(
        min(span[-1] // edge - span[0] // edge + 1, len(span))
        for span, edge in zip(spans, chunks, strict=True)
    )


@lru_cache(maxsize=4)
def _restored(pickled: bytes) -> LazyArray:
    """Kept, since an array may remember where its planes are."""
    array: LazyArray = pickle.loads(pickled)
    return array


def _read(pickled: bytes, spans: Spans) -> NDArray[Any]:
    return np.ascontiguousarray(_restored(pickled).read(spans))


def _files(pickled: bytes) -> set[Path]:
    return _restored(pickled).files()
