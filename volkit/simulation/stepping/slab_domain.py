"""The part of the grid that one MPI rank computes.

While the halos travel, the device computes the interior, which shrinks by one radius with each pass. The rim
follows. It starts out as wide as the later passes need, and ends on the slab's own planes.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from volkit.boxes import Box, overlap
from volkit.opencl import field as fields
from volkit.opencl.voxels.storage import Storage
from volkit.simulation.mpi.halo_exchange import HaloExchange
from volkit.simulation.mpi.slab import Slab
from volkit.simulation.stepping.domain import Domain
from volkit.stencils.execution.device_numbers import DeviceNumbers
from volkit.stencils.execution.pass_launcher import SolveCall


class SlabDomain(Domain):
    """A slab whose planes have so many `rows`, and the exchange of its halo."""

    is_whole = False

    def __init__(self, slab: Slab, rows: int, reach: int, exchange: HaloExchange) -> None:
        self._slab, self._rows, self.exchange = slab, range(rows), exchange
        (self.planes,), self.processes, self.reach = slab.index_ranges(slab.own), slab.ranks.local_size, reach
        self._in_flight: tuple[Mapping[int, Storage], int] | None = None

    def send_halo(self, grids: Mapping[int, Storage], depth: int) -> None:
        """Starts to exchange so many planes of `grids`, which are by slot."""
        self.exchange.start(grids, depth)
        self._in_flight = grids, depth

    def await_halo(self) -> None:
        if self._in_flight:
            self.exchange.finish(*self._in_flight)
        self._in_flight = None

    def cover(self, margin: int, inset: int) -> Iterator[Box]:
        if not self._in_flight:
            yield from self._boxes(self._slab.widened(margin))
            return
        yield from self._boxes(self._slab.widened(-inset))
        self.await_halo()
        yield from self.rim(margin, inset)

    def interior(self, box: Box, inset: int) -> Sequence[Box]:
        first = self._slab.own.start
        (planes,) = overlap(
            (range(first + box[0].start, first + box[0].stop),), (self._slab.widened(-inset),)
        )
        return [(indices, box[1]) for indices in self._slab.index_ranges(planes)]

    def rim(self, margin: int, inset: int) -> Sequence[Box]:
        outer, inner = self._slab.widened(margin), self._slab.widened(-inset)
        if not inner:
            return self._boxes(outer)
        return self._boxes(range(outer.start, inner.start)) + self._boxes(range(inner.stop, outer.stop))

    def clip(self, box: Box, margin: int) -> Sequence[Box]:
        return [
            part for needed in self._boxes(self._slab.widened(margin)) if all(part := overlap(box, needed))
        ]

    def on_whole_grid(self, solve: SolveCall, solution: Storage, rhs: Storage) -> None:
        """Gathers both grids on every rank, each of which then solves for all and keeps its own part."""
        runtime, slab = solution.runtime, self._slab

        def whole(part: Storage) -> Storage:
            fields.download(part, stored := np.empty(part.shape, part.dtype))
            parts = slab.ranks.allgather(
                "solving within a step", stored[self.planes.start : self.planes.stop]
            )
            return fields.upload(runtime, np.concatenate(parts), part.dtype)

        grids = whole(solution), whole(rhs)
        try:
            solve(*grids)
        finally:
            fields.download(grids[0], solved := np.empty(grids[0].shape, solution.dtype))
            own = np.concatenate([solved[planes.start : planes.stop] for planes in slab.stored_ranges])
            solution.fill_from(fields.upload(runtime, own, solution.dtype))

    def join_reductions(self, on_device: DeviceNumbers, round: int) -> None:
        on_device.join(round, partial(self._slab.ranks.allgather, "reducing within a step"))

    def _boxes(self, planes: range) -> list[Box]:
        """Returns the boxes in which the slab stores `planes`."""
        return [(indices, self._rows) for indices in self._slab.index_ranges(planes)]
