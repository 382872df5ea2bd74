"""Says which voxels a rank trades with each of its up to 26 neighbours, at faces, edges and corners."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from volkit.boxes import Box, moved_to, overlap, voxels_in
from volkit.rounding import round_up
from volkit.simulation.mpi.subdomain import Subdomain, Support
from volkit.stencils.graph.specification import Gaps

_ALIGNMENT = 16  # of each box in a message, in bytes

Direction = tuple[int, ...]  # -1, 0 or 1 for each of z, y and x


class HaloField(NamedTuple):
    """How an evolving field is stored, and where it is read."""

    dtype: np.dtype
    gaps: Gaps
    support: Support
    # Each set has the axes along which one read of a step leaves the voxel. A star has no set of two.
    moves: Collection[frozenset[int]]


class Message(NamedTuple):
    """The layout of a message: for each box its field's slot, its place in that grid and its first byte."""

    boxes: list[tuple[int, Box, int]]
    nbytes: int


def directions(subdomain: Subdomain) -> list[Direction]:
    """Returns the directions in which a rank has neighbours."""
    sides = ([0, *filter(axis.has_neighbour, (-1, 1))] for axis in subdomain.axes)
    return [each for each in product(*sides) if any(each)]


def messages(
    subdomain: Subdomain,
    fields: Mapping[int, HaloField],
    direction: Direction,
    reach: Sequence[int],
    steps: int,
) -> tuple[Message, Message] | None:
    """Returns the outgoing and the incoming message before so many steps, or None if nothing is traded.

    One step needs only the fields that it reads in that direction. Further steps read computed ghosts, which
    depend on all fields, and on edges and corners.
    """
    crossed = {axis for axis, side in enumerate(direction) if side}
    needed = {
        slot: each
        for slot, each in fields.items()
        if steps > 1 or any(crossed <= move for move in each.moves)
    }
    if not needed or not all(reach[axis] for axis in crossed):
        return None
    sides = list(zip(subdomain.axes, direction, reach, strict=True))
    sent = tuple(axis.sent_to(side, steps * depth) for axis, side, depth in sides)
    received = tuple(axis.received_from(side, steps * depth) for axis, side, depth in sides)
    return _message(subdomain, needed, sent), _message(subdomain, needed, received)


def _message(subdomain: Subdomain, fields: Mapping[int, HaloField], box: Box) -> Message:
    found, nbytes = [], 0
    for slot, field in sorted(fields.items()):
        for indices in _supported(subdomain, box, field.support):
            found.append((slot, subdomain.past_gaps(indices, field.gaps), nbytes))
            nbytes += round_up(voxels_in(indices) * field.dtype.itemsize, _ALIGNMENT)
    return Message(found, nbytes)


def _supported(subdomain: Subdomain, box: Box, support: Support) -> Iterator[Box]:
    """Yields the indices of the parts of a box in which a field may be other than zero."""
    in_grid = tuple(axis.in_grid(side) for axis, side in zip(subdomain.axes, box, strict=True))
    indices = subdomain.indices_of(box)
    for runs in product(*support):
        if all(part := overlap(in_grid, runs)):
            yield moved_to(part, in_grid, indices)
