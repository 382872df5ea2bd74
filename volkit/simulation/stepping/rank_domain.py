"""The part of the grid that one MPI rank computes.

While the halos travel, the device computes the interior, which shrinks by one radius with each pass. The rim
follows. It starts out as wide as the later passes need, and ends on the rank's own voxels. Both are made of
whole rows, so the ghosts along x are computed too, and are right for as far as later passes read them.
Those ghosts arrive first, a few planes at a time, and the interior follows them along z.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np

from volkit.boxes import Box, overlap, slices, whole
from volkit.opencl import field as fields
from volkit.opencl.voxels.storage import Storage
from volkit.simulation.mpi.gathering import assembled
from volkit.simulation.mpi.halo_exchange import HaloExchange
from volkit.simulation.mpi.subdomain import Subdomain
from volkit.simulation.stepping.domain import Depths, Domain
from volkit.stencils.execution.device_numbers import DeviceNumbers
from volkit.stencils.execution.pass_launcher import SolveCall
from volkit.stencils.graph.nodes import Offset


class RankDomain(Domain):
    """A subdomain, for steps of that `reach`. Its `exchange` is set once the steps are planned."""

    exchange: HaloExchange

    def __init__(self, subdomain: Subdomain, reach: Offset) -> None:
        self._subdomain, self._axes = subdomain, subdomain.axes[:2]
        self.own, self.processes, self.reach = subdomain.own_indices, subdomain.ranks.local_size, reach
        self.is_cut = tuple(axis.is_cut for axis in subdomain.axes)

    def await_row_ends(self) -> None:
        for _ in self.exchange.row_ends():
            pass

    def await_halo(self) -> None:
        self.exchange.finish()

    def cover(self, margin: Depths, inset: Depths) -> Iterator[Box]:
        if not self.exchange.is_under_way:
            yield from self._indices(self._widened(margin))
            return
        (planes, rows), along_z = self._narrowed(inset), self._axes[0]
        # The first planes of a whole axis that wraps read the last ones, whose rows' ends come last.
        held_back = inset[0] * (self.is_cut[2] and along_z.wraps and not along_z.is_cut)
        first = done = planes.start + min(held_back, len(planes))
        for lacking in self.exchange.row_ends():
            if ready := range(done, min(lacking - inset[0], planes.stop)):
                yield from self._indices((ready, rows))
                done = ready.stop
        yield from self._indices((range(done, planes.stop), rows))
        yield from self._indices((range(planes.start, first), rows))
        self.await_halo()
        yield from self.rim(margin, inset)

    def interior(self, box: Box, inset: Depths) -> Sequence[Box]:
        moved = tuple(axis.own[side.start : side.stop] for axis, side in zip(self._axes, box, strict=True))
        return self._indices(overlap(moved, self._narrowed(inset)))

    def rim(self, margin: Depths, inset: Depths) -> Sequence[Box]:
        outer, inner = self._widened(margin), self._narrowed(inset)
        if not all(inner):
            return self._indices(outer)
        ends_z, ends_y = (
            (range(wide.start, narrow.start), range(narrow.stop, wide.stop))
            for wide, narrow in zip(outer, inner, strict=True)
        )
        around = *product(ends_z, [outer[1]]), *product([inner[0]], ends_y)
        return [part for box in around for part in self._indices(box)]

    def clip(self, box: Box, margin: Depths) -> Sequence[Box]:
        return [part for needed in self._indices(self._widened(margin)) if all(part := overlap(box, needed))]

    def on_whole_grid(self, solve: SolveCall, solution: Storage, rhs: Storage) -> None:
        """Gathers both grids on every rank, each of which then solves for all and keeps its own part."""
        runtime, subdomain = solution.runtime, self._subdomain

        def gathered(part: Storage) -> Storage:
            fields.download(part, stored := np.empty(part.shape, part.dtype))
            own = subdomain.own, stored[slices(self.own)]
            pieces = subdomain.ranks.allgather("solving within a step", own)
            return fields.upload(
                runtime, assembled(whole(subdomain.grid_shape), part.dtype, pieces), part.dtype
            )

        grids = gathered(solution), gathered(rhs)
        try:
            solve(*grids)
        finally:
            fields.download(grids[0], solved := np.empty(grids[0].shape, solution.dtype))
            pieces = [(indices, solved[slices(box)]) for box, indices in subdomain.stored_boxes()]
            own = assembled(whole(solution.shape), solution.dtype, pieces)
            solution.fill_from(fields.upload(runtime, own, solution.dtype))

    def join_reductions(self, on_device: DeviceNumbers, round: int) -> None:
        on_device.join(round, partial(self._subdomain.ranks.allgather, "reducing within a step"))

    def _widened(self, margin: Depths) -> Box:
        return tuple(axis.widened(depth) for axis, depth in zip(self._axes, margin, strict=True))

    def _narrowed(self, inset: Depths) -> Box:
        return self._widened([-depth for depth in inset])

    def _indices(self, box: Box) -> list[Box]:
        """Returns the boxes of planes and rows in which the subdomain stores some coordinates."""
        return list(product(*(axis.index_ranges(side) for axis, side in zip(self._axes, box, strict=True))))
