"""Writes into a shuffled, gzipped HDF5 dataset, packing whole chunks on all cores; HDF5 would use one."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

GZIP_LEVEL = 1


class ChunkWriter:
    """The last three axes of `dataset`, at the indices `leading` of the others."""

    def __init__(self, dataset: Any, leading: Sequence[int]) -> None:
        self._dataset, self._leading = dataset, tuple(leading)
        self.shape, self.chunks, self.dtype = dataset.shape[-3:], dataset.chunks[-3:], dataset.dtype

    def __setitem__(self, region: tuple[slice, ...], voxels: NDArray[Any]) -> None:
        spans = [range(size)[part] for size, part in zip(self.shape, region, strict=True)]
        sides = list(zip(spans, self.chunks, self.shape, strict=True))
        if any(span.start % edge or (span.stop % edge and span.stop != size) for span, edge, size in sides):
            self._dataset[*self._leading, *region] = voxels
            return

        def packed(corner: tuple[int, ...]) -> bytes:
            part = voxels[
                tuple(
                    slice(at - span.start, at - span.start + edge)
                    for at, (span, edge, _) in zip(corner, sides, strict=True)
                )
            ]
            chunk = np.zeros(self.chunks, self.dtype)
            chunk[tuple(map(slice, part.shape))] = part
            return zlib.compress(
                chunk.view(np.uint8).reshape(-1, self.dtype.itemsize).T.tobytes(), GZIP_LEVEL
            )

        corners = list(product(*(span[::edge] for span, edge, _ in sides)))
        with ThreadPoolExecutor(thread_name_prefix="volkit-gzip") as pool:
            for corner, data in zip(corners, pool.map(packed, corners), strict=True):
                self._dataset.id.write_direct_chunk((*self._leading, *corner), data)
