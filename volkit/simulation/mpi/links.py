"""The two ways in which bytes reach a neighbouring rank: as a message, or through a shared window."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from volkit.simulation.mpi.halo_messages import Direction
from volkit.simulation.mpi.mpi_ranks import MpiRanks
from volkit.simulation.mpi.shared_window import SharedWindow
from volkit.simulation.mpi.subdomain import Subdomain

Bytes = NDArray[np.uint8]


class Link(Protocol):
    """The connection to one neighbour. Each exchange calls these methods in order, on both ranks."""

    def outgoing(self, nbytes: int) -> Bytes:
        """Returns the memory into which the next message is to be written."""

    def post(self, sent: int, received: int) -> list[MPI.Request]:
        """Starts to trade so many bytes. The last incoming message must no longer be in use."""

    def incoming(self, nbytes: int) -> Bytes:
        """Returns the neighbour's message, once the requests are complete."""


def _opposite(direction: Direction) -> Direction:
    return tuple(-side for side in direction)


class _Neighbour:
    """The rank in one direction. It may lie in several, so a message's tag tells in which it was sent."""

    def __init__(self, cartesian: MPI.Cartcomm, direction: Direction) -> None:
        self._comm = cartesian
        self.rank = cartesian.Get_cart_rank(np.add(cartesian.coords, direction).tolist())
        self._send_tag, self._receive_tag = (
            9 * z + 3 * y + x + 13 for z, y, x in (direction, _opposite(direction))
        )

    def trade(self, outgoing: Bytes, incoming: Bytes) -> list[MPI.Request]:
        return [
            self._comm.Irecv(incoming, self.rank, self._receive_tag),
            self._comm.Isend(outgoing, self.rank, self._send_tag),
        ]


class _MessageLink:
    """Has MPI copy the bytes between two buffers."""

    def __init__(self, neighbour: _Neighbour, outgoing: Bytes, incoming: Bytes) -> None:
        self._neighbour, self._outgoing, self._incoming = neighbour, outgoing, incoming

    def outgoing(self, nbytes: int) -> Bytes:
        return self._outgoing[:nbytes]

    def post(self, sent: int, received: int) -> list[MPI.Request]:
        return self._neighbour.trade(self._outgoing[:sent], self._incoming[:received])

    def incoming(self, nbytes: int) -> Bytes:
        return self._incoming[:nbytes]


class _WindowLink:
    """Leaves the bytes in the sender's segment, and sends only an empty message to say that they are there.

    Each rank writes the two halves of its memory in turn. A neighbour that announces a message has finished
    reading the one before, so that half is free again.
    """

    def __init__(self, neighbour: _Neighbour, window: SharedWindow, own: Bytes, theirs: Bytes) -> None:
        self._neighbour, self._window = neighbour, window
        self._own, self._theirs, self._half = np.split(own, 2), np.split(theirs, 2), 0
        self._notices = np.empty(0, np.uint8), np.empty(0, np.uint8)

    def outgoing(self, nbytes: int) -> Bytes:
        self._half = 1 - self._half
        return self._own[self._half][:nbytes]

    def post(self, sent: int, received: int) -> list[MPI.Request]:
        self._window.sync()
        return self._neighbour.trade(*self._notices)

    def incoming(self, nbytes: int) -> Bytes:
        self._window.sync()
        return self._theirs[self._half][:nbytes]


def connect(
    subdomain: Subdomain, sizes: Mapping[Direction, tuple[int, int]], new_buffer: Callable[[int], Bytes]
) -> dict[Direction, Link]:
    """Returns a link for each direction of `sizes`, which has the most bytes that are sent and received.

    All ranks must call this. `new_buffer` allocates the memory of links that leave the node.
    """
    ranks = subdomain.ranks
    assert isinstance(ranks, MpiRanks)
    cartesian = ranks.cartesian(subdomain.split, [axis.wraps for axis in subdomain.axes])
    neighbours = {direction: _Neighbour(cartesian, direction) for direction in sizes}
    node, members = ranks.node()
    places, end = {}, 0
    for direction, neighbour in neighbours.items():
        if neighbour.rank in members:
            places[direction] = slice(end, end := end + 2 * sizes[direction][0])
    everyones_places = ranks.allgather("connecting to its neighbours", places)
    with ranks.abort_on_error():
        window = SharedWindow.if_there_is_room(node, end)

    def link(direction: Direction, neighbour: _Neighbour) -> Link:
        if not window or direction not in places:
            return _MessageLink(neighbour, *map(new_buffer, sizes[direction]))
        own = window.segment(node.rank)[places[direction]]
        theirs = everyones_places[neighbour.rank][_opposite(direction)]
        return _WindowLink(neighbour, window, own, window.segment(members.index(neighbour.rank))[theirs])

    return {direction: link(direction, neighbour) for direction, neighbour in neighbours.items()}
