"""Defines `Box`, a box of voxels, and the tiler that cuts a box into tiles that fit a budget."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Literal

from volkit.rounding import divide_up

# A box has a range of indices for each axis: z, y and x in a volume.
Box = tuple[range, ...]


def whole(shape: Sequence[int]) -> Box:
    """Returns the box that covers a grid."""
    return tuple(map(range, shape))


def shape_of(box: Box) -> list[int]:
    return [len(side) for side in box]


def voxels_in(box: Box) -> int:
    return math.prod(map(len, box))


def slices(box: Box) -> tuple[slice, ...]:
    """Returns the index that takes a box from an array. No side may be empty."""
    return tuple(slice(side[0], side[-1] + 1, side.step) for side in box)


def inside(box: Box, outer: Box) -> tuple[slice, ...]:
    """Returns the index that takes `box` from an array that holds only `outer`."""
    return tuple(slice(p.start - q.start, p.stop - q.start) for p, q in zip(box, outer, strict=True))


def moved_to(box: Box, outer: Box, place: Box) -> Box:
    """Returns where `box` ends up if `outer`, which holds it, is moved to `place`."""
    return tuple(side[index] for side, index in zip(place, inside(box, outer), strict=True))


def overlap(a: Box, b: Box) -> Box:
    """Returns the intersection of two boxes, which may be empty."""
    return tuple(range(max(p.start, q.start), min(p.stop, q.stop)) for p, q in zip(a, b, strict=True))


def grown(box: Box, margins: Sequence[int], shape: Sequence[int]) -> Box:
    """Returns the box with a margin on every side, as far as a grid of `shape` reaches."""
    wider = tuple(range(side.start - by, side.stop + by) for side, by in zip(box, margins, strict=True))
    return overlap(wider, whole(shape))


def coarsened(box: Box, factors: Sequence[int]) -> Box:
    """Returns the box that covers this one on a grid that is coarser by `factors`."""
    return tuple(
        range(side.start // by, divide_up(side.stop, by)) for side, by in zip(box, factors, strict=True)
    )


def refined(box: Box, factors: Sequence[int], shape: Sequence[int]) -> Box:
    """Returns the same box on a grid of `shape` that is finer by `factors`."""
    finer = tuple(range(side.start * by, side.stop * by) for side, by in zip(box, factors, strict=True))
    return overlap(finer, whole(shape))


def tiles(box: Box, shape: Sequence[int], order: Literal["C", "F"] = "C") -> Iterator[Box]:
    """Cuts a box into tiles of `shape`; those at its far ends may be smaller.

    As in NumPy, the last axis runs fastest in the order "C", and the first in "F".
    """
    sides = [
        [range(at, min(at + edge, side.stop)) for at in side[::edge]]
        for side, edge in zip(box, shape, strict=True)
    ]
    return product(*sides) if order == "C" else (tile[::-1] for tile in product(*sides[::-1]))


def tile_shape(
    largest: Sequence[int],
    fits: Callable[[list[int]], bool],
    unit: Callable[[int, int], int],
    cost: Callable[[int, int, int], tuple[float, ...] | None],
) -> list[int]:
    """Halves the edges of `largest`, the cheapest first, until the shape `fits`.

    `unit(axis, edge)` is the multiple to which half of an edge is rounded up. `cost(axis, edge, half)` ranks
    that cut among the others, or is None to forbid it. When no cut is left, the shape is returned although it
    does not fit.
    """
    edges = list(largest)
    while not fits(edges):
        cuts = []
        for axis, edge in enumerate(edges):
            multiple = unit(axis, edge)
            half = divide_up(edge, 2 * multiple) * multiple
            if half < edge and (rank := cost(axis, edge, half)) is not None:
                cuts.append((rank, axis, half))
        if not cuts:
            break
        _, axis, edges[axis] = min(cuts)
    return edges
