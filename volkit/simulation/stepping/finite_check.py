"""The finite check: finds the first step that wrote NaN or overflowed, from what the kernels note."""

from collections.abc import Sequence

import numpy as np

from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.memory.allocator import Block

_NO_BAD_STEP = 2**32 - 1


class FiniteCheck:
    """Keeps one word on the device for each output of each kernel, which holds its first bad step.

    Kernels number the steps from the last check on, so that 32 bits are enough.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._buffers: list[tuple[Block, Sequence[int]]] = []
        self._first_step: int | None = None

    def new_buffer(self, slots: Sequence[int]) -> Block:
        """Returns the words for a kernel that computes the fields in `slots`."""
        self._buffers.append((self._runtime.upload(np.full(len(slots), _NO_BAD_STEP, np.uint32)), slots))
        return self._buffers[-1][0]

    def step_number(self, step: int) -> int:
        """Returns the number by which kernels know a step."""
        if self._first_step is None:
            self._first_step = step
        return step - self._first_step

    def first_failure(self) -> tuple[int, int] | None:
        """Returns the first bad step, counted from 0, and its field's slot; or None if all were finite.

        This waits for the device, and resets the check.
        """
        first, self._first_step = self._first_step, None
        found = []
        for block, slots in self._buffers if first is not None else ():
            step_numbers = self._runtime.download(block, len(slots), np.uint32)
            if step_numbers.min() < _NO_BAD_STEP:
                found.append(((first or 0) + int(step_numbers.min()), slots[int(step_numbers.argmin())]))
                self._runtime.transfers.upload(
                    block, np.full((1, 1, len(slots)), _NO_BAD_STEP), step_numbers.dtype, len(slots)
                )
        return min(found, default=None)
