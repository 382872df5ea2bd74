"""Moves voxels between arrays of any layout and buffers whose rows are `pitch` elements apart.

Two pinned chunks take turns, so that the host fills or empties one while the other is on the bus; that same
host copy converts byte order, strides and padding.
"""

import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.drivers.driver import cl, enqueue
from volkit.opencl.drivers.pacing import Pacer
from volkit.opencl.memory.allocator import Block
from volkit.opencl.memory.host_copy import THREADS, copy
from volkit.opencl.memory.pinned import Lender, pinned_bytes

_LEAST_CHUNK_BYTES, _MOST_CHUNK_BYTES = 8 << 20, THREADS * 16 << 20


def _chunks(
    array: NDArray[Any], pitch: int, limit: int
) -> Iterator[tuple[NDArray[Any], int, tuple[int, ...]]]:
    """Parts of `array`, each with the offset and shape of the at most `limit` elements that hold it."""
    depth, height, width = array.shape
    planes, rows, columns = max(limit // (height * pitch), 1), max(limit // pitch, 1), min(limit, pitch)
    for z in range(0, depth, planes):
        for y in range(0, height, rows):
            for x in range(0, width, columns):
                part = array[z : z + planes, y : y + rows, x : x + columns]
                yield part, (z * height + y) * pitch + x, (*part.shape[:2], min(columns, pitch - x))


class Transfers:
    def __init__(self, queue: Any, capabilities: Capabilities, pacer: Pacer) -> None:
        self._queue = queue
        self._pacer = pacer
        self._maps_directly = capabilities.shares_host_memory
        self._max_alloc = capabilities.max_alloc
        self._pinned: list[NDArray[np.uint8]] = []
        self._in_flight: list[Any] = [None, None]
        self._turn = 0
        self._lender = Lender(queue)
        self._lock = threading.Lock()

    def upload(self, block: Block, array: NDArray[Any], dtype: np.dtype[Any], pitch: int) -> None:
        """Returns once `array` has been read, which may be before the buffer is filled."""
        if self._maps_directly:
            mapped = self._map(block, array, dtype, pitch, cl.map_flags.WRITE)
            with mapped.base:
                copy(mapped[..., : array.shape[2]], array)
            return
        with self._lock:
            for part, offset, shape in _chunks(array, pitch, self._make_room(array, dtype)):
                staged = self._next_pinned(shape, dtype)
                copy(staged[..., : part.shape[2]], part)
                self._start_copy(block.handle, staged, dst_offset=offset * dtype.itemsize)

    def download(self, block: Block, out: NDArray[Any], dtype: np.dtype[Any], pitch: int) -> None:
        if self._maps_directly:
            mapped = self._map(block, out, dtype, pitch, cl.map_flags.READ)
            with mapped.base:
                copy(out, mapped[..., : out.shape[2]])
            return
        self._pacer.drain()
        with self._lock:
            arriving: list[tuple[Any, NDArray[Any], NDArray[Any]]] = []
            for part, offset, shape in _chunks(out, pitch, self._make_room(out, dtype)):
                staged = self._next_pinned(shape, dtype)
                event = self._start_copy(staged, block.handle, src_offset=offset * dtype.itemsize)
                arriving.append((event, staged, part))
                if len(arriving) == 2:
                    _unpack(*arriving.pop(0))
            _unpack(*arriving.pop())

    def fetch(self, block: Block, count: int) -> NDArray[np.uint8]:
        """A buffer's first `count` bytes as a new array, with no host copy where that can be avoided."""
        out = None if self._maps_directly else self._lender.lend(count)
        if out is None:
            out = np.empty(count, np.uint8)
            self.download(block, out[None, None], out.dtype, count)
        else:
            self._pacer.drain()
            # A blocking copy could keep other threads from queueing.
            enqueue(cl.enqueue_copy, self._queue, out, block.handle, is_blocking=False).wait()
        return out

    def _map(self, block: Block, array: NDArray[Any], dtype: np.dtype[Any], pitch: int, flags: int) -> Any:
        self._pacer.drain()
        # PoCL's blocking map waits for an empty queue, which another thread may never allow.
        shape = (*array.shape[:2], pitch)
        mapped, event = enqueue(
            cl.enqueue_map_buffer, self._queue, block.handle, flags, 0, shape, dtype, is_blocking=False
        )
        event.wait()
        return mapped

    def _make_room(self, array: NDArray[Any], dtype: np.dtype[Any]) -> int:
        """The elements of one chunk. Large arrays get larger ones, which several cores can fill."""
        share = 1 << (array.size * dtype.itemsize // 8).bit_length()
        wanted = min(max(share, _LEAST_CHUNK_BYTES), _MOST_CHUNK_BYTES, self._max_alloc)
        if not self._pinned or self._pinned[0].size < wanted:
            for event in filter(None, self._in_flight):
                event.wait()
            self._pinned = [pinned_bytes(self._queue, wanted) for _ in range(2)]
        return wanted // dtype.itemsize

    def _next_pinned(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        self._turn ^= 1
        if (event := self._in_flight[self._turn]) is not None:
            event.wait()
        return self._pinned[self._turn][: math.prod(shape) * dtype.itemsize].view(dtype).reshape(shape)

    def _start_copy(self, destination: Any, source: Any, **offset: int) -> Any:
        event = enqueue(cl.enqueue_copy, self._queue, destination, source, is_blocking=False, **offset)
        self._in_flight[self._turn] = event
        enqueue(self._queue.flush)
        return event


def _unpack(event: Any, staged: NDArray[Any], part: NDArray[Any]) -> None:
    event.wait()
    copy(part, staged[..., : part.shape[2]])
