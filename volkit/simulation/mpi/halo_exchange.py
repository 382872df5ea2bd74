"""The halo exchange, which refreshes a subdomain's ghosts while the device does other work."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.voxels.halo_staging import HaloStaging, PackedBox, copy_streams
from volkit.opencl.voxels.storage import Storage
from volkit.simulation.mpi import halo_messages, links, status_allgather
from volkit.simulation.mpi.halo_messages import Channel, HaloField, Message
from volkit.simulation.mpi.subdomain import Subdomain

_POLL_SECONDS = 5e-5  # the longest sleep between polls, if the device shares the host's cores


class _Trade(NamedTuple):
    """What goes through one channel and comes from it, and by which way."""

    channel: Channel
    link: links.Link
    staging: HaloStaging
    sent: Message
    received: Message


class HaloExchange:
    """Exchanges the halos of `fields`, which are by slot, for up to `most_steps` steps of that `reach`.

    All ranks must make one together. Work that is queued between `start` and `finish` overlaps with the
    exchange. Kernels compute whole rows, so such work must keep to the planes that `row_ends` has given.
    """

    def __init__(
        self,
        runtime: Runtime,
        subdomain: Subdomain,
        fields: Mapping[int, HaloField],
        reach: Sequence[int],
        most_steps: int,
    ) -> None:
        self._max_sleep = _POLL_SECONDS * runtime.capabilities.is_cpu
        self._planes = halo_messages.row_end_planes(subdomain)
        by_steps = {
            steps: {
                channel: pair
                for channel in halo_messages.channels(subdomain)
                if (pair := halo_messages.messages(subdomain, fields, channel, reach, steps))
            }
            for steps in range(1, most_steps + 1)
        }
        sizes = {channel: (out.nbytes, back.nbytes) for channel, (out, back) in by_steps[most_steps].items()}
        streams = copy_streams(runtime)
        self._staging = {channel: HaloStaging(runtime, streams, *each) for channel, each in sizes.items()}
        connected = links.connect(runtime, subdomain, sizes)
        self._trades = {
            steps: [_Trade(each, connected[each], self._staging[each], *pair) for each, pair in found.items()]
            for steps, found in by_steps.items()
        }
        self._grids: Sequence[Storage] = ()
        self._under_way: list[_Trade] = []

    @property
    def is_under_way(self) -> bool:
        return bool(self._under_way)

    def sent_bytes(self, steps: int) -> int:
        """Returns how much this rank sends before so many steps."""
        return sum(each.sent.nbytes for each in self._trades[steps])

    def start(self, grids: Sequence[Storage], steps: int) -> None:
        """Starts the exchange for so many steps from `grids`, which are by slot."""
        self._grids, self._under_way = grids, self._trades[steps]
        for _, link, staging, sent, _ in self._under_way:
            staging.pack(_in_grids(sent, grids), link.outgoing(sent.nbytes))

    def row_ends(self) -> Iterator[int]:
        """Awaits the ghosts at the ends of the own rows, a part at a time.

        After each part but the last, it yields the first plane that still lacks them.
        """
        for number, planes in enumerate(self._planes):
            part = [
                each
                for each in self._under_way
                if each.channel.has_row_ends and each.channel.number == number
            ]
            self._complete(part)
            if part and planes != self._planes[-1]:
                yield planes.stop

    def finish(self) -> None:
        """Makes the work that is queued from now on see the whole halo."""
        self._complete(self._under_way)
        self._grids = ()

    def wait(self) -> None:
        """Waits until the device reads no more from the links' memory, which MPI may then free."""
        for each in self._staging.values():
            each.wait()

    def _complete(self, trades: Sequence[_Trade]) -> None:
        if not trades:
            return
        requests = []
        for _, link, staging, sent, received in trades:
            staging.wait()
            requests += link.post(sent.nbytes, received.nbytes)
        status_allgather.wait(requests, self._max_sleep)
        for _, link, staging, _, received in trades:
            staging.unpack(_in_grids(received, self._grids), link.incoming(received.nbytes))
        done = {each.channel for each in trades}
        self._under_way = [each for each in self._under_way if each.channel not in done]


def _in_grids(message: Message, grids: Sequence[Storage]) -> list[PackedBox]:
    return [PackedBox(grids[slot], box, offset) for slot, box, offset in message.boxes]
