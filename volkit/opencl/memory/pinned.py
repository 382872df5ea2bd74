"""Host memory that a driver can copy to and from directly, ten times faster than ordinary memory."""

from collections import deque
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from volkit.opencl.drivers.driver import cl, enqueue

_MAX_LOANS = 4
_MAX_LOAN_BYTES = 128 << 20


def pinned_bytes(queue: Any, count: int) -> NDArray[np.uint8]:
    buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR, count)
    access = cl.map_flags.READ | cl.map_flags.WRITE
    memory, event = enqueue(
        cl.enqueue_map_buffer, queue, buffer, access, 0, count, np.uint8, is_blocking=False
    )
    event.wait()
    return cast(NDArray[np.uint8], memory)


class _Loan:
    """The base of a lent array, and so of all its views. The memory goes back when the last of them does."""

    def __init__(self, memory: NDArray[np.uint8], count: int, shelf: deque[Any]) -> None:
        self.__array_interface__ = memory[:count].__array_interface__
        self._memory, self._shelf = memory, shelf

    def __del__(self) -> None:
        self._shelf.append(self._memory)


class Lender:
    """Lends a few pinned arrays for results. Filling a fresh ordinary array costs more than a GPU's frame."""

    def __init__(self, queue: Any) -> None:
        self._queue = queue
        self._shelf: deque[Any] = deque([None] * _MAX_LOANS)

    def lend(self, count: int) -> NDArray[np.uint8] | None:
        """None while all are out: pinned memory is scarce, and a caller may keep every result."""
        if count > _MAX_LOAN_BYTES:
            return None
        try:
            memory = self._shelf.pop()
        except IndexError:
            return None
        if memory is None or memory.size < count:
            try:
                memory = pinned_bytes(self._queue, count)
            except cl.Error:
                self._shelf.append(memory)
                return None
        return np.asarray(_Loan(memory, count, self._shelf))
