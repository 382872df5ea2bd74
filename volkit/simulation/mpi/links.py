"""The two ways in which bytes reach a neighbouring rank: as a message, or through a shared window."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.voxels.halo_staging import host_buffer, pinned
from volkit.rounding import round_up
from volkit.simulation.mpi.halo_messages import Channel
from volkit.simulation.mpi.mpi_ranks import MpiRanks
from volkit.simulation.mpi.shared_window import PAGE, SharedWindow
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


class _Neighbour:
    """The rank at a channel's other end. Two ranks may share several channels, so each has its own tags."""

    def __init__(self, cartesian: MPI.Cartcomm, channel: Channel) -> None:
        self._comm = cartesian
        self.rank = cartesian.Get_cart_rank(np.add(cartesian.coords, channel.direction).tolist())
        self._send_tag, self._receive_tag = (
            27 * number + 9 * z + 3 * y + x + 13 for (z, y, x), number in (channel, channel.opposite)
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
    runtime: Runtime, subdomain: Subdomain, sizes: Mapping[Channel, tuple[int, int]]
) -> dict[Channel, Link]:
    """Returns a link for each channel of `sizes`, which has the most bytes that are sent and received.

    All ranks must call this.
    """
    ranks = subdomain.ranks
    assert isinstance(ranks, MpiRanks)
    cartesian = ranks.cartesian(subdomain.split, [axis.wraps for axis in subdomain.axes])
    neighbours = {channel: _Neighbour(cartesian, channel) for channel in sizes}
    node, members = ranks.node()
    places, end = {}, 0
    for channel, neighbour in neighbours.items():
        if neighbour.rank in members:
            # Memory is pinned by pages, so no two links share one.
            places[channel] = slice(end, end := end + 2 * round_up(sizes[channel][0], PAGE))
    everyones_places = ranks.allgather("connecting to its neighbours", places)
    with ranks.abort_on_error():
        window = SharedWindow.if_there_is_room(node, end)

    def link(channel: Channel, neighbour: _Neighbour) -> Link:
        if not window or channel not in places:
            return _MessageLink(neighbour, *(host_buffer(runtime, each) for each in sizes[channel]))
        own = window.segment(node.rank)[places[channel]]
        theirs = window.segment(members.index(neighbour.rank))[
            everyones_places[neighbour.rank][channel.opposite]
        ]
        for memory in (own, theirs):
            window.users.enter_context(pinned(runtime, memory))
        return _WindowLink(neighbour, window, own, theirs)

    return {channel: link(channel, neighbour) for channel, neighbour in neighbours.items()}
