"""Gives a pass's kernel its arguments: grids, constants and numbers."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels.storage import Storage
from volkit.stencils.execution.device_numbers import DeviceNumbers
from volkit.stencils.execution.launching import Launcher, uploaded_tables
from volkit.stencils.execution.planning import ProgramPlan
from volkit.stencils.program.numbers import NumberSource

KernelNumbers = Sequence[Sequence[np.generic]]  # all that the host computes, for each step of a launch
SolveCall = Callable[[Storage, Storage], None]
OnWholeGrid = Callable[[SolveCall, Storage, Storage], None]


def on_own_grids(solve: SolveCall, solution: Storage, rhs: Storage) -> None:
    """Solves on grids that this process holds whole, in any layout."""
    buffer = solution.as_buffer()
    try:
        solve(buffer, rhs.as_buffer())
    finally:
        if buffer is not solution:
            solution.fill_from(buffer)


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
            self._constants: list[object] = [
                np.array(pair, spec.real)
                if kind == "f"
                else np.array([int(each) % 2**64 if np.isfinite(each) else 0 for each in pair], np.uint64)
                for pair, kind in zip(own.constants, kinds, strict=True)
            ]
        self._constants += uploaded_tables(runtime, spec)
        self.solves, self._writes = own.solves, writes

    def arguments(self, blocks: Sequence[Block], on_device: DeviceNumbers | None) -> list[object]:
        """Returns the kernel's arguments up to those of the finite check. `blocks` are those of `slots`."""
        if on_device is None:
            return [*blocks, *self._constants]
        partials = [on_device.partials[self.round]] * bool(self.round)
        return [*blocks, *partials, *self._constants, *[on_device.block] * self._takes_device_numbers]

    def solve(
        self,
        grids: Sequence[Storage] | Mapping[int, Storage],
        from_host: Sequence[np.generic],
        on_whole_grid: OnWholeGrid = on_own_grids,
    ) -> None:
        """Runs the solves that follow the pass, on its outputs among `grids`, which are by slot."""
        for each in self.solves:
            numbers = [float(from_host[n.place] if isinstance(n, NumberSource) else n) for n in each.numbers]
            solution, rhs = (grids[self._writes[output]] for output in (each.solution, each.rhs))
            on_whole_grid(partial(each.solver.solve, numbers=numbers), solution, rhs)

    def numbers(self, from_host: KernelNumbers) -> list[np.generic]:
        """Returns the kernel's last arguments."""
        return [from_host[each.substep][each.place] for each in self._sources]
