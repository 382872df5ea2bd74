"""Stages boxes of grids through the host's memory, for a halo exchange between MPI ranks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit import kernels
from volkit.boxes import Box, shape_of
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.drivers.driver import cl, enqueue
from volkit.opencl.memory.allocator import Block, copy_box
from volkit.opencl.memory.pinned import pinned_bytes
from volkit.opencl.voxels.copy_stream import CopyStream
from volkit.opencl.voxels.storage import MemoryLayout, Storage
from volkit.rounding import divide_up

_TEXEL = 4  # voxels
_SHORT_ROW_BYTES = 256


class PackedBox(NamedTuple):
    """A box of a grid, which lies without padding from the byte `offset` on in a buffer."""

    grid: Storage
    box: Box
    offset: int


def copy_stream_for(runtime: Runtime) -> CopyStream:
    # A CPU has no engine for copies, and would only put them off until its kernels were done.
    return CopyStream(runtime, own_queue=not runtime.capabilities.is_cpu)


def host_buffer(runtime: Runtime, nbytes: int) -> NDArray[np.uint8]:
    return pinned_bytes(runtime.queue, max(nbytes, 1))


class HaloStaging:
    """The device's buffers for one neighbour, to which at most so many bytes are `sent`, and `received`.

    Each exchange calls `pack`, `wait_for_download` and `unpack`, in that order.
    """

    def __init__(self, runtime: Runtime, stream: CopyStream, sent: int, received: int) -> None:
        self._runtime, self._stream = runtime, stream
        self._packed, self._arrived = (runtime.allocator.buffer(max(each, 1)) for each in (sent, received))
        # Blocks from the pool may have kernels queued, which the copy stream would not wait for.
        runtime.finish()
        self._download: cl.Event | None = None
        self._upload: cl.Event | None = None

    def pack(self, boxes: Sequence[PackedBox], target: NDArray[np.uint8]) -> None:
        """Queues a copy of the boxes, as they are now, which is to end in the host's memory `target`."""
        for each in boxes:
            _copy(each, self._packed, packs=True)
        self._target, self._is_packed = target, enqueue(cl.enqueue_marker, self._runtime.queue)
        self._download = None
        if self._runtime.capabilities.is_cpu or EAGER:
            self._start_download()

    def _start_download(self) -> None:
        self._download = (
            self._stream.start_download(self._target, self._packed, self._is_packed)
            if self._target.size
            else self._is_packed
        )

    def wait_for_download(self) -> None:
        enqueue(self._runtime.queue.flush)
        # A GPU's driver may block while it copies to pageable memory, so other work is queued first.
        if self._download is None:
            self._start_download()
        assert self._download
        self._download.wait()

    def unpack(self, boxes: Sequence[PackedBox], source: NDArray[np.uint8]) -> None:
        """Queues a copy from the host's memory `source` into the boxes."""
        if boxes:
            self._upload = self._stream.start_upload(self._arrived, source)
        for each in boxes:
            _copy(each, self._arrived, packs=False)

    def wait_for_upload(self) -> None:
        """Waits until the last `unpack` no longer needs its source."""
        if self._upload is not None:
            self._upload.wait()
        self._upload = None


EAGER = False


def _copy(packed: PackedBox, buffer: Block, packs: bool) -> None:
    """Queues a copy of a box from its grid to the buffer, or back."""
    grid, (z, y, x), offset = packed
    if grid.layout is MemoryLayout.IMAGE:
        _copy_by_way_of_texels(packed, buffer, packs)
        return
    runtime, itemsize = grid.runtime, grid.dtype.itemsize
    first, row, pitch = x.start * itemsize, len(x) * itemsize, grid.pitch * itemsize
    if row < _SHORT_ROW_BYTES and itemsize >= 4 and not runtime.capabilities.is_cpu:
        # A GPU's copy engine takes long for each row, however short that is.
        kernel = runtime.kernel(kernels.source("simulation/halo.cl"), "copy_box")
        start = (z.start * grid.shape[1] + y.start) * pitch + first
        place = np.array([start, pitch, pitch * grid.shape[1], offset], np.int64) // 4
        sizes = np.array([row // 4, len(y), len(z), packs], np.int32)
        runtime.launch_1d(kernel, row // 4 * len(y) * len(z), [grid.block, buffer, place, sizes])
        return
    in_grid = grid.block, (first, y.start, z.start), (pitch, pitch * grid.shape[1])
    in_buffer = buffer, (offset, 0, 0), (row, row * len(y))
    (target, to, target_pitches), (source, origin, pitches) = (in_buffer, in_grid)[:: 1 if packs else -1]
    copy_box(runtime.queue, target, source, origin, (row, len(y), len(z)), (target_pitches, pitches), to)


def _copy_by_way_of_texels(packed: PackedBox, buffer: Block, packs: bool) -> None:
    """Copies a box of an image through a buffer of the texels around it, since it may end within some."""
    image, (z, y, x), offset = packed
    first, end = x.start // _TEXEL, divide_up(x.stop, _TEXEL)
    depth, height, _ = shape_of(packed.box)
    around = Storage.empty(
        image.runtime, (depth, height, _TEXEL * (end - first)), image.dtype, MemoryLayout.DENSE
    )
    queue, handles = image.runtime.queue, (around.block.handle, image.block.handle)
    texels = {"offset": 0, "origin": (first, y.start, z.start), "region": (end - first, height, depth)}
    enqueue(cl.enqueue_copy, queue, *handles, **texels)
    columns = range(x.start - _TEXEL * first, x.stop - _TEXEL * first)
    _copy(PackedBox(around, (range(depth), range(height), columns), offset), buffer, packs)
    if not packs:
        enqueue(cl.enqueue_copy, queue, *handles[::-1], **texels)


def dense_copy(grid: Storage, box: Box) -> Storage:
    """Returns a box of a grid as a new grid without padding."""
    z, y, x = shape_of(box)
    result = Storage.empty(grid.runtime, (z, y, x), grid.dtype, MemoryLayout.DENSE)
    _copy(PackedBox(grid, box, 0), result.block, packs=True)
    return result
