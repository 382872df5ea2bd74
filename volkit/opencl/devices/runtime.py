"""Builds and launches kernels within a device's capabilities."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from volkit.checks import Shape
from volkit.errors import DeviceError, DeviceMemoryError
from volkit.opencl.devices.selection import Connection
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.drivers.driver import cl, enqueue, queueing
from volkit.opencl.memory.allocator import Allocator, Block
from volkit.opencl.memory.transfers import Transfers
from volkit.opencl.programs import bounds_checks, compiler
from volkit.opencl.programs.compiler import Kernel
from volkit.rounding import round_up

# Restricted views of one device differ in what they allow, not in what a source builds to.
_built: dict[tuple[Connection, str, str, tuple[str, ...]], Kernel] = {}
_build_lock = threading.Lock()

_LAUNCH_COST = 2e-5  # seconds; counted so that tiny launches cannot queue without limit


class Runtime:
    def __init__(self, connection: Connection, capabilities: Capabilities) -> None:
        self.queue = connection.queue
        self.capabilities = capabilities
        self.allocator = Allocator(self.queue, capabilities)
        self.transfers = Transfers(self.queue, capabilities, connection.pacer)
        self.pacer = connection.pacer
        self._connection = connection
        self._allowed: dict[tuple[str, str, tuple[str, ...]], Kernel] = {}

    def kernel(
        self, source: str, name: str, exact_division: bool = False, registers: int | None = None
    ) -> Kernel:
        """The one kernel of `source`, built at most once. The options apply where the driver has them."""
        options: tuple[str, ...] = ()
        if exact_division and self.capabilities.exact_division:
            options += ("-cl-fp32-correctly-rounded-divide-sqrt",)
        if registers and self.capabilities.limits_registers:
            options += (f"-cl-nv-maxrregcount={registers}",)
        if (kernel := self._allowed.get((source, name, options))) is not None:
            return kernel
        self.capabilities.check_source(source)
        built_from = bounds_checks.instrumented(source) if self.capabilities.checked else source
        key = self._connection, built_from, name, options
        with _build_lock:
            if key not in _built:
                _built[key] = compiler.build(self.queue.context, self.queue.device, built_from, name, options)
        kernel = _built[key]
        if kernel.local_memory > self.capabilities.local_memory:
            raise DeviceError(
                f"A kernel needs {kernel.local_memory} bytes of local memory, "
                f"and the device has {self.capabilities.local_memory}."
            )
        self._allowed[source, name, options] = kernel
        return kernel

    def group_limit(self, kernel: Kernel) -> int:
        """The most items in a group. A kernel's own limit is known once it is built, and may be the lower."""
        return min(kernel.max_group, self.capabilities.max_group)

    def fit_group(self, kernel: Kernel, wanted: Sequence[int]) -> tuple[int, ...]:
        """`wanted`, halved until this kernel can run it on this device."""
        group = [min(pair) for pair in zip(wanted, self.capabilities.max_group_shape, strict=False)]
        while math.prod(group) > self.group_limit(kernel):
            group[group.index(max(group))] //= 2
        return tuple(group)

    def launch(
        self,
        kernel: Kernel,
        items: Sequence[int],
        group: Sequence[int],
        arguments: Sequence[object],
        seconds: float = 0.0,
    ) -> None:
        """Queues at least `items` work items, in whole groups. `seconds` is the expected running time."""
        values = _handles(arguments)
        with driver_errors():
            with queueing:
                event = kernel.enqueue(
                    self.queue, self._whole_groups(kernel, items, group), tuple(group), values
                )
            self._launched(kernel, event, seconds, arguments)

    def bind(
        self,
        kernel: Kernel,
        items: Sequence[int],
        group: Sequence[int],
        arguments: Sequence[object],
        seconds: float = 0.0,
    ) -> "BoundLaunch":
        """As `launch`, but for queueing later, and often."""
        whole = self._whole_groups(kernel, items, group)
        with driver_errors():
            return BoundLaunch(self, kernel, whole, tuple(group), arguments, seconds)

    def _whole_groups(self, kernel: Kernel, items: Sequence[int], group: Sequence[int]) -> tuple[int, ...]:
        if math.prod(group) > (most := self.group_limit(kernel)):
            raise DeviceError(f"A group of {group} exceeds the {most} items that this kernel may have here.")
        return tuple(round_up(count, size) for count, size in zip(items, group, strict=True))

    def _launched(self, kernel: Kernel, event: Any, seconds: float, arguments: Sequence[object]) -> None:
        if kernel.unsaved_as:
            if self.capabilities.compiles_at_launch:
                self.finish()
            kernel.save()
        self.pacer.launched(event, seconds + _LAUNCH_COST)
        if self.capabilities.checked:
            bounds_checks.verify(self.queue, kernel.source, arguments)

    def launch_each(self, kernel: Kernel, count: int, arguments: Sequence[object]) -> None:
        """Queues a light kernel with at least `count` items in one dimension."""
        self.launch(kernel, (count,), self.fit_group(kernel, (64,)), arguments)

    def upload(self, array: NDArray[Any]) -> Block:
        """A new buffer holding a small table."""
        block = self.allocator.buffer(array.nbytes)
        self.transfers.upload(block, array.reshape(1, 1, -1), array.dtype, array.size)
        return block

    def to_image(self, block: Block, texels: Shape, channels: str, texel_type: str) -> Block:
        """A copy of a buffer, as an image."""
        image = self.allocator.image(texels, channels, texel_type)
        region = {"offset": 0, "origin": (0, 0, 0), "region": texels[::-1]}
        enqueue(cl.enqueue_copy, self.queue, image.handle, block.handle, **region)
        return image

    def joined(self, blocks: Sequence[Block]) -> Block:
        """Buffers, end to end."""
        if len(blocks) == 1:
            return blocks[0]
        whole, start = self.allocator.buffer(sum(block.nbytes for block in blocks)), 0
        for block in blocks:
            self._copy(whole, block, block.nbytes, target_offset=start)
            start += block.nbytes
        return whole

    def _copy(
        self, target: Block, source: Block, nbytes: int, target_offset: int = 0, offset: int = 0
    ) -> None:
        places = {"byte_count": nbytes, "src_offset": offset, "dst_offset": target_offset}
        enqueue(cl.enqueue_copy, self.queue, target.handle, source.handle, **places)

    def clear(self, block: Block) -> None:
        enqueue(cl.enqueue_fill_buffer, self.queue, block.handle, np.uint32(0), 0, block.nbytes)

    def download(self, block: Block, count: int, dtype: DTypeLike) -> NDArray[Any]:
        """The first `count` elements of a buffer."""
        with driver_errors():
            return self.transfers.fetch(block, count * np.dtype(dtype).itemsize).view(dtype)

    def element(self, block: Block, index: int, dtype: np.dtype[Any]) -> Any:
        one = self.allocator.buffer(dtype.itemsize)
        self._copy(one, block, dtype.itemsize, offset=index * dtype.itemsize)
        return self.download(one, 1, dtype)[0]

    def finish(self) -> None:
        with driver_errors():
            self.pacer.finish()


class BoundLaunch:
    """A launch whose arguments are set once, on a kernel object of its own."""

    def __init__(
        self,
        runtime: Runtime,
        kernel: Kernel,
        items: tuple[int, ...],
        group: tuple[int, ...],
        arguments: Sequence[object],
        seconds: float,
    ) -> None:
        self._runtime, self._items, self._group, self._seconds = runtime, items, group, seconds
        self._original, self._twin = kernel, kernel.twin()
        # Holding the blocks keeps them from being handed on.
        self._arguments = list(arguments)
        self._values = _handles(arguments)
        self._changed = True

    def change(self, position: int, value: np.generic | NDArray[Any]) -> None:
        self._values[position], self._changed = value, True

    def enqueue(self) -> None:
        """To be called within `driver_errors`."""
        queue = self._runtime.queue
        with queueing:
            if self._changed:
                event = self._twin.enqueue(queue, self._items, self._group, self._values)
                self._changed = False
            else:
                event = cl.enqueue_nd_range_kernel(queue, self._twin.handle, self._items, self._group)
        self._runtime._launched(self._original, event, self._seconds, self._arguments)


def _handles(arguments: Sequence[object]) -> list[Any]:
    return [value.handle if isinstance(value, Block) else value for value in arguments]


class driver_errors:
    """Within `with`, the driver's errors become volkit's. A class, since a generator would slow each step."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, cl.MemoryError):
            raise DeviceMemoryError(
                f"The device ran out of memory ({error}). Use a smaller region."
            ) from error
        if isinstance(error, cl.Error):
            raise DeviceError(f"The OpenCL driver failed: {error}. Try `volkit doctor`.") from error
