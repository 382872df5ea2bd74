"""Allocations on a device, and their reuse.

Allocating costs more than a stencil (a wait on GPUs, page faults on CPUs), so freed blocks are kept for the
next request of the same form. The queue is in order, so a block can be handed on while kernels still use it.
"""

import math
import sys
import threading
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from volkit.checks import Shape
from volkit.errors import DeviceError, DeviceMemoryError
from volkit.host import resources
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.drivers.driver import check_not_inherited, cl, enqueue
from volkit.opencl.programs import bounds_checks
from volkit.rounding import round_up

_MAX_IDLE_BLOCKS = 16
_MAX_IDLE_SHARE = 1 / 8
_ALWAYS_FITS = 16 << 20  # of the host's memory


class Block:
    """A buffer or an image. It returns to its allocator, if it has one, when the last reference goes."""

    def __init__(self, handle: Any, nbytes: int, form: Hashable = None, home: "Allocator | None" = None):
        self.handle = handle
        self.nbytes = nbytes
        self.form = form
        self.home = home
        self.strides: Shape | None = None  # in bytes, if it holds a grid

    def describe(self, offset: int) -> str:
        if self.strides is None:
            return f"byte {offset} of {self.nbytes}"
        plane, row, voxel = self.strides
        return f"index {(offset // plane, offset % plane // row, offset % row // voxel)}"

    def __del__(self) -> None:
        if self.home is not None:
            self.home.take_back(self.form, self.handle, self.nbytes)


class Allocator:
    def __init__(self, queue: Any, capabilities: Capabilities) -> None:
        self._queue = queue
        self._capabilities = capabilities
        self._idle: list[tuple[Hashable, Any, int]] = []
        self._lock = threading.Lock()
        self._formats: set[tuple[int, int]] | None = None
        self._flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR * capabilities.aborts_when_full

    def buffer(self, nbytes: int) -> Block:
        nbytes = round_up(nbytes, 4)
        if self._capabilities.checked:
            return self._block(nbytes, nbytes, lambda: bounds_checks.guarded_buffer(self._queue, nbytes))
        return self._block(nbytes, nbytes, lambda: cl.Buffer(self._queue.context, self._flags, nbytes))

    def image(self, texels: Shape, channels: str, texel_type: str) -> Block:
        """A 3D image, with OpenCL's names for its format, such as "RGBA" and "FLOAT"."""
        if obstacle := self.image_obstacle(texels, channels, texel_type):
            raise DeviceError(f"Cannot make an image: {obstacle}.")
        form = cl.ImageFormat(getattr(cl.channel_order, channels), getattr(cl.channel_type, texel_type))
        return self._block(
            (texels, channels, texel_type),
            math.prod(texels) * form.itemsize,
            lambda: cl.create_image(self._queue.context, self._flags, form, shape=texels[::-1]),
        )

    def image_obstacle(self, texels: Shape, channels: str, texel_type: str) -> str | None:
        """Why such an image cannot be made, if it cannot."""
        limit = self._capabilities.max_image_shape
        if not self._capabilities.images:
            return "the device has no images"
        if np.greater(texels, limit).any():
            return f"it needs {texels} texels, and the device's images end at {limit}"
        if self._formats is None:
            self._formats = {
                (form.channel_order, form.channel_data_type)
                for form in cl.get_supported_image_formats(
                    self._queue.context, cl.mem_flags.READ_WRITE, cl.mem_object_type.IMAGE3D
                )
            }
        if (getattr(cl.channel_order, channels), getattr(cl.channel_type, texel_type)) not in self._formats:
            return f"the device has no {channels} {texel_type} images"
        return None

    def take_back(self, form: Hashable, handle: Any, nbytes: int) -> None:
        # The garbage collector may call this while the lock is held; the block is then simply freed.
        if not self._lock.acquire(blocking=False):
            return
        try:
            self._idle.append((form, handle, nbytes))
            limit = self._capabilities.memory * _MAX_IDLE_SHARE
            while len(self._idle) > _MAX_IDLE_BLOCKS or sum(entry[2] for entry in self._idle) > limit:
                del self._idle[0]
        finally:
            self._lock.release()

    def trim(self, count: int) -> None:
        """Frees all idle blocks but the `count` newest."""
        with self._lock:
            del self._idle[: max(len(self._idle) - count, 0)]

    def check_size(self, nbytes: int) -> None:
        if nbytes > self._capabilities.max_alloc:
            raise DeviceMemoryError(
                f"This needs {nbytes} bytes in one allocation, and the device allows "
                f"{self._capabilities.max_alloc}. Use a smaller region, a narrower type or another device."
            )

    def _block(self, form: Hashable, nbytes: int, create: Callable[[], Any]) -> Block:
        check_not_inherited()
        self.check_size(nbytes)
        with self._lock:
            for position in reversed(range(len(self._idle))):
                if self._idle[position][0] == form:
                    return Block(self._idle.pop(position)[1], nbytes, form, self)
            try:
                return Block(self._allocate(nbytes, create), nbytes, form, self)
            except (cl.Error, MemoryError):
                self._idle.clear()
                self._queue.finish()
            try:
                return Block(self._allocate(nbytes, create), nbytes, form, self)
            except (cl.Error, MemoryError) as error:
                raise DeviceMemoryError(
                    f"The device has no room for {nbytes} more bytes, of its {self._capabilities.memory}. "
                    "Delete fields that are no longer needed, or use a smaller region."
                ) from error

    def _allocate(self, nbytes: int, create: Callable[[], Any]) -> Any:
        """Fails now, where that can be handled, rather than at the first use."""
        # Linux grants memory that it does not have, and kills the process that comes to use it.
        may_be_overdrawn = (
            self._capabilities.has_unified_memory and sys.platform == "linux" and nbytes > _ALWAYS_FITS
        )
        if may_be_overdrawn and nbytes > resources.available_memory(with_swap=True):
            raise MemoryError
        handle = create()
        if self._capabilities.kind == "gpu" and not self._capabilities.checked:
            enqueue(
                cl.enqueue_migrate_mem_objects,
                self._queue,
                [handle],
                cl.mem_migration_flags.CONTENT_UNDEFINED,
            )
        return handle


def copy_box(
    queue: Any,
    target: Block,
    source: Block,
    origin: Shape,
    region: Shape,
    pitches: tuple[tuple[int, int], ...],
    target_origin: Shape = (0, 0, 0),
) -> None:
    """Copies a box of `source` into `target`. The origins and `region` are (bytes, rows, planes), and
    `pitches` are the row's and the plane's bytes in the target, then in the source."""
    # PoCL crashes on boxes of sub-buffers, so go by way of their parents.
    parents = [
        each.handle.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT) or each.handle for each in (target, source)
    ]
    target_offset, source_offset = (each.handle.get_info(cl.mem_info.OFFSET) for each in (target, source))
    enqueue(
        cl.enqueue_copy,
        queue,
        *parents,
        dst_origin=(target_offset + target_origin[0], *target_origin[1:]),
        src_origin=(source_offset + origin[0], *origin[1:]),
        region=region,
        dst_pitches=pitches[0],
        src_pitches=pitches[1],
    )
