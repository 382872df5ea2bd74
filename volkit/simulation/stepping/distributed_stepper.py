"""Steps one rank's slab, several steps to each exchange of ghosts.

While the ghosts travel, the device computes the interior, which draws in by one radius with each step. The
rims follow. They start out as wide as the later steps need, and end on the slab's own planes.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from volkit.opencl.devices.runtime import Runtime
from volkit.simulation.attachments.hook import Hook
from volkit.simulation.mpi.halo_exchange import HaloExchange
from volkit.simulation.mpi.mpi_ranks import MpiRanks
from volkit.simulation.mpi.slab import Slab
from volkit.simulation.stepping import wavefront_tiling
from volkit.simulation.stepping.stepper import Stepper, StepperOptions
from volkit.stencils.execution.launching import Box
from volkit.stencils.graph.expression import Expression
from volkit.stencils.stencil import Trace


class DistributedStepper(Stepper):
    def __init__(
        self,
        runtime: Runtime,
        traced: Trace,
        values: Sequence[Any],
        options: StepperOptions,
        slab: Slab,
    ) -> None:
        expression = traced.expression
        assert isinstance(slab.ranks, MpiRanks)
        self._ranks, self._slab, self._reach = slab.ranks, slab, expression.reach[0]
        slab.check_halo(self._reach, "the stencil")
        if self._reach:
            options = replace(options, most_fused=slab.ghosts // self._reach)
        super().__init__(runtime, traced._replace(expression=slab.localised(expression)), values, options)
        self._halo = HaloExchange(runtime, slab, self._count, self._shape[1:], self._dtype)
        self._evolving = [slot for slot in range(self._count) if slot in expression.fields]
        across = {read.argument for read in expression.reads if read.offset[0]}
        across |= {each.argument for each in expression.sums}
        self._read_across = [slot for slot in self._evolving if slot in across]
        # Ranks on unlike devices may fuse differently, but must exchange at the same steps.
        self._cycle = max(self._ranks.share("planning its steps", self.fused))

    def _suits_one_core(self, expression: Expression) -> bool:
        return False

    def _wavefront_order(self, steps: int, grid_bytes: int, cache_size: int) -> list[tuple[int, Box]]:
        """For the interior only."""
        own, spec = self._slab.own, self.plan._spec
        shape, wraps = (len(own), *self._shape[1:]), [False, wavefront_tiling.wrapping(spec)[1]]
        sizes = grid_bytes * len(own) // self._shape[0], cache_size // self._ranks.count_on_node
        order = []
        for later, (first, end, *rows) in wavefront_tiling.order(spec, shape, wraps, steps, *sizes):
            inner = self._interior(later)
            planes = range(max(own.start + first, inner.start), min(own.start + end, inner.stop))
            order += [(later, (*box[:2], rows[0], rows[1])) for box in self._boxes(planes)]
        return order

    def _patch_boxes(self, rows: NDArray[Any]) -> list[list[Box]]:
        return [
            [
                (max(first, run.start), min(end, run.stop), y, y_end)
                for run in self._slab.places(self._needed(later, self.fused))
                for first, end, y, y_end in boxes
                if max(first, run.start) < min(end, run.stop)
            ]
            for later, boxes in enumerate(super()._patch_boxes(rows))
        ]

    def _needed(self, later: int, count: int) -> range:
        """The planes that step `later` of `count` must compute."""
        return self._slab.widened((count - 1 - later) * self._reach)

    def _interior(self, later: int) -> range:
        """Those of them that depend on no ghost."""
        return self._slab.widened(-(later + 1) * self._reach)

    def _rims(self, later: int, count: int) -> list[Box]:
        outer, inner = self._needed(later, count), self._interior(later)
        if not inner:
            return self._boxes(outer)
        return self._boxes(range(outer.start, inner.start)) + self._boxes(range(inner.stop, outer.stop))

    def _boxes(self, planes: range) -> list[Box]:
        return [(run.start, run.stop, 0, self._shape[1]) for run in self._slab.places(planes)]

    def begin(self, values: Sequence[Any]) -> None:
        super().begin(values)
        # From here on, an error could only abort the job.
        try:
            self._ranks.share("starting its steps", None)
        except BaseException:
            self.end(values)
            raise

    def advance(self, step: int, most: int, hooks: Sequence[Hook]) -> int:
        with self._ranks.or_abort():
            return self._run_cycle(step, most, hooks)

    def _run_cycle(self, step: int, most: int, hooks: Sequence[Hook]) -> int:
        demands = {each.slot: each.halo for each in sorted(hooks, key=lambda each: each.halo) if each.halo}
        count = min(self._cycle, most) if all(each.fuses for each in hooks) else 1
        depth = max([count * self._reach, *demands.values()])
        slots = sorted({*(self._evolving if count > 1 else self._read_across), *demands})
        grids = {slot: self._slots[slot] for slot in slots if depth}
        active = tuple(each for each in hooks if each.is_active(step))
        lap, fuses = self.alarms.lap(step), count == self.fused > 1

        self._halo.start(grids, depth)
        if fuses and self._pass and (not active or self._can_patch(step, active)):
            for box in self._boxes(self._interior(count - 1)):
                self._pass.enqueue(self._slots, step, lap + count - 1, box)
            self._halo.finish(grids, depth)
            for box in self._rims(count - 1, count):
                self._pass.enqueue(self._slots, step, lap + count - 1, box)
            self._finish_pass(step, active)
        elif fuses and self._can_tile(step, active):
            self._run_tiles(step, active, self._wavefront)
            self._halo.finish(grids, depth)
            rims = [(later, box) for later in range(count) for box in self._rims(later, count)]
            self._slots = self._run_tiles(step, active, rims)
        else:
            for box in self._boxes(self._interior(0)):
                self._single.enqueue(self._slots, step, lap, box)
            self._halo.finish(grids, depth)
            self._run_single(step, hooks, self._rims(0, count))
            for later in range(1, count):
                self._run_single(step + later, hooks, self._boxes(self._needed(later, count)))
        return count
