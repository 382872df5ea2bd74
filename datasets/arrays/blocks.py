"""Cuts a volume into blocks of whole chunks, so that writing it takes bounded memory."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from volkit.rounding import divide_up, round_up

CHUNK_EDGE = 64

_THINNEST_CHUNK = 8
_USUAL_BYTES, _MOST_BYTES = 64 << 20, 512 << 20


def for_copying(shape: Sequence[int], source: Sequence[int], itemsize: int) -> tuple[list[int], list[int]]:
    """The chunks to write, and a block that holds whole chunks of the `source`, to unpack each once."""
    chunks = [CHUNK_EDGE] * 3

    def covering() -> list[int]:
        return [
            min(round_up(need, edge), size) for need, edge, size in zip(source, chunks, shape, strict=True)
        ]

    # Large slices are read whole, so fewer of them go into a chunk.
    while math.prod(covering()) * itemsize > _MOST_BYTES and chunks[0] > max(source[0], _THINNEST_CHUNK):
        chunks[0] //= 2
    block = covering()
    for axis, edge in enumerate(chunks):
        while math.prod(block) * itemsize > _MOST_BYTES and block[axis] > edge:
            block[axis] = divide_up(block[axis], 2 * edge) * edge
    return chunks, _grown(shape, block, itemsize)


def _grown(shape: Sequence[int], unit: Sequence[int], itemsize: int) -> list[int]:
    """A block of whole `unit`s that is worth a read."""
    block = list(map(min, unit, shape))
    for axis in (2, 1, 0):
        block[axis] = min(block[axis] * max(_USUAL_BYTES // (math.prod(block) * itemsize), 1), shape[axis])
    return block


def regions(spans: Sequence[range], block: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    sides = zip(spans, block, strict=True)
    return product(*([slice(at, min(at + edge, span.stop)) for at in span[::edge]] for span, edge in sides))
