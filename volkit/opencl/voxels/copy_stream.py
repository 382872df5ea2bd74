"""Copies between host and device on a queue of its own, so that transfers overlap with kernels."""

import numpy as np
from numpy.typing import NDArray

from volkit.opencl.devices.runtime import Runtime, driver_errors
from volkit.opencl.drivers.driver import cl, enqueue
from volkit.opencl.drivers.pacing import Pacer
from volkit.opencl.memory.allocator import Block
from volkit.opencl.memory.transfers import Transfers
from volkit.opencl.voxels.storage import Storage


class CopyStream:
    """A queue for copies, beside the runtime's queue of kernels. One thread at a time may use it.

    A buffer may not be used from two queues at once, so those that pass through here must be set aside for
    it; the allocator's next buffer may still be in use by a kernel. With `own_queue` false, the copies take
    their turn among the kernels.
    """

    def __init__(self, runtime: Runtime, own_queue: bool = True) -> None:
        self._runtime, main = runtime, runtime.queue
        self._queue = cl.CommandQueue(main.context, main.device) if own_queue else main
        self._pacer = Pacer(self._queue)
        self._transfers = Transfers(self._queue, runtime.capabilities, self._pacer)

    def upload(self, targets: list[Storage], arrays: list[np.ndarray]) -> None:
        """Fills each target from an array of any layout, and waits for that. No kernel may be using them."""
        with driver_errors():
            for target, array in zip(targets, arrays, strict=True):
                self._transfers.upload(target.block, array, target.dtype, target.plane)
            self._pacer.finish()

    def download(self, sources: list[Storage]) -> list[np.ndarray]:
        """Waits for the kernels that are queued, and returns each source as a new array."""
        self._runtime.finish()
        arrays = [np.empty(source.shape, source.dtype) for source in sources]
        with driver_errors():
            for source, array in zip(sources, arrays, strict=True):
                self._transfers.download(source.block, array, source.dtype, source.plane)
            self._pacer.finish()
        return arrays

    def start_download(self, pinned: NDArray[np.uint8], source: Block) -> cl.Event:
        """Starts a copy to pinned memory that follows the kernels queued so far. Its event must be kept."""
        ready = enqueue(cl.enqueue_marker, self._runtime.queue)
        enqueue(self._runtime.queue.flush)
        return self._start(pinned, source.handle, after=[ready])

    def start_upload(self, target: Block, pinned: NDArray[np.uint8]) -> cl.Event:
        """Starts a copy from pinned memory, for which later kernels wait. Its event must be kept."""
        event = self._start(target.handle, pinned, after=[])
        enqueue(cl.enqueue_barrier, self._runtime.queue, wait_for=[event])
        return event

    def _start(self, target: object, source: object, after: list[cl.Event]) -> cl.Event:
        # pyopencl waits for a copy when its event is dropped.
        event = enqueue(cl.enqueue_copy, self._queue, target, source, is_blocking=False, wait_for=after)
        enqueue(self._queue.flush)
        return event
