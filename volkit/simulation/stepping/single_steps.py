"""The plain way to take a step: one pass after another, and then the hooks."""

from collections.abc import Sequence

from volkit.errors import ConvergenceError
from volkit.simulation.attachments.hook import StepHook
from volkit.simulation.stepping.grids import Slots
from volkit.simulation.stepping.step_launcher import StepLauncher
from volkit.simulation.stepping.strategy import StepContext, Strategy


class SingleSteps(Strategy):
    """Takes one step at a time. It suits every program and every hook."""

    steps = 1

    def __init__(self, context: StepContext, launcher: StepLauncher) -> None:
        self.launcher = self.single = launcher
        self._numbers, self._domain, program = context.numbers, context.domain, launcher.plan.program
        self._passes = [
            (number, program.turned(each.halo), program.turned(each.inset), launcher.passes[number].round)
            for number, each in enumerate(program.passes)
        ]

    def prepare(self, step: int, hooks: Sequence[StepHook]) -> bool:
        return True

    def run(self, slots: Slots, step: int, hooks: Sequence[StepHook], later: int = 0) -> Slots:
        """Queues a step. Its results must be right as far into the halo as so many `later` steps read."""
        launcher, domain, on_device = self.launcher, self._domain, self._numbers.on_device
        numbers = self._numbers.take(step, 1)
        if on_device:
            on_device.compute(0, numbers[0])
        for number, halo, inset, round in self._passes:
            for box in domain.cover(domain.margin(later, halo), inset):
                launcher.enqueue(number, slots, numbers, step, box)
            if launcher.passes[number].solves:
                try:
                    launcher.passes[number].solve(slots, numbers[0], domain.on_whole_grid)
                except ConvergenceError as error:
                    # Passes work in place, so only a whole step leaves fields that belong together.
                    self._numbers.failed_solve = ConvergenceError(
                        f"In step {step + 1}: {error} The step was finished with what the solve had reached."
                    )
            if round and on_device:
                domain.join_reductions(on_device, round)
                on_device.compute(round, numbers[0])
        domain.await_halo()
        slots = launcher.plan.slots.rotated(slots)
        for hook in hooks:
            hook.prepare(step, 1)
            hook.apply(slots, step)
        return slots
