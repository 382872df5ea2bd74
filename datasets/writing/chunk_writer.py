"""Compresses and decompresses the chunks of a shuffled, gzipped HDF5 dataset on all cores; HDF5 uses one."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from volkit import boxes
from volkit.boxes import Box
from volkit.datasets import threads
from volkit.host import interrupts, resources

if TYPE_CHECKING:
    import h5py

GZIP_LEVEL = 1

_BATCH = 256  # chunks
_THREADS = resources.core_count(most=32)

Region = tuple[slice, ...]


class ChunkWriter:
    """Reads and writes one time point and channel of `dataset` as a (z, y, x) array.

    `axes` has a letter for each of the dataset's axes, and `at` the indices along t and c. An axis of space
    that the dataset lacks has length 1.
    """

    def __init__(self, dataset: "h5py.Dataset", axes: str, at: Mapping[str, int]) -> None:
        self._dataset, self._axes, self._at, self.dtype = dataset, axes, at, dataset.dtype
        self.shape, self.chunks = (
            tuple(sizes[axes.index(axis)] if axis in axes else 1 for axis in "zyx")
            for sizes in (dataset.shape, dataset.chunks)
        )

    def __setitem__(self, region: Region, voxels: np.ndarray) -> None:
        box = self._box_of(region)
        sides = zip(box, self.chunks, self.shape, strict=True)
        if any(side.start % edge or (side.stop % edge and side.stop != size) for side, edge, size in sides):
            # HDF5 must merge partly written chunks.
            stored = [len(side) for axis, side in zip("zyx", box, strict=True) if axis in self._axes]
            self._dataset[self._index(region)] = voxels.astype(self.dtype, copy=False).reshape(stored)
        else:
            self._write(box, lambda chunk: voxels[boxes.inside(chunk, box)])

    def fill(self, voxels_of: Callable[[Box], np.ndarray]) -> None:
        """Writes every chunk with what `voxels_of` returns for its box. That is called on many threads."""
        self._write(boxes.whole(self.shape), voxels_of)

    def __getitem__(self, region: Region) -> np.ndarray:
        """Reads back a region that consists of whole chunks which have been written."""
        box = self._box_of(region)
        result = np.empty(boxes.shape_of(box), self.dtype)
        for chunk in boxes.tiles(box, self.chunks):
            skipped_filters, data = self._dataset.id.read_direct_chunk(self._corner(chunk))
            target = result[boxes.inside(chunk, box)]
            if skipped_filters:
                target[...] = self._dataset[self._index(boxes.slices(chunk))].reshape(target.shape)
                continue
            planes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(self.dtype.itemsize, -1)
            voxels = np.stack(list(planes), axis=1).view(self.dtype).reshape(self.chunks)
            target[...] = voxels[tuple(map(slice, target.shape))]
        return result

    def _write(self, box: Box, voxels_of: Callable[[Box], np.ndarray]) -> None:
        def compressed(chunk: Box) -> bytes:
            part, padded = voxels_of(chunk), np.zeros(self.chunks, self.dtype)
            padded[tuple(map(slice, part.shape))] = part
            # Transposing the bytes is what HDF5's shuffle filter does.
            return zlib.compress(
                padded.view(np.uint8).reshape(-1, self.dtype.itemsize).T.tobytes(), GZIP_LEVEL
            )

        chunks = boxes.tiles(box, self.chunks)
        while batch := list(islice(chunks, _BATCH)):
            interrupts.raise_if_dropped()
            for chunk, data in zip(batch, threads.mapped(compressed, batch, _THREADS), strict=True):
                self._dataset.id.write_direct_chunk(self._corner(chunk), data)

    def _box_of(self, region: Region) -> Box:
        return tuple(range(size)[part] for size, part in zip(self.shape, region, strict=True))

    def _index(self, where: Iterable[int | slice]) -> tuple[int | slice, ...]:
        """Returns the dataset's index for an index along z, y and x."""
        by_axis = {**self._at, **dict(zip("zyx", where, strict=True))}
        return tuple(by_axis[axis] for axis in self._axes)

    def _corner(self, chunk: Box) -> tuple[int | slice, ...]:
        return self._index(side.start for side in chunk)
