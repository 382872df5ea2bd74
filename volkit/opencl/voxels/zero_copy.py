"""Lets a CPU's kernels work in NumPy's own memory, which saves two copies."""

from typing import Any

import numpy as np

from volkit.opencl.devices.runtime import Runtime, driver_errors
from volkit.opencl.drivers.driver import cl, enqueue
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels.storage import ROW_MULTIPLE, MemoryLayout, Storage


class ZeroCopy:
    """Arrays are lent within `with`. Kernels must `allow` rows that are neither padded nor aligned."""

    def __init__(self, runtime: Runtime, allow: bool) -> None:
        can = runtime.capabilities
        self._runtime, self._possible = runtime, allow and can.shares_host_memory and not can.checked
        self._lent: list[tuple[Any, bool]] = []

    def source(self, array: object, dtype: np.dtype[Any]) -> Storage | None:
        return self._lend(array, dtype, written=False)

    def target(self, array: object, dtype: np.dtype[Any]) -> Storage | None:
        return self._lend(array, dtype, written=True)

    def _lend(self, array: object, dtype: np.dtype[Any], written: bool) -> Storage | None:
        if not (self._possible and isinstance(array, np.ndarray) and array.dtype == dtype):
            return None
        plain = array.flags.c_contiguous and array.flags.aligned and array.shape[2] >= ROW_MULTIPLE
        if not plain or array.nbytes > self._runtime.capabilities.max_alloc:
            return None
        flags = cl.mem_flags.USE_HOST_PTR | (cl.mem_flags.READ_WRITE if written else cl.mem_flags.READ_ONLY)
        with driver_errors():
            buffer = cl.Buffer(self._runtime.queue.context, flags, hostbuf=array)
        self._lent.append((buffer, written))
        return Storage(self._runtime, Block(buffer, array.nbytes), array.shape, dtype, MemoryLayout.DENSE)

    def __enter__(self) -> "ZeroCopy":
        return self

    def __exit__(self, *exception: object) -> None:
        """Waits even after an error, since a kernel must not outlive its arrays."""
        queue = self._runtime.queue
        with driver_errors():
            try:
                # A driver may have worked on a copy, which mapping brings back.
                for buffer in (buffer for buffer, written in self._lent if written):
                    mapped, _ = enqueue(
                        cl.enqueue_map_buffer,
                        queue,
                        buffer,
                        cl.map_flags.READ,
                        0,
                        buffer.size,
                        np.uint8,
                        is_blocking=False,
                    )
                    mapped.base.release()
                if self._lent:
                    self._runtime.finish()
            finally:
                if self._lent:
                    enqueue(cl.enqueue_marker, queue).wait()
