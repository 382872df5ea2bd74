"""Cuts a volume into blocks of whole chunks, so that writing it takes bounded memory."""

import math
from collections.abc import Sequence

from volkit import boxes
from volkit.rounding import round_up

CHUNK_EDGE = 64

_THINNEST_CHUNK = 8
_USUAL_BYTES, _MOST_BYTES = 64 << 20, 512 << 20


def for_copying(shape: Sequence[int], source: Sequence[int], itemsize: int) -> tuple[list[int], list[int]]:
    """The chunks to write, and a block that holds whole chunks of the `source`, to unpack each once."""

    def covering(chunks: list[int]) -> list[int]:
        return list(map(min, map(round_up, source, chunks), shape))

    def fits(block: list[int]) -> bool:
        return math.prod(block) * itemsize <= _MOST_BYTES

    # Large slices are read whole, so fewer of them go into a chunk.
    chunks = boxes.tile_shape(
        [CHUNK_EDGE] * 3,
        lambda chunks: fits(covering(chunks)),
        unit=lambda axis, edge: 1,
        cost=lambda axis, edge, half: () if axis == 0 and edge > max(source[0], _THINNEST_CHUNK) else None,
    )
    block = boxes.tile_shape(
        covering(chunks), fits, unit=lambda axis, edge: chunks[axis], cost=lambda axis, edge, half: (axis,)
    )
    return chunks, _grown(shape, block, itemsize)


def _grown(shape: Sequence[int], unit: Sequence[int], itemsize: int) -> list[int]:
    """A block of whole `unit`s that is worth a read."""
    block = list(map(min, unit, shape))
    for axis in (2, 1, 0):
        block[axis] = min(block[axis] * max(_USUAL_BYTES // (math.prod(block) * itemsize), 1), shape[axis])
    return block
