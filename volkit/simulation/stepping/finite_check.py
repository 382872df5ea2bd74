"""The finite check: finds the first step that wrote NaN or overflowed, from what the kernels note."""

import numpy as np

from volkit.boxes import Box
from volkit.opencl.devices.runtime import Runtime
from volkit.stencils.program.program import Program

_NO_BAD_STEP = 2**32 - 1


class FiniteCheck:
    """Keeps one word on the device for each of `count` outputs, which holds its first bad step.

    Only the box `own` is checked. Kernels number the steps from the last check on, so that 32 bits suffice.
    """

    def __init__(self, runtime: Runtime, count: int, own: Box) -> None:
        self._runtime, self._clean = runtime, np.full((1, 1, count), _NO_BAD_STEP, np.uint32)
        self._block = runtime.upload(self._clean)
        self._own = own
        self._first_step: int | None = None

    def arguments(self, program: Program) -> list[object]:
        """Returns what a program's kernels take for the check. The last is the step's number."""
        ends = [end for side in program.turned(self._own) for end in (side.start, side.stop)]
        return [self._block, np.array([*ends, 0, 0], np.int32), np.uint32(0)]

    def begin(self, step: int) -> None:
        """Notes the step from which a run starts."""
        if self._first_step is None:
            self._first_step = step

    def step_number(self, step: int) -> int:
        """Returns the number by which kernels know a step."""
        return step - (self._first_step or 0)

    def first_failure(self) -> tuple[int, int] | None:
        """Returns the first bad step, counted from 0, and its field's position; or None if all were finite.

        This waits for the device, and resets the check.
        """
        first, self._first_step = self._first_step, None
        if first is None:
            return None
        step_numbers = self._runtime.download(self._block, self._clean.size, np.uint32)
        if step_numbers.min() == _NO_BAD_STEP:
            return None
        failure = first + int(step_numbers.min()), int(step_numbers.argmin())
        self._runtime.transfers.upload(self._block, self._clean, self._clean.dtype, (1, self._clean.size))
        return failure
