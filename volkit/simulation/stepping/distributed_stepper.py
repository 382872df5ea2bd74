"""Steps one rank's slab under MPI, with several steps to each halo exchange.

While the halos travel, the device computes the interior, which shrinks by one radius with each step. The
boundary regions follow. They start out as wide as the later steps need, and end on the slab's own planes.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from volkit.boxes import Box, overlap
from volkit.opencl.devices.runtime import Runtime
from volkit.simulation.attachments.hook import StepHook
from volkit.simulation.mpi.halo_exchange import HaloExchange
from volkit.simulation.mpi.mpi_ranks import MpiRanks
from volkit.simulation.mpi.slab import Slab
from volkit.simulation.stepping import wavefront_tiling
from volkit.simulation.stepping.stepper import Stepper, StepperOptions
from volkit.stencils.graph.expression import Expression
from volkit.stencils.tracing.traced_function import Trace


class DistributedStepper(Stepper):
    """A stepper that runs the ordinary kernels on boxes of a slab, and overlaps them with the exchange."""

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
            options = replace(options, max_fused=slab.ghosts // self._reach)
        super().__init__(runtime, traced._replace(expression=slab.with_global_z(expression)), values, options)
        self.halo_exchange = HaloExchange(runtime, slab, self._evolving_count, self._shape[1:], self._dtype)
        self._evolving = [slot for slot in range(self._evolving_count) if slot in expression.fields]
        across = {read.argument for read in expression.reads if read.offset[0]}
        across |= {each.argument for each in expression.sums}
        self._read_across = [slot for slot in self._evolving if slot in across]
        # Ranks on different devices may block their steps differently, but must exchange at the same steps.
        self._steps_per_exchange = max(self._ranks.allgather("planning its steps", self.fused))

    def _suits_single_core(self, expression: Expression) -> bool:
        return False

    def _wavefront_order(self, steps: int, grid_bytes: int, cache_size: int) -> list[tuple[int, Box]]:
        """Returns the launch order for the slab's interior only."""
        own, spec = self._slab.own, self.plan.spec
        shape, wraps = (len(own), *self._shape[1:]), [False, wavefront_tiling.wrapping_axes(spec)[1]]
        sizes = grid_bytes * len(own) // self._shape[0], cache_size // self._ranks.local_size
        order: list[tuple[int, Box]] = []
        for substep, (z, y) in wavefront_tiling.launch_order(spec, shape, wraps, steps, *sizes):
            in_grid = range(own.start + z.start, own.start + z.stop)
            (planes,) = overlap((in_grid,), (self._interior(substep),))
            order += [(substep, (indices, y)) for indices in self._slab.index_ranges(planes)]
        return order

    def _fixup_boxes(self, rows: np.ndarray) -> list[list[Box]]:
        """Returns the source fix-up's boxes, cut to the planes that each step must compute."""
        return [
            [
                part
                for needed in self._boxes(self._needed(substep, self.fused))
                for box in boxes
                if all(part := overlap(box, needed))
            ]
            for substep, boxes in enumerate(super()._fixup_boxes(rows))
        ]

    def _needed(self, substep: int, count: int) -> range:
        """Returns the planes that step `substep` of `count` after a halo exchange must compute."""
        return self._slab.widened((count - 1 - substep) * self._reach)

    def _interior(self, substep: int) -> range:
        """Returns the planes that depend on no ghost plane in step `substep`."""
        return self._slab.widened(-(substep + 1) * self._reach)

    def _boundary_boxes(self, substep: int, count: int) -> list[Box]:
        """Returns the boxes that a step must compute outside the interior."""
        outer, inner = self._needed(substep, count), self._interior(substep)
        if not inner:
            return self._boxes(outer)
        return self._boxes(range(outer.start, inner.start)) + self._boxes(range(inner.stop, outer.stop))

    def _boxes(self, planes: range) -> list[Box]:
        """Returns the boxes in which the slab stores `planes`."""
        return [(indices, range(self._shape[1])) for indices in self._slab.index_ranges(planes)]

    def begin(self, values: Sequence[Any]) -> None:
        super().begin(values)
        # This is the last chance to hear of another rank's error. One during the steps aborts the job.
        try:
            self._ranks.allgather("starting its steps", None)
        except BaseException:
            self.end(values)
            raise

    def advance(self, step: int, most: int, hooks: Sequence[StepHook]) -> int:
        with self._ranks.abort_on_error():
            return self._run_cycle(step, most, hooks)

    def _run_cycle(self, step: int, most: int, hooks: Sequence[StepHook]) -> int:
        """Queues one halo exchange and the steps that it allows, and returns their number."""
        hook_halos = {each.slot: each.halo for each in sorted(hooks, key=lambda each: each.halo) if each.halo}
        count = (
            min(self._steps_per_exchange, most)
            if all(each.allows_several_steps_per_exchange for each in hooks)
            else 1
        )
        depth = max([count * self._reach, *hook_halos.values()])
        slots = sorted({*(self._evolving if count > 1 else self._read_across), *hook_halos})
        grids = {slot: self._slots[slot] for slot in slots if depth}
        active = tuple(each for each in hooks if each.is_active(step))
        step_number, is_blocked = self.finite_check.step_number(step), count == self.fused > 1

        self.halo_exchange.start(grids, depth)
        if is_blocked and self._blocked and (not active or self._prepare_fixup(step, active)):
            for box in self._boxes(self._interior(count - 1)):
                self._blocked.enqueue(self._slots, step, step_number + count - 1, box)
            self.halo_exchange.finish(grids, depth)
            for box in self._boundary_boxes(count - 1, count):
                self._blocked.enqueue(self._slots, step, step_number + count - 1, box)
            self._finish_blocked(step, active)
        elif is_blocked and self._prepare_tiles(step, active):
            self._run_tiles(step, active, self._wavefront)
            self.halo_exchange.finish(grids, depth)
            boundary = [
                (substep, box) for substep in range(count) for box in self._boundary_boxes(substep, count)
            ]
            self._slots = self._run_tiles(step, active, boundary)
        else:
            for box in self._boxes(self._interior(0)):
                self._single.enqueue(self._slots, step, step_number, box)
            self.halo_exchange.finish(grids, depth)
            self._run_single(step, hooks, self._boundary_boxes(0, count))
            for substep in range(1, count):
                self._run_single(step + substep, hooks, self._boxes(self._needed(substep, count)))
        return count
