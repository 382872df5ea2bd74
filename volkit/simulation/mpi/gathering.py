"""Puts boxes of a grid together from the ranks' parts, a chunk at a time if no rank need hold all of it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from volkit import boxes
from volkit.boxes import Box
from volkit.opencl.field import Field
from volkit.simulation.mpi.subdomain import Subdomain

if TYPE_CHECKING:
    import h5py

_CHUNK_BYTES = 32 << 20

Piece = tuple[Box, np.ndarray]  # a box, and its values
ReadOwn = Callable[[Box], np.ndarray]  # downloads a box of a rank's own voxels


class StreamedArray(NamedTuple):
    """An array that arrives on rank 0 in `chunks`, which are boxes of it with their values.

    Every rank must iterate over the chunks, but only rank 0 gets any.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: Iterator[Piece]

    def write_to(self, target: "np.ndarray | h5py.Dataset | None") -> None:
        """Receives all chunks into `target`, which is None on every rank but 0."""
        for box, values in self.chunks:
            assert target is not None
            target[boxes.slices(box)] = values


def own_voxels(part: Field, subdomain: Subdomain, box: Box) -> np.ndarray:
    """Downloads a box of this rank's own voxels from its `part` of a field."""
    return np.asarray(part[boxes.slices(subdomain.indices_of(box))])


def own_piece(subdomain: Subdomain, box: Box, read: ReadOwn) -> Piece | None:
    """Returns what this rank contributes to a box, if anything."""
    return (own, read(own)) if (own := subdomain.owned(box)) else None


def assembled(box: Box, dtype: np.dtype, pieces: Iterable[Piece | None]) -> np.ndarray:
    """Returns the values of a box, which the pieces cover together."""
    found = [each for each in pieces if each]
    if len(found) == 1:
        return found[0][1]
    values = np.empty(boxes.shape_of(box), dtype)
    for where, piece in found:
        values[boxes.inside(where, box)] = piece
    return values


def streamed_box(subdomain: Subdomain, box: Box, dtype: np.dtype, read: ReadOwn) -> Iterator[Piece]:
    """Yields a box of the grid on rank 0, in chunks of whole planes, or of whole rows if those are large."""
    rows = max(_CHUNK_BYTES // (len(box[2]) * dtype.itemsize), 1)
    for chunk in boxes.tiles(box, (max(rows // len(box[1]), 1), rows, len(box[2]))):
        if pieces := subdomain.ranks.gather("sending its part to rank 0", own_piece(subdomain, chunk, read)):
            yield chunk, assembled(chunk, dtype, pieces)


def streamed_field(part: Field, subdomain: Subdomain) -> StreamedArray:
    """Returns the whole field of which each rank holds a `part`. Nothing is sent until it is iterated."""
    shape, read = subdomain.grid_shape, partial(own_voxels, part, subdomain)
    return StreamedArray(shape, part.dtype, streamed_box(subdomain, boxes.whole(shape), part.dtype, read))
