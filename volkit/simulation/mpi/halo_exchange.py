"""The halo exchange, which refreshes a slab's ghost planes while the device does other work."""

from collections.abc import Mapping

import numpy as np

from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.voxels.halo_staging import HaloStaging
from volkit.opencl.voxels.storage import Storage
from volkit.simulation.mpi.mpi_ranks import MpiRanks
from volkit.simulation.mpi.slab import Slab

_POLL_SECONDS = 5e-5  # the longest sleep between polls, if the device shares the host's cores


class HaloExchange:
    """Exchanges the halos of some slots, for each of which `planes` has a plane's shape and type.

    Work that is queued between `start` and `finish` overlaps with the exchange.
    """

    def __init__(
        self, runtime: Runtime, slab: Slab, planes: Mapping[int, tuple[tuple[int, int], np.dtype]]
    ) -> None:
        assert isinstance(slab.ranks, MpiRanks)
        self._ranks, self._slab = slab.ranks, slab
        self._max_sleep = _POLL_SECONDS * runtime.capabilities.is_cpu
        self._sides = [(side, other) for side, other in enumerate(slab.neighbours) if other is not None]
        self._staging = {
            (slot, side): HaloStaging(runtime, (slab.ghosts, *plane), dtype)
            for slot, (plane, dtype) in planes.items()
            for side, _ in self._sides
        }

    def start(self, grids: Mapping[int, Storage], depth: int) -> None:
        """Queues copies to the host of the outermost `depth` own planes of `grids`, which are by slot."""
        own = self._slab.own
        for slot, grid in grids.items():
            for side, _ in self._sides:
                first = self._slab.index_of(own.stop - depth if side else own.start)
                self._staging[slot, side].pack(grid, first, depth)

    def finish(self, grids: Mapping[int, Storage], depth: int) -> None:
        """Trades those planes for the neighbours'. Work queued afterwards sees theirs in the halo."""
        messages = [
            (*self._staging[slot, side].host_buffers(depth), other, 2 * slot + side)
            for slot in grids
            for side, other in self._sides
        ]
        self._ranks.exchange(messages, self._max_sleep)
        own = self._slab.own
        for slot, grid in grids.items():
            for side, _ in self._sides:
                first = self._slab.index_of(own.stop if side else own.start - depth)
                self._staging[slot, side].unpack(grid, first, depth)
