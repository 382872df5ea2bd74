"""Sends an array to rank 0 a piece at a time, so that no rank needs room for all of it."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.opencl.field import Field
from volkit.simulation.mpi.slab import Slab

_PIECE_BYTES = 32 << 20


class Pieces(NamedTuple):
    """`parts` are runs along the first axis, with their values on rank 0. Every rank must go through them."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    parts: Iterator[tuple[range, NDArray[Any] | None]]

    def pour(self, target: Any) -> None:
        """`target` is None on all ranks but the first."""
        for run, values in self.parts:
            if target is not None:
                target[run.start : run.stop] = values


def own_planes(part: Field, slab: Slab, planes: range) -> NDArray[Any]:
    first = slab.place(planes.start)
    return np.asarray(part[first : first + len(planes)])


def pieces_of(part: Field, slab: Slab) -> Pieces:
    ranks, size = slab.ranks, max(_PIECE_BYTES // (math.prod(part.shape[1:]) * part.dtype.itemsize), 1)

    def parts() -> Iterator[tuple[range, NDArray[Any] | None]]:
        for owner, share in enumerate(slab.shares):
            for first in range(0, len(share), size):
                planes = share[first : first + size]
                mine = own_planes(part, slab, planes) if ranks.number == owner else None
                yield planes, ranks.to_first(owner, mine)

    return Pieces((slab.depth, *part.shape[1:]), part.dtype, parts())
