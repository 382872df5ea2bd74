"""Says which voxels a rank trades with each of its up to 26 neighbours, at faces, edges and corners."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from volkit.boxes import Box, moved_to, overlap, voxels_in
from volkit.rounding import round_up
from volkit.simulation.mpi.axis_part import share_of
from volkit.simulation.mpi.subdomain import Subdomain, Support
from volkit.stencils.graph.specification import Gaps

_ALIGNMENT = 16  # of each box in a message, in bytes
_ROW_END_PARTS = 4
_MIN_ROWS_FOR_PARTS = 1 << 17  # With fewer, the further messages would take as long as they save.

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


class Channel(NamedTuple):
    """One of the messages to and from a neighbour. Along x there may be several, each for some planes."""

    direction: Direction
    number: int = 0

    @property
    def has_row_ends(self) -> bool:
        """Whether it brings the ghosts at the ends of the own rows."""
        return self.direction[:2] == (0, 0)

    @property
    def opposite(self) -> "Channel":
        """The same channel, as the neighbour names it."""
        return Channel(tuple(-side for side in self.direction), self.number)


def row_end_parts(planes: int, rows: int) -> int:
    """Returns in how many parts the ends of so many rows travel. Only the first delays the kernels."""
    return min(_ROW_END_PARTS, planes) if planes * rows >= _MIN_ROWS_FOR_PARTS else 1


def row_end_planes(subdomain: Subdomain) -> list[range]:
    """Returns the own planes whose rows' ends are in each part."""
    planes, rows, _ = subdomain.own
    count = row_end_parts(len(planes), len(rows))
    shares = (share_of(len(planes), number, count) for number in range(count))
    return [planes[each.start : each.stop] for each in shares]


def channels(subdomain: Subdomain) -> list[Channel]:
    """Returns a rank's channels, in the order in which kernels need them."""
    sides = ([0, *filter(axis.has_neighbour, (-1, 1))] for axis in subdomain.axes)
    whole = [Channel(each) for each in product(*sides) if any(each)]
    parts = product(range(len(row_end_planes(subdomain))), whole)
    return [
        *(Channel(each.direction, number) for number, each in parts if each.has_row_ends),
        *(each for each in whole if not each.has_row_ends),
    ]


def messages(
    subdomain: Subdomain, fields: Mapping[int, HaloField], channel: Channel, reach: Sequence[int], steps: int
) -> tuple[Message, Message] | None:
    """Returns the outgoing and the incoming message before so many steps, or None if nothing is traded.

    One step needs only the fields that it reads in that direction. Further steps read computed ghosts, which
    depend on all fields, and on edges and corners.
    """
    crossed = {axis for axis, side in enumerate(channel.direction) if side}
    needed = {
        slot: each
        for slot, each in fields.items()
        if steps > 1 or any(crossed <= move for move in each.moves)
    }
    if not needed or not all(reach[axis] for axis in crossed):
        return None
    sides = list(zip(subdomain.axes, channel.direction, reach, strict=True))
    sent = tuple(axis.sent_to(side, steps * depth) for axis, side, depth in sides)
    received = tuple(axis.received_from(side, steps * depth) for axis, side, depth in sides)
    if channel.has_row_ends:
        planes = row_end_planes(subdomain)[channel.number]
        sent, received = (planes, *sent[1:]), (planes, *received[1:])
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
