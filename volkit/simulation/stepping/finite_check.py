"""The finite check: finds the first step that wrote NaN or overflowed, from what the kernels note."""

import numpy as np

from volkit.opencl.devices.runtime import Runtime

_NO_BAD_STEP = 2**32 - 1


class FiniteCheck:
    """Keeps one word on the device for each of `count` outputs, which holds its first bad step.

    Only the kernels' `planes` are checked. They number the steps from the last check on, so that 32 bits are
    enough.
    """

    def __init__(self, runtime: Runtime, count: int, planes: range) -> None:
        self._runtime, self._clean = runtime, np.full((1, 1, count), _NO_BAD_STEP, np.uint32)
        self._block = runtime.upload(self._clean)
        self.arguments = [self._block, np.array([planes.start, planes.stop], np.int32), np.uint32(0)]
        self._first_step: int | None = None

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
        self._runtime.transfers.upload(self._block, self._clean, self._clean.dtype, self._clean.size)
        return failure
