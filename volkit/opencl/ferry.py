"""Moves one thread's tiles on a queue of its own, so that they travel while other threads' kernels run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.opencl.driver import cl
from volkit.opencl.pacing import Pacer
from volkit.opencl.runtime import Runtime, driver_errors
from volkit.opencl.storage import Form, Storage
from volkit.opencl.transfers import Transfers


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
                sent.append(Storage(self._runtime, block, array.shape, dtype, Form.PADDED))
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
