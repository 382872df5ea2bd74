"""Sends an array to rank 0 a chunk at a time, so that no rank needs room for all of it."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from volkit.opencl.field import Field
from volkit.simulation.mpi.slab import Slab

if TYPE_CHECKING:
    import h5py

_CHUNK_BYTES = 32 << 20


class StreamedArray(NamedTuple):
    """An array that arrives on rank 0 in `chunks`: ranges along the first axis, with their values.

    Every rank must iterate over the chunks. On the other ranks, the values are None.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: Iterator[tuple[range, np.ndarray | None]]

    def write_to(self, target: "np.ndarray | h5py.Dataset | None") -> None:
        """Receives all chunks into `target`, which is None on every rank but 0."""
        for planes, values in self.chunks:
            if target is not None:
                target[planes.start : planes.stop] = values


def own_planes(part: Field, slab: Slab, planes: range) -> np.ndarray:
    """Downloads some of this rank's own planes from its `part` of a field."""
    first = slab.index_of(planes.start)
    return np.asarray(part[first : first + len(planes)])


def streamed_field(part: Field, slab: Slab) -> StreamedArray:
    """Returns the whole field of which each rank holds a `part`. Nothing is sent until it is iterated."""
    ranks, size = slab.ranks, max(_CHUNK_BYTES // (math.prod(part.shape[1:]) * part.dtype.itemsize), 1)

    def chunks() -> Iterator[tuple[range, np.ndarray | None]]:
        for owner, owned in enumerate(slab.partition):
            for first in range(0, len(owned), size):
                planes = owned[first : first + size]
                mine = own_planes(part, slab, planes) if ranks.rank == owner else None
                yield planes, ranks.send_to_root(owner, mine)

    return StreamedArray((slab.depth, *part.shape[1:]), part.dtype, chunks())
