"""Allocates buffers and images on a device, and pools them for reuse.

Allocating costs more than a stencil (a wait on GPUs, page faults on CPUs), so freed blocks are kept for the
next request of the same size and format. The queue is in order, so a block can be reused while kernels that
use it are still queued.
"""

import math
import sys
import threading
from collections import deque
from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np

from volkit.checks import Shape
from volkit.errors import DeviceError, DeviceMemoryError
from volkit.host import resources
from volkit.opencl.drivers import cuda
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.drivers.driver import check_not_forked, cl, enqueue
from volkit.opencl.programs import bounds_checks
from volkit.rounding import round_up

_MAX_IDLE_BLOCKS = 16
_MAX_IDLE_FRACTION = 1 / 8
_MAX_CUDA_SIZES = 16
# Each buffer that CUDA can use takes a file descriptor, so only this many are made without need.
_MAX_CUDA_BUFFERS = 128
_ALWAYS_FITS_BYTES = 16 << 20  # The host's free memory is checked only for larger allocations.

MemoryObject = cl.Buffer | cl.Image


class Block:
    """A buffer or an image.

    It returns to its allocator, if it has one, when the last reference is dropped.
    """

    def __init__(
        self,
        handle: MemoryObject,
        nbytes: int,
        pool_key: Hashable = None,
        allocator: "Allocator | None" = None,
    ):
        self.handle = handle
        self.nbytes = nbytes
        self.pool_key = pool_key
        self.allocator = allocator
        self.strides: Shape | None = None  # A buffer that holds a grid has its strides here, in bytes.

    def describe(self, offset: int) -> str:
        """Names a byte offset for an error message, as a voxel's index if the block holds a grid."""
        if self.strides is None:
            return f"byte {offset} of {self.nbytes}"
        plane, row, voxel = self.strides
        return f"index {(offset // plane, offset % plane // row, offset % row // voxel)}"

    def __del__(self) -> None:
        if self.allocator is not None:
            self.allocator.release(self.pool_key, self.handle, self.nbytes)


class Allocator:
    """Allocates a device's blocks within its limits, and keeps a pool of idle ones."""

    def __init__(self, queue: cl.CommandQueue, capabilities: Capabilities) -> None:
        self._queue = queue
        self._capabilities = capabilities
        self._idle: list[tuple[Hashable, MemoryObject, int]] = []
        self._lock = threading.Lock()
        self._formats: set[tuple[int, int]] | None = None
        self._cuda_sizes: deque[int] = deque(maxlen=_MAX_CUDA_SIZES)
        self._flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR * capabilities.aborts_when_full

    def buffer(self, nbytes: int) -> Block:
        nbytes = round_up(nbytes, 4)
        if nbytes in self._cuda_sizes and self.has_cuda_buffers_to_spare:
            return self.cuda_buffer(nbytes)
        if self._capabilities.checked:
            return self._get_block(nbytes, nbytes, lambda: bounds_checks.guarded_buffer(self._queue, nbytes))
        return self._get_block(nbytes, nbytes, lambda: cl.Buffer(self._queue.context, self._flags, nbytes))

    def filled_buffer(self, array: np.ndarray) -> Block:
        """Returns a buffer that is made with a copy of `array`, and so needs no command on the queue."""
        data = np.zeros(round_up(array.nbytes, 4), np.uint8)
        data[: array.nbytes].view(array.dtype)[:] = array.ravel()
        flags = self._flags | cl.mem_flags.COPY_HOST_PTR
        return self._get_block(None, data.nbytes, lambda: cl.Buffer(self._queue.context, flags, hostbuf=data))

    @cached_property
    def _cuda(self) -> cuda.Card | str:
        """The card, or why there is none. CUDA starts only when an array of another library needs it."""
        if not self._capabilities.cuda_sharing:
            return "this device cannot share memory with CUDA"
        check_not_forked()
        try:
            return cuda.Card(self._queue)
        except DeviceError as error:
            return str(error)
        except MemoryError:
            raise DeviceMemoryError(
                "The device has no room to start CUDA. Free some of its memory."
            ) from None

    @property
    def card(self) -> cuda.Card | None:
        return None if isinstance(self._cuda, str) else self._cuda

    @property
    def cuda_obstacle(self) -> str | None:
        """Why memory cannot be shared with CUDA, or None if it can."""
        return self._cuda if isinstance(self._cuda, str) else None

    @property
    def has_cuda_buffers_to_spare(self) -> bool:
        return self.card is not None and len(self.card.allocations) < _MAX_CUDA_BUFFERS

    def cuda_buffer(self, nbytes: int) -> Block:
        """Returns a buffer that CUDA can use too. There must be a `card`."""
        card, nbytes = self.card, round_up(nbytes, 4)
        assert card
        try:
            block = self._get_block(("cuda", nbytes), nbytes, lambda: card.allocate(nbytes))
        except MemoryError:
            raise
        except DeviceError as error:
            raise DeviceError(
                f"{error}. Each of the {len(card.allocations)} arrays shared with CUDA takes a file "
                "descriptor: keep copies of them in the other library, or raise `ulimit -n`."
            ) from error
        if (memory := cuda.memory_of(block.handle)) and memory.was_lent:
            card.synchronize()
            memory.was_lent = False
        return block

    def share_with_cuda(self, nbytes: int) -> None:
        """Makes later buffers of this size usable by CUDA, so that results reach it without a copy."""
        if (nbytes := round_up(nbytes, 4)) not in self._cuda_sizes:
            with self._lock:
                self._cuda_sizes.append(nbytes)
                self._idle[:] = [entry for entry in self._idle if entry[0] != nbytes]

    def image(self, texels: Shape, channels: str, texel_type: str) -> Block:
        """Returns a 3D image of (z, y, x) texels. The format has OpenCL's names, such as "RGBA", "FLOAT"."""
        if obstacle := self.image_obstacle(texels, channels, texel_type):
            raise DeviceError(f"Cannot make an image: {obstacle}.")
        image_format = cl.ImageFormat(
            getattr(cl.channel_order, channels), getattr(cl.channel_type, texel_type)
        )
        return self._get_block(
            (texels, channels, texel_type),
            math.prod(texels) * image_format.itemsize,
            lambda: cl.create_image(self._queue.context, self._flags, image_format, shape=texels[::-1]),
        )

    def image_obstacle(self, texels: Shape, channels: str, texel_type: str) -> str | None:
        """Returns why such an image cannot be made, or None if it can."""
        limit = self._capabilities.max_image_shape
        if not self._capabilities.images:
            return "the device has no images"
        if np.greater(texels, limit).any():
            return f"it needs {texels} texels, and the device's images end at {limit}"
        if self._formats is None:
            self._formats = {
                (each.channel_order, each.channel_data_type)
                for each in cl.get_supported_image_formats(
                    self._queue.context, cl.mem_flags.READ_WRITE, cl.mem_object_type.IMAGE3D
                )
            }
        if (getattr(cl.channel_order, channels), getattr(cl.channel_type, texel_type)) not in self._formats:
            return f"the device has no {channels} {texel_type} images"
        return None

    def release(self, pool_key: Hashable, handle: MemoryObject, nbytes: int) -> None:
        """Pools a dropped block's memory if it has a key, and frees the oldest if the pool is too large."""
        # The garbage collector may call this while the lock is held; the block is then simply freed.
        if pool_key is None or not self._lock.acquire(blocking=False):
            return
        try:
            self._idle.append((pool_key, handle, nbytes))
            limit = self._capabilities.memory * _MAX_IDLE_FRACTION
            while len(self._idle) > _MAX_IDLE_BLOCKS or sum(entry[2] for entry in self._idle) > limit:
                del self._idle[0]
        finally:
            self._lock.release()

    def trim(self, count: int) -> None:
        """Frees all idle blocks but the `count` newest."""
        with self._lock:
            del self._idle[: max(len(self._idle) - count, 0)]

    def check_size(self, nbytes: int) -> None:
        """Raises if the device does not allow one allocation of `nbytes`."""
        if nbytes > self._capabilities.max_alloc:
            raise DeviceMemoryError(
                f"This needs {nbytes} bytes in one allocation, and the device allows "
                f"{self._capabilities.max_alloc}. Use a smaller region, a narrower type or another device."
            )

    def _get_block(self, pool_key: Hashable, nbytes: int, create: Callable[[], MemoryObject]) -> Block:
        """Reuses an idle block, or allocates one. If memory is short, it empties the pool and retries."""
        check_not_forked()
        self.check_size(nbytes)
        with self._lock:
            for position in reversed(range(len(self._idle))):
                if self._idle[position][0] == pool_key:
                    return Block(self._idle.pop(position)[1], nbytes, pool_key, self)
            try:
                return Block(self._allocate(nbytes, create), nbytes, pool_key, self)
            except (cl.Error, MemoryError):
                self._idle.clear()
                self._queue.finish()
            try:
                return Block(self._allocate(nbytes, create), nbytes, pool_key, self)
            except (cl.Error, MemoryError) as error:
                raise DeviceMemoryError(
                    f"The device has no room for {nbytes} more bytes, of its {self._capabilities.memory}. "
                    "Delete fields that are no longer needed, or use a smaller region."
                ) from error

    def _allocate(self, nbytes: int, create: Callable[[], MemoryObject]) -> MemoryObject:
        """Allocates so that a lack of memory raises at once, where it can be handled, not at first use."""
        # Linux grants memory that it does not have, and kills the process that comes to use it.
        may_overcommit = (
            self._capabilities.has_unified_memory and sys.platform == "linux" and nbytes > _ALWAYS_FITS_BYTES
        )
        if may_overcommit and nbytes > resources.available_memory(with_swap=True):
            raise MemoryError
        handle = create()
        if self._capabilities.kind == "gpu" and not self._capabilities.checked and not cuda.memory_of(handle):
            enqueue(
                cl.enqueue_migrate_mem_objects,
                self._queue,
                [handle],
                cl.mem_migration_flags.CONTENT_UNDEFINED,
            )
        return handle


def copy_box(
    queue: cl.CommandQueue,
    target: Block,
    source: Block,
    origin: Shape,
    region: Shape,
    pitches: tuple[tuple[int, int], ...],
    target_origin: Shape = (0, 0, 0),
) -> None:
    """Queues a copy of a box from the buffer `source` to the buffer `target`.

    The origins and `region` are (bytes, rows, planes). `pitches` holds the bytes of a row and of a plane,
    first in the target and then in the source.
    """
    # PoCL crashes on boxes of sub-buffers, so the copy is made between their parents.
    parents = [
        each.handle.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT) or each.handle for each in (target, source)
    ]
    enqueue(
        cl.enqueue_copy,
        queue,
        *parents,
        dst_origin=(target.handle.offset + target_origin[0], *target_origin[1:]),
        src_origin=(source.handle.offset + origin[0], *origin[1:]),
        region=region,
        dst_pitches=pitches[0],
        src_pitches=pitches[1],
    )
