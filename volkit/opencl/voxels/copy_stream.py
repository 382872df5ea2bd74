"""Carries a few planes between a grid and pinned memory, beside the kernels of the main queue.

They pass through buffers of their own, since a grid may not be used from two queues at once.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Shape
from volkit.opencl.devices.runtime import Runtime, driver_errors
from volkit.opencl.drivers.driver import cl, enqueue
from volkit.opencl.drivers.pacing import Pacer
from volkit.opencl.memory.allocator import Block, copy_box
from volkit.opencl.memory.pinned import pinned_bytes
from volkit.opencl.memory.transfers import Transfers
from volkit.opencl.voxels.storage import ROW_MULTIPLE, MemoryLayout, Storage
from volkit.rounding import round_up


class Courier:
    """For planes of at most `shape`. Each trip is `collect`, `parcels` and `deliver`, in that order."""

    def __init__(self, runtime: Runtime, shape: Shape, dtype: np.dtype[Any]) -> None:
        self._main = main = runtime.queue
        # A CPU has no engine for copies, and would only put them off until its kernels were done.
        self._side = main if runtime.capabilities.is_cpu else cl.CommandQueue(main.context, main.device)
        # The same on every device, whatever its own pitch.
        self._row = round_up(shape[2], ROW_MULTIPLE) * dtype.itemsize
        self._plane = self._row * shape[1]
        self._outbox, self._inbox = (runtime.allocator.buffer(shape[0] * self._plane) for _ in range(2))
        self._outgoing, self._incoming = (pinned_bytes(main, shape[0] * self._plane) for _ in range(2))
        self._download: Any = None
        self._upload: Any = None

    def collect(self, grid: Storage, first: int, count: int) -> None:
        self._copy(grid, first, count, self._outbox)
        packed = enqueue(cl.enqueue_marker, self._main)
        enqueue(self._main.flush)
        self._download = self._transfer(self._outgoing[: count * self._plane], self._outbox.handle, [packed])

    def parcels(self, count: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Waits for the collected planes. Returns them, and room for those to deliver."""
        enqueue(self._main.flush)
        self._download.wait()
        return self._outgoing[: count * self._plane], self._incoming[: count * self._plane]

    def deliver(self, grid: Storage, first: int, count: int) -> None:
        # Dropping the event would wait for it.
        self._upload = self._transfer(self._inbox.handle, self._incoming[: count * self._plane], [])
        enqueue(cl.enqueue_barrier, self._main, wait_for=[self._upload])
        self._copy(grid, first, count, self._inbox)

    def _transfer(self, target: Any, source: Any, after: list[Any]) -> Any:
        event = enqueue(cl.enqueue_copy, self._side, target, source, is_blocking=False, wait_for=after)
        enqueue(self._side.flush)
        return event

    def _copy(self, grid: Storage, first: int, count: int, box: Block) -> None:
        """Into the outbox, or out of the inbox."""
        order = 1 if box is self._outbox else -1
        target, source = (box, grid.block)[::order]
        height, itemsize = grid.shape[1], grid.dtype.itemsize
        if grid.form is MemoryLayout.IMAGE:
            texels = {"origin": (0, 0, first), "region": (self._row // (4 * itemsize), height, count)}
            enqueue(cl.enqueue_copy, self._main, target.handle, source.handle, offset=0, **texels)
            return
        row = grid.pitch * itemsize
        pitches = ((self._row, self._plane), (row, row * height))[::order]
        to, origin = ((0, 0, 0), (0, 0, first))[::order]
        copy_box(self._main, target, source, origin, (self._row, height, count), pitches, target_origin=to)


class Ferry:
    """It keeps a block for each of `dtypes`, since the allocator's may still be in use on the main queue."""

    def __init__(self, runtime: Runtime, dtypes: Sequence[np.dtype[Any]], voxels: int) -> None:
        self._runtime = runtime
        self._berths = [(runtime.allocator.buffer(voxels * dtype.itemsize), dtype) for dtype in dtypes]
        runtime.finish()
        queue = cl.CommandQueue(runtime.queue.context, runtime.queue.device)
        self._pacer = Pacer(queue)
        self._transfers = Transfers(queue, runtime.capabilities, self._pacer)

    def send(self, arrays: Sequence[NDArray[Any]]) -> list[Storage]:
        """They are valid until the next call, which must follow a `fetch`."""
        sent = []
        with driver_errors():
            for array, (block, dtype) in zip(arrays, self._berths, strict=True):
                sent.append(Storage(self._runtime, block, array.shape, dtype, MemoryLayout.PADDED))
                self._transfers.upload(block, array, dtype, sent[-1].pitch)
            self._pacer.finish()
        return sent

    def fetch(self, storages: Sequence[Storage]) -> list[NDArray[Any]]:
        self._runtime.finish()
        arrays = [np.empty(each.shape, each.dtype) for each in storages]
        with driver_errors():
            for storage, array in zip(storages, arrays, strict=True):
                self._transfers.download(storage.block, array, storage.dtype, storage.pitch)
            self._pacer.finish()
        return arrays
