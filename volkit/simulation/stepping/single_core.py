"""Temporal blocking for a tiny grid on a CPU: one item takes several steps in one launch."""

import math
from collections.abc import Sequence
from dataclasses import replace

from volkit.simulation.attachments.hook import StepHook
from volkit.simulation.stepping.grids import Slots
from volkit.simulation.stepping.strategy import StepContext, Strategy
from volkit.stencils.execution.planning import ProgramPlan, plan_program
from volkit.stencils.schedules import rows

_MAX_OPERATIONS = 1 << 20  # in one step of the whole grid
_MAX_STEPS = 16


class SingleCore(Strategy):
    """Runs a step that is so short that its launch on several cores would be much of its time."""

    can_be_tuned = False

    @classmethod
    def if_suitable(cls, context: StepContext, plan: ProgramPlan) -> "SingleCore | None":
        program, capabilities = plan.program, context.runtime.capabilities
        if len(program.passes) != 1 or program.reduces or not program.is_local or program.host_numbers.vary:
            return None
        spec, voxels, dtype = program.passes[0].spec, math.prod(program.shape), program.results[0].dtype
        is_suitable = (
            not any(context.domain.is_cut)
            and context.fuse != 1
            and not (
                capabilities.checked or spec.expression.sums or (spec.word_stores and dtype.itemsize < 4)
            )
            and all(each.dtype == dtype for each in program.results)
            and voxels * spec.expression.cost <= _MAX_OPERATIONS
            and 2 * len(program.results) * voxels * dtype.itemsize <= capabilities.cache_size
        )
        swaps = is_suitable and plan.slots.buffer_swaps(program.passes[0])
        swapping = swaps and plan_program(
            context.runtime, program, plan.path, overwrites=True, buffer_swaps=swaps
        )
        return cls(context, swapping) if swapping else None

    def __init__(self, context: StepContext, plan: ProgramPlan) -> None:
        self._numbers, self.steps = context.numbers, min(context.fuse or _MAX_STEPS, _MAX_STEPS)
        (kernel,) = plan.kernels
        several = replace(kernel, schedule=rows.single_core_schedule(kernel.schedule.source, self.steps))
        reason = f"the grid is so small that one core takes {self.steps} steps a launch"
        self.single, self.launcher = (
            context.launcher(plan),
            context.launcher(replace(plan, reason=reason, kernels=(several,))),
        )

    def prepare(self, step: int, hooks: Sequence[StepHook]) -> bool:
        return not hooks

    def run(self, slots: Slots, step: int, hooks: Sequence[StepHook]) -> Slots:
        self.launcher.enqueue(0, slots, self._numbers.take(step, self.steps), step)
        for _ in range(self.steps):
            slots = self.launcher.plan.slots.rotated(slots)
        return slots
