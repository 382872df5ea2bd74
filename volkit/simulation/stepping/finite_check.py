"""Where watched kernels note the first step that wrote NaN or overflowed."""

from collections.abc import Sequence

import numpy as np

from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.memory.allocator import Block

_SILENT = 2**32 - 1


class FiniteCheck:
    """One word for each output of each kernel. Steps are noted as laps since the last look."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._watched: list[tuple[Block, Sequence[int]]] = []
        self._first_step: int | None = None

    def watch(self, slots: Sequence[int]) -> Block:
        """The alarms for a kernel that computes these fields."""
        self._watched.append((self._runtime.upload(np.full(len(slots), _SILENT, np.uint32)), slots))
        return self._watched[-1][0]

    def lap(self, step: int) -> int:
        if self._first_step is None:
            self._first_step = step
        return step - self._first_step

    def look(self) -> tuple[int, int] | None:
        """The step, counted from 0, and the field's slot. This waits, and silences the alarms."""
        first, self._first_step = self._first_step, None
        found = []
        for block, slots in self._watched if first is not None else ():
            laps = self._runtime.download(block, len(slots), np.uint32)
            if laps.min() < _SILENT:
                found.append(((first or 0) + int(laps.min()), slots[int(laps.argmin())]))
                self._runtime.transfers.upload(
                    block, np.full((1, 1, len(slots)), _SILENT), laps.dtype, len(slots)
                )
        return min(found, default=None)
