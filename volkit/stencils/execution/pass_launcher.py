"""Gives a pass's kernel its arguments: grids, constants and numbers."""

from collections.abc import Sequence

import numpy as np

from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.memory.allocator import Block
from volkit.stencils.execution.device_numbers import DeviceNumbers
from volkit.stencils.execution.launching import Launcher
from volkit.stencils.execution.planning import ProgramPlan

KernelNumbers = Sequence[Sequence[np.generic]]  # all that the host computes, for each step of a launch


class PassLauncher(Launcher):
    """The launcher of the pass of a plan that has this `number`.

    `slots` are those of the grids that its kernel takes. If it reduces, `round` counts its turn from 1.
    """

    def __init__(self, runtime: Runtime, plan: ProgramPlan, number: int) -> None:
        super().__init__(runtime, plan.kernels[number])
        own, (reads, writes) = plan.program.passes[number], plan.slots.passes[number]
        spec, self._sources = own.spec, own.numbers
        self.slots = [*reads, *(slot for slot in writes if slot not in reads)]
        self.round = sum(bool(each.spec.reductions) for each in plan.program.passes[: number + 1]) * bool(
            spec.reductions
        )
        self._takes_device_numbers = any(each.slot is not None for each in spec.numbers)
        kinds = [each.kind for each in spec.values.values() for _ in each.constant_axes]
        with np.errstate(over="ignore"):
            self._constants = [
                np.array(pair, spec.real)
                if kind == "f"
                else np.array([int(each) % 2**64 if np.isfinite(each) else 0 for each in pair], np.uint64)
                for pair, kind in zip(own.constants, kinds, strict=True)
            ]

    def arguments(self, blocks: Sequence[Block], on_device: DeviceNumbers | None) -> list[object]:
        """Returns the kernel's arguments up to those of the finite check. `blocks` are those of `slots`."""
        if on_device is None:
            return [*blocks, *self._constants]
        partials = [on_device.partials[self.round]] * bool(self.round)
        return [*blocks, *partials, *self._constants, *[on_device.block] * self._takes_device_numbers]

    def numbers(self, from_host: KernelNumbers) -> list[np.generic]:
        """Returns the kernel's last arguments."""
        return [from_host[each.substep][each.place] for each in self._sources]
