"""The numbers of a simulation's steps: those that its kernels take, and those that evolve."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from volkit.checks import Shape
from volkit.errors import ConvergenceError, InputIndexError, VolkitError
from volkit.opencl.devices.runtime import Runtime
from volkit.stencils.execution.device_numbers import DeviceNumbers
from volkit.stencils.execution.pass_launcher import KernelNumbers
from volkit.stencils.graph.nodes import STEP
from volkit.stencils.program.program import Program


class StepNumbers:
    """Computes the numbers on the host, and keeps those that depend on a reduction `on_device`.

    `shape` is that of the whole grid.
    """

    def __init__(self, runtime: Runtime, program: Program, shape: Shape) -> None:
        self._host, self._vary, self._last = program.host_numbers, program.host_numbers.vary, (*shape, 0)
        self.on_device = DeviceNumbers(runtime, program) if program.reduces else None
        self.kept_on_device = list(program.device_results)  # the positions of evolving numbers
        self._arguments: list[Any] = []
        self.evolve = self._host.evolve  # whether any of the host's numbers does
        self._constant: list[np.generic] = []
        # This is what the host last knew of the device's evolving numbers, and None once steps have changed
        # them.
        self._known: dict[int, float] | None = {}
        self._first_failure: tuple[int, int] | None = None
        self.failed_solve: ConvergenceError | None = None
        self.can_fail = bool(program.checks) or any(each.solves for each in program.passes)

    def take_arguments(self, values: Sequence[object], captured: Sequence[float]) -> None:
        """Takes the arguments, after any has changed."""
        self._arguments = [*values, *captured, *self._last]
        if not self._vary:
            self._constant = self._host.kernel_arguments(self._arguments)

    def begin(self) -> None:
        """Gives the device its evolving numbers, if the host has changed them."""
        if self.on_device and self.kept_on_device and self._known is not None:
            if (wanted := {at: self._arguments[at] for at in self.kept_on_device}) != self._known:
                self.on_device.write(wanted)
            self._known = None

    def take(self, step: int, count: int) -> KernelNumbers:
        """Returns the kernels' numbers for some steps, and moves the evolving ones on past those.

        While they do not change, each step has the same list.
        """
        host, arguments = self._host, self._arguments
        if not (self._vary or host.evolve):
            return [self._constant] * count
        by_step = []
        for arguments[STEP] in range(step, step + count):
            by_step.append(host.kernel_arguments(arguments) if self._vary else self._constant)
            for position, value in host.result_values(arguments).items() if host.evolve else ():
                arguments[position] = value
                if not (math.isfinite(value) or self._first_failure):
                    self._first_failure = arguments[STEP], position
        return by_step

    def first_failure(self) -> tuple[int, int] | None:
        """Returns and forgets the first step that left a host's number not finite, with its position."""
        failure, self._first_failure = self._first_failure, None
        return failure

    def take_error(self, last_step: int) -> VolkitError | None:
        """Returns and forgets the error of a range check or of a solve. It may wait for the device."""
        failed, self.failed_solve = self.failed_solve, None
        fault = self.on_device and self.on_device.fault()
        return InputIndexError(f"By step {last_step}: {fault}") if fault else failed

    def not_finite_on_device(self) -> list[int]:
        """Returns the positions of the device's evolving numbers that are not finite now. It may wait."""
        known = self._known
        if known is None and self.on_device:
            known = self.on_device.read()
        return [position for position, value in (known or {}).items() if not math.isfinite(value)]

    def evolved(self) -> dict[int, float]:
        """Returns the evolving numbers that the host computes, by position."""
        return {position: self._arguments[position] for position in self._host.results}

    def fetch(self) -> dict[int, float]:
        """Returns the device's evolving numbers if they have changed, for which it waits."""
        if self._known is not None or not self.on_device:
            return {}
        self._known = self.on_device.read()
        for position, value in self._known.items():
            self._arguments[position] = value
        return self._known
