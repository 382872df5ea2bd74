"""Refreshes a slab's ghosts from its neighbours, while the device does other work."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.voxels.halo_staging import HaloStaging
from volkit.opencl.voxels.storage import Storage
from volkit.simulation.mpi.mpi_ranks import MpiRanks
from volkit.simulation.mpi.slab import Slab

_NAP_SECONDS = 5e-5  # between looks at the messages, where the device shares the host's cores


class HaloExchange:
    """For the first `count` slots, whose planes have shape `plane`."""

    def __init__(
        self, runtime: Runtime, slab: Slab, count: int, plane: tuple[int, int], dtype: np.dtype[Any]
    ) -> None:
        assert isinstance(slab.ranks, MpiRanks)
        self._ranks, self._slab = slab.ranks, slab
        self._nap = _NAP_SECONDS * runtime.capabilities.is_cpu
        self._sides = [(side, other) for side, other in enumerate(slab.neighbours) if other is not None]
        self._staging = {
            (slot, side): HaloStaging(runtime, (slab.ghosts, *plane), dtype)
            for slot in range(count)
            for side, _ in self._sides
        }

    def start(self, grids: Mapping[int, Storage], depth: int) -> None:
        """Takes the outermost own planes of `grids`, by slot, as they are at this point of the queue."""
        own = self._slab.own
        for slot, grid in grids.items():
            for side, _ in self._sides:
                first = self._slab.place(own.stop - depth if side else own.start)
                self._staging[slot, side].pack(grid, first, depth)

    def finish(self, grids: Mapping[int, Storage], depth: int) -> None:
        """Swaps them for the neighbours'. What is queued next sees those in the ghosts."""
        messages = [
            (*self._staging[slot, side].host_buffers(depth), other, 2 * slot + side)
            for slot in grids
            for side, other in self._sides
        ]
        self._ranks.swap(messages, self._nap)
        own = self._slab.own
        for slot, grid in grids.items():
            for side, _ in self._sides:
                first = self._slab.place(own.stop if side else own.start - depth)
                self._staging[slot, side].unpack(grid, first, depth)
