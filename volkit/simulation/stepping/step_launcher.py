"""Queues a planned kernel for a step. Its launches are bound once for each arrangement of the grids."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from volkit.boxes import Box
from volkit.checks import Shape
from volkit.opencl.devices.runtime import BoundLaunch, Runtime
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels.storage import Storage
from volkit.stencils.execution.launching import Launcher
from volkit.stencils.execution.planning import KernelPlan
from volkit.stencils.graph.boundaries import Faces
from volkit.stencils.graph.expression import STEP


class StepLauncher:
    """Launches a kernel that reads the evolving fields from the first slots, and writes the slots `targets`.

    `first_bad_steps` is the buffer of the finite check, if that is on.
    """

    def __init__(
        self,
        runtime: Runtime,
        plan: KernelPlan,
        shape: Shape,
        constants: Mapping[int, Faces[float]],
        targets: Sequence[int],
        first_bad_steps: Block | None,
    ) -> None:
        self._spec, self._constants, self._first_bad_steps = plan.spec, constants, first_bad_steps
        self._targets = [
            slot for number, slot in enumerate(targets) if number not in dict(plan.spec.in_place)
        ]
        self._runtime, self._shape = runtime, shape
        self._launcher = Launcher(runtime, plan, shape)
        self._launchers = {plan.tuning: self._launcher}
        self._counts_steps = STEP in self._spec.expression.numbers
        self._first_number = len(self._targets) + sum(
            1 + len(each.constant_axes) for each in self._spec.inputs.values()
        )
        self._fixed: Mapping[int, Storage] = {}
        self._numbers: list[float] = []
        self._bound: dict[tuple[object, ...], list[BoundLaunch]] = {}

    def use(self, plan: KernelPlan) -> None:
        """Changes to another tuning of the same plan. The previous one stays ready, to be timed in turns."""
        if plan.tuning not in self._launchers:
            self._launchers = {key: each for key, each in self._launchers.items() if each is self._launcher}
            self._launchers[plan.tuning] = Launcher(self._runtime, plan, self._shape)
            self._bound = {key: each for key, each in self._bound.items() if key[0] is self._launcher}
        self._launcher = self._launchers[plan.tuning]

    def reset_grids(self, fixed: Mapping[int, Storage]) -> None:
        """Drops all bound launches. `fixed` holds the fields that do not evolve, by position."""
        self._fixed, self._bound = fixed, {}

    def set_numbers(self, values: Sequence[Any]) -> None:
        """Takes the numbers among the stencil's arguments, and updates the bound launches if they changed."""
        given = [0 if position == STEP else values[position] for position in self._spec.expression.numbers]
        if given != self._numbers:
            self._numbers, reals = given, self._reals(given)
            for launches in self._bound.values():
                for launch in launches:
                    for position, number in enumerate(reals, self._first_number):
                        launch.change(position, number)

    def enqueue(self, slots: Sequence[Storage], step: int, step_number: int, box: Box | None = None) -> None:
        """Queues the kernel on `box`, or on the whole grid. `step_number` is for the finite check."""
        key = self._launcher, box, *[slot.block for slot in slots]
        if (launches := self._bound.get(key)) is None:
            launches = self._bound[key] = self._launcher.bind(self._arguments(slots), box)
        for launch in launches:
            if self._counts_steps:
                launch.change(self._first_number, self._spec.real.type(step))
            if self._first_bad_steps:
                launch.change(self._first_number + len(self._numbers) + 1, np.uint32(step_number))
            launch.enqueue()

    def _reals(self, numbers: list[float]) -> list[np.generic]:
        with np.errstate(over="ignore"):
            return list(map(self._spec.real.type, numbers))

    def _arguments(self, slots: Sequence[Storage]) -> list[object]:
        arguments: list[object] = []
        for position, operand in self._spec.fields:
            arguments.append((self._fixed.get(position) or slots[position]).block)
            arguments += [
                np.array(self._constants[position][axis], self._spec.real) for axis in operand.constant_axes
            ]
        arguments += [slots[slot].block for slot in self._targets]
        return [
            *arguments,
            *self._reals(self._numbers),
            *([self._first_bad_steps, np.uint32(0)] if self._first_bad_steps else []),
        ]
