"""Stages a grid's outer planes through pinned memory, for a halo exchange between MPI ranks."""

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Shape
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.drivers.driver import cl, enqueue
from volkit.opencl.memory.allocator import Block, copy_box
from volkit.opencl.memory.pinned import pinned_bytes
from volkit.opencl.voxels.copy_stream import CopyStream
from volkit.opencl.voxels.storage import ROW_MULTIPLE, MemoryLayout, Storage
from volkit.rounding import round_up


class HaloStaging:
    """The buffers for one face of a grid, whose halo has at most `shape`.

    Each exchange calls `pack`, `host_buffers` and `unpack`, in that order.
    """

    def __init__(self, runtime: Runtime, shape: Shape, dtype: np.dtype) -> None:
        self._queue = queue = runtime.queue
        # A CPU has no engine for copies, and would only put them off until its kernels were done.
        self._stream = CopyStream(runtime, own_queue=not runtime.capabilities.is_cpu)
        # Rows are equally long on every device, whatever its own pitch.
        self._row = round_up(shape[2], ROW_MULTIPLE) * dtype.itemsize
        self._plane = self._row * shape[1]
        self._packed, self._arrived = (runtime.allocator.buffer(shape[0] * self._plane) for _ in range(2))
        self._outgoing, self._incoming = (pinned_bytes(queue, shape[0] * self._plane) for _ in range(2))

    def pack(self, grid: Storage, first: int, count: int) -> None:
        """Starts copying `count` planes, from `first` on, to the host."""
        self._copy(grid, first, count, self._packed)
        self._download = self._stream.start_download(self._outgoing[: count * self._plane], self._packed)

    def host_buffers(self, count: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """Waits for the packed planes. Returns them, and the buffer that is to receive the neighbour's."""
        enqueue(self._queue.flush)
        self._download.wait()
        return self._outgoing[: count * self._plane], self._incoming[: count * self._plane]

    def unpack(self, grid: Storage, first: int, count: int) -> None:
        """Queues a copy of the received planes into the grid, from `first` on."""
        self._upload = self._stream.start_upload(self._arrived, self._incoming[: count * self._plane])
        self._copy(grid, first, count, self._arrived)

    def _copy(self, grid: Storage, first: int, count: int, buffer: Block) -> None:
        """Copies planes from the grid to the packed buffer, or from the one that has arrived to the grid."""
        order = 1 if buffer is self._packed else -1
        target, source = (buffer, grid.block)[::order]
        height, itemsize = grid.shape[1], grid.dtype.itemsize
        if grid.layout is MemoryLayout.IMAGE:
            texels = {"origin": (0, 0, first), "region": (self._row // (4 * itemsize), height, count)}
            enqueue(cl.enqueue_copy, self._queue, target.handle, source.handle, offset=0, **texels)
            return
        row = grid.pitch * itemsize
        pitches = ((self._row, self._plane), (row, row * height))[::order]
        to, origin = ((0, 0, 0), (0, 0, first))[::order]
        copy_box(self._queue, target, source, origin, (self._row, height, count), pitches, target_origin=to)
