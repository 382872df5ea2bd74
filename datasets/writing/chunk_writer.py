"""A shuffled, gzipped HDF5 dataset whose chunks are packed and unpacked on all cores; HDF5 uses one."""

import zlib
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import boxes
from volkit.boxes import Box
from volkit.datasets import threads
from volkit.host import interrupts, resources

GZIP_LEVEL = 1

_BATCH = 256  # chunks
_THREADS = resources.core_count(most=32)

Region = tuple[slice, ...]


class ChunkWriter:
    """The last three axes of `dataset`, at the indices `leading` of the others."""

    def __init__(self, dataset: Any, leading: Sequence[int]) -> None:
        self._dataset, self._leading = dataset, tuple(leading)
        self.shape, self.chunks, self.dtype = dataset.shape[-3:], dataset.chunks[-3:], dataset.dtype

    def __setitem__(self, region: Region, voxels: NDArray[Any]) -> None:
        spans = self._spans(region)
        sides = zip(spans, self.chunks, self.shape, strict=True)
        if any(span.start % edge or (span.stop % edge and span.stop != size) for span, edge, size in sides):
            self._dataset[*self._leading, *region] = voxels
        else:
            self._write(spans, lambda chunk: voxels[boxes.inside(self._spans(chunk), spans)])

    def fill(self, voxels_of: Callable[[Region], NDArray[Any]]) -> None:
        """Writes every chunk. `voxels_of` its region is called on many threads."""
        self._write(boxes.whole(self.shape), voxels_of)

    def __getitem__(self, region: Region) -> NDArray[Any]:
        """Of whole chunks that have been written."""
        spans = self._spans(region)
        result = np.empty(tuple(map(len, spans)), self.dtype)
        for tile in boxes.tiles(spans, self.chunks):
            chunk = boxes.slices(tile)
            skipped_filters, data = self._dataset.id.read_direct_chunk(self._corner(chunk))
            target = result[boxes.inside(tile, spans)]
            if skipped_filters:
                target[...] = self._dataset[*self._leading, *chunk]
                continue
            planes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(self.dtype.itemsize, -1)
            voxels = np.stack(list(planes), axis=1).view(self.dtype).reshape(self.chunks)
            target[...] = voxels[tuple(map(slice, target.shape))]
        return result

    def _write(self, spans: Box, voxels_of: Callable[[Region], NDArray[Any]]) -> None:
        def packed(region: Region) -> bytes:
            part, chunk = voxels_of(region), np.zeros(self.chunks, self.dtype)
            chunk[tuple(map(slice, part.shape))] = part
            return zlib.compress(
                chunk.view(np.uint8).reshape(-1, self.dtype.itemsize).T.tobytes(), GZIP_LEVEL
            )

        chunks = map(boxes.slices, boxes.tiles(spans, self.chunks))
        while batch := list(islice(chunks, _BATCH)):
            interrupts.raise_lost()
            for chunk, data in zip(batch, threads.mapped(packed, batch, _THREADS), strict=True):
                self._dataset.id.write_direct_chunk(self._corner(chunk), data)

    def _spans(self, region: Region) -> Box:
        return tuple(range(size)[part] for size, part in zip(self.shape, region, strict=True))

    def _corner(self, chunk: Region) -> tuple[int, ...]:
        return *self._leading, *(part.start for part in chunk)
