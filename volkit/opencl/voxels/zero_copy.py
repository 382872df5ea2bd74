"""Lets a CPU's kernels work in NumPy's own memory, which saves two copies."""

import numpy as np

from volkit.opencl.devices.runtime import Runtime, driver_errors
from volkit.opencl.drivers.driver import cl, enqueue
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels.storage import ROW_MULTIPLE, MemoryLayout, Storage


class ZeroCopy:
    """Wraps NumPy arrays as device buffers, which are valid within `with`.

    Pass `allow` only if the kernels accept rows that are neither padded nor aligned.
    """

    def __init__(self, runtime: Runtime, allow: bool) -> None:
        capabilities = runtime.capabilities
        self._runtime, self._possible = (
            runtime,
            allow and capabilities.shares_host_memory and not capabilities.checked,
        )
        self._wrapped: list[tuple[cl.Buffer, bool]] = []

    def source(self, array: object, dtype: np.dtype) -> Storage | None:
        """Wraps an array for kernels to read. Returns None if it must be uploaded instead."""
        return self._wrap(array, dtype, written=False)

    def target(self, array: object, dtype: np.dtype) -> Storage | None:
        """Wraps an array for kernels to write. Returns None if it must be downloaded to instead."""
        return self._wrap(array, dtype, written=True)

    def _wrap(self, array: object, dtype: np.dtype, written: bool) -> Storage | None:
        if not (self._possible and isinstance(array, np.ndarray) and array.dtype == dtype):
            return None
        has_dense_layout = array.flags.c_contiguous and array.flags.aligned and array.shape[2] >= ROW_MULTIPLE
        if not has_dense_layout or array.nbytes > self._runtime.capabilities.max_alloc:
            return None
        flags = cl.mem_flags.USE_HOST_PTR | (cl.mem_flags.READ_WRITE if written else cl.mem_flags.READ_ONLY)
        with driver_errors():
            buffer = cl.Buffer(self._runtime.queue.context, flags, hostbuf=array)
        self._wrapped.append((buffer, written))
        return Storage(self._runtime, Block(buffer, array.nbytes), array.shape, dtype, MemoryLayout.DENSE)

    def __enter__(self) -> "ZeroCopy":
        return self

    def __exit__(self, *exception: object) -> None:
        """Waits for the kernels, even after an error, since they must not outlive their arrays."""
        queue = self._runtime.queue
        with driver_errors():
            try:
                # A driver may have worked on a copy, which mapping brings back.
                for buffer in (buffer for buffer, written in self._wrapped if written):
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
                if self._wrapped:
                    self._runtime.finish()
            finally:
                if self._wrapped:
                    enqueue(cl.enqueue_marker, queue).wait()
