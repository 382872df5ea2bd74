"""The halo exchange, which refreshes a subdomain's ghosts while the device does other work."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.voxels.halo_staging import HaloStaging, PackedBox, copy_stream_for, host_buffer
from volkit.opencl.voxels.storage import Storage
from volkit.simulation.mpi import halo_messages, links, status_allgather
from volkit.simulation.mpi.halo_messages import Direction, HaloField, Message
from volkit.simulation.mpi.subdomain import Subdomain

_POLL_SECONDS = 5e-5  # the longest sleep between polls, if the device shares the host's cores


class _Trade(NamedTuple):
    """What goes to one neighbour and comes from it, and by which way."""

    link: links.Link
    staging: HaloStaging
    sent: Message
    received: Message


class HaloExchange:
    """Exchanges the halos of `fields`, which are by slot, for up to `most_steps` steps of that `reach`.

    All ranks must make one together. Work that is queued between `start` and `finish` overlaps with the
    exchange. Kernels compute whole rows, so the ghosts at the ends of the own rows are there from the start.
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
        by_steps = {
            steps: {
                direction: pair
                for direction in halo_messages.directions(subdomain)
                if (pair := halo_messages.messages(subdomain, fields, direction, reach, steps))
            }
            for steps in range(1, most_steps + 1)
        }
        sizes = {
            direction: (out.nbytes, back.nbytes) for direction, (out, back) in by_steps[most_steps].items()
        }
        stream = copy_stream_for(runtime)
        self._staging = {direction: HaloStaging(runtime, stream, *each) for direction, each in sizes.items()}
        connected = links.connect(subdomain, sizes, lambda nbytes: host_buffer(runtime, nbytes))

        def trades(found: Mapping[Direction, tuple[Message, Message]], along_x: bool) -> list[_Trade]:
            return [
                _Trade(connected[direction], self._staging[direction], *pair)
                for direction, pair in found.items()
                if (direction[:2] == (0, 0)) == along_x
            ]

        self._trades = {steps: (trades(each, True), trades(each, False)) for steps, each in by_steps.items()}
        self._grids: Sequence[Storage] = ()
        self._under_way: list[_Trade] = []

    @property
    def is_under_way(self) -> bool:
        return bool(self._under_way)

    def sent_bytes(self, steps: int) -> int:
        """Returns how much this rank sends before so many steps."""
        return sum(each.sent.nbytes for trades in self._trades[steps] for each in trades)

    def start(self, grids: Sequence[Storage], steps: int) -> None:
        """Starts the exchange for so many steps from `grids`, and completes that of the rows' ends."""
        row_ends, others = self._trades[steps]
        for link, staging, sent, _ in (*row_ends, *others):
            staging.pack(_in_grids(sent, grids), link.outgoing(sent.nbytes))
        self._complete(row_ends, grids)
        self._grids, self._under_way = (grids, others) if others else ((), [])

    def finish(self) -> None:
        """Makes the work that is queued from now on see the whole halo."""
        trades, grids, self._under_way, self._grids = self._under_way, self._grids, [], ()
        self._complete(trades, grids)

    def wait(self) -> None:
        """Waits until the device reads no more from the links' memory, which MPI may then free."""
        for each in self._staging.values():
            each.wait_for_upload()

    def _complete(self, trades: Sequence[_Trade], grids: Sequence[Storage]) -> None:
        requests = []
        for link, staging, sent, received in trades:
            staging.wait_for_upload()
            staging.wait_for_download()
            requests += link.post(sent.nbytes, received.nbytes)
        status_allgather.wait(requests, self._max_sleep)
        for link, staging, _, received in trades:
            staging.unpack(_in_grids(received, grids), link.incoming(received.nbytes))


def _in_grids(message: Message, grids: Sequence[Storage]) -> list[PackedBox]:
    return [PackedBox(grids[slot], box, offset) for slot, box, offset in message.boxes]
