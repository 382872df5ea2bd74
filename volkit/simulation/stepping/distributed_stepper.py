"""Steps one rank's slab under MPI, with several steps to each halo exchange."""

from collections.abc import Sequence
from typing import Any

from volkit.opencl.devices.runtime import Runtime
from volkit.simulation.attachments.hook import StepHook
from volkit.simulation.mpi.halo_exchange import HaloExchange
from volkit.simulation.mpi.mpi_ranks import MpiRanks
from volkit.simulation.mpi.slab import Slab
from volkit.simulation.stepping.slab_domain import SlabDomain
from volkit.simulation.stepping.stepper import Stepper, StepperOptions, max_fused
from volkit.stencils.execution.planning import ProgramPlan
from volkit.stencils.graph.specification import stored_shape


class DistributedStepper(Stepper):
    """A stepper that runs the ordinary strategies on boxes of a slab, and overlaps them with the exchange."""

    def __init__(self, runtime: Runtime, plan: ProgramPlan, options: StepperOptions, slab: Slab) -> None:
        assert isinstance(slab.ranks, MpiRanks)
        self._ranks, program = slab.ranks, plan.program
        dtypes = {each.position: each.dtype for each in program.results}
        reductions = [each.spec.reductions for each in program.passes if each.spec.reductions]
        self._ranks.check_equal("the step's types or reductions", (dtypes, reductions))
        # Ranks on different devices may cut and block their steps differently, but must exchange alike.
        across = {slot for slot, halo in program.halos.items() if halo[0]}
        everyone = self._ranks.allgather("planning its halo", (program.halo, across))
        reach = max(halo for halo, _ in everyone)
        slab.check_halo(reach, "the stencil")
        self._evolving = sorted(dtypes)
        self._read_across = [slot for slot in self._evolving if any(slot in each for _, each in everyone)]
        shape = program.problem.shape
        planes = {each.position: (stored_shape(shape, each.gaps)[1:], each.dtype) for each in program.results}
        self.domain = SlabDomain(slab, shape[1], reach, HaloExchange(runtime, slab, planes))
        super().__init__(
            runtime, plan, options, self.domain, slab.ghosts // reach if reach else max_fused(runtime, None)
        )
        self._steps_per_exchange = max(self._ranks.allgather("planning its steps", self.fused))

    def begin(self, values: Sequence[Any], step: int) -> None:
        super().begin(values, step)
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
        reach, count = self.domain.reach, min(self._steps_per_exchange, most)
        depth, slots = count * reach, self._evolving if count > 1 else self._read_across
        self.domain.send_halo({slot: self._slots[slot] for slot in slots if depth}, depth)
        active = [each for each in hooks if each.is_active(step)]
        if count == self.fused and self._strategy.prepare(step, active):
            self._slots = self._strategy.run(self._slots, step, active)
            return count
        for substep in range(count):
            active = [each for each in hooks if each.is_active(step + substep)]
            self._slots = self._single.run(self._slots, step + substep, active, (count - 1 - substep) * reach)
        return count
