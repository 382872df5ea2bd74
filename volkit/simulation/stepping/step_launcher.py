"""Queues a plan's passes for a step. Their launches are bound once for each arrangement of the grids."""

from dataclasses import dataclass

import numpy as np

from volkit.boxes import Box
from volkit.opencl.devices.runtime import BoundLaunch, Runtime
from volkit.simulation.stepping.finite_check import FiniteCheck
from volkit.simulation.stepping.grids import Slots
from volkit.stencils.execution.device_numbers import DeviceNumbers
from volkit.stencils.execution.pass_launcher import KernelNumbers, PassLauncher
from volkit.stencils.execution.planning import ProgramPlan
from volkit.stencils.schedules.schedule import Tuning

_MAX_BOUND = 20_000


@dataclass(slots=True)
class _BoundPass:
    """The launches of one pass on one box and one set of grids."""

    launches: list[BoundLaunch]
    numbers: object  # the list from which their numbers were last taken
    first_number: int  # its position among the kernel's arguments
    is_checked: bool


class StepLauncher:
    """Launches the passes of `plan`."""

    def __init__(
        self, runtime: Runtime, plan: ProgramPlan, on_device: DeviceNumbers | None, finite_check: FiniteCheck
    ) -> None:
        self._runtime, self._on_device, self._finite_check = runtime, on_device, finite_check
        self._ready: dict[tuple[int, Tuning], PassLauncher] = {}
        self._bound: dict[tuple[object, ...], _BoundPass] = {}
        self.passes: list[PassLauncher] = []
        self.use(plan)

    def use(self, plan: ProgramPlan) -> None:
        """Changes to other tunings of the same plan. The previous ones stay ready, to be timed in turns."""
        keys = [(number, each.tuning) for number, each in enumerate(plan.kernels)]
        if new := [key for key in keys if key not in self._ready]:
            self._ready = {
                key: each for key, each in self._ready.items() if each in self.passes or key in keys
            }
            self._bound = {key: each for key, each in self._bound.items() if key[0] in self.passes}
            self._ready |= {key: PassLauncher(self._runtime, plan, key[0]) for key in new}
        self.plan, self.passes = plan, [self._ready[key] for key in keys]

    def forget_grids(self) -> None:
        """Drops all bound launches, which would keep grids alive that are no longer used."""
        self._bound = {}

    def enqueue(
        self, number: int, slots: Slots, numbers: KernelNumbers, step: int, box: Box | None = None
    ) -> None:
        """Queues a pass on `box`, or on the whole grid. `step` is the one that the finite check reports."""
        launcher = self.passes[number]
        key = launcher, box, *[slots[slot].block for slot in launcher.slots]
        if (bound := self._bound.get(key)) is None:
            if len(self._bound) >= _MAX_BOUND:
                self.forget_grids()
            bound = self._bound[key] = self._bind(number, slots, numbers, box)
        if bound.numbers is not numbers[0]:
            bound.numbers = numbers[0]
            for position, value in enumerate(launcher.numbers(numbers), bound.first_number):
                for launch in bound.launches:
                    launch.change(position, value)
        for launch in bound.launches:
            if bound.is_checked:
                launch.change(bound.first_number - 1, np.uint32(self._finite_check.step_number(step)))
            launch.enqueue()

    def enqueue_script(self, slots: Slots, numbers: KernelNumbers, step: int) -> Slots:
        """Queues a scripted kernel, which takes a step for each of `numbers`. Returns the slots after it."""
        self.enqueue(0, slots, numbers, step)
        for _ in numbers:
            slots = self.plan.slots.rotated(slots)
        return slots

    def _bind(self, number: int, slots: Slots, numbers: KernelNumbers, box: Box | None) -> _BoundPass:
        launcher, program = self.passes[number], self.plan.program
        arguments = launcher.arguments([slots[slot].block for slot in launcher.slots], self._on_device)
        if is_checked := program.passes[number].spec.checks_finite:
            arguments += self._finite_check.arguments(program)
        launches = launcher.bind([*arguments, *launcher.numbers(numbers)], box and program.turned(box))
        return _BoundPass(launches, numbers[0], len(arguments), is_checked)
