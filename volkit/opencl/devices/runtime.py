"""Builds and launches kernels within a device's capabilities."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from volkit.checks import Shape
from volkit.errors import DeviceError, DeviceMemoryError
from volkit.host import build_notices
from volkit.opencl.devices.selection import Connection
from volkit.opencl.drivers.driver import cl, enqueue, enqueue_lock
from volkit.opencl.memory.allocator import Allocator, Block
from volkit.opencl.memory.transfers import Transfers
from volkit.opencl.programs import bounds_checks
from volkit.opencl.programs.builds import Build, KernelSource
from volkit.opencl.programs.compiler import Kernel
from volkit.rounding import round_up

ScalarT = TypeVar("ScalarT", bound=np.generic)

# This is added to each launch's expected time, so that tiny launches cannot queue without limit.
_LAUNCH_OVERHEAD_SECONDS = 2e-5


class DeviceLimits(NamedTuple):
    """The options of a `Device` that make it allow less than its hardware does."""

    restrict: str | None
    max_alloc: int | None
    checked: bool


class Runtime:
    """The working side of a `Device`: it builds and launches kernels, and holds its queue and allocator."""

    def __init__(self, connection: Connection, limits: DeviceLimits) -> None:
        self.connection = connection
        self.limits = limits
        self.queue = connection.queue
        self.capabilities = capabilities = connection.capabilities.restricted(*limits)
        self.allocator = Allocator(self.queue, capabilities)
        self.transfers = Transfers(self.queue, capabilities, connection.pacer)
        self.pacer = connection.pacer
        self._validated: dict[tuple[str, str, bool, int | None], Kernel] = {}

    def kernel(
        self, source: str, name: str, exact_division: bool = False, registers: int | None = None
    ) -> Kernel:
        """Returns the kernel `name` of `source`, which is built at most once.

        `exact_division` asks for correctly rounded division, and `registers` limits an item's registers. Each
        applies only where the driver has it.
        """
        if (kernel := self._validated.get(key := (source, name, exact_division, registers))) is not None:
            return kernel
        self.capabilities.check_source(source)
        kernel = self.connection.builder.kernel(self._build_of(KernelSource(*key)))
        if kernel.local_memory > self.capabilities.local_memory:
            raise DeviceError(
                f"A kernel needs {kernel.local_memory} bytes of local memory, "
                f"and the device has {self.capabilities.local_memory}."
            )
        self._validated[key] = kernel
        return kernel

    def build_ahead(self, sources: Iterable[KernelSource], on_all_cores: bool = False) -> bool:
        """Starts to build these kernels in the background, in this order, in place of any that still wait.

        A core is left to the foreground, which builds too, unless `on_all_cores`. Returns whether any of them
        needs building.
        """
        builds = (self._build_of(each) for each in sources if each not in self._validated)
        return self.connection.builder.build_ahead(builds, on_all_cores)

    def _build_of(self, source: KernelSource) -> Build:
        options: tuple[str, ...] = ()
        if source.exact_division and self.capabilities.exact_division:
            options += ("-cl-fp32-correctly-rounded-divide-sqrt",)
        if source.registers and self.capabilities.limits_registers:
            options += (f"-cl-nv-maxrregcount={source.registers}",)
        text = bounds_checks.instrumented(source.text) if self.capabilities.checked else source.text
        return Build(text, source.name, options)

    def group_limit(self, kernel: Kernel) -> int:
        """Returns the most items in a work group. A built kernel's limit may be below the device's."""
        return min(kernel.max_group, self.capabilities.max_group)

    def fit_group(self, kernel: Kernel, wanted: Sequence[int]) -> tuple[int, ...]:
        """Returns the work-group shape `wanted`, halved until this kernel can run it on this device."""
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
        self.launch_groups(kernel, self.whole_groups(kernel, items, group), tuple(group), arguments, seconds)

    def launch_groups(
        self,
        kernel: Kernel,
        items: tuple[int, ...],
        group: tuple[int, ...],
        arguments: Sequence[object],
        seconds: float,
    ) -> None:
        """Does what `launch` does, with `items` that `whole_groups` has returned."""
        values = _handles(arguments)
        with driver_errors():
            with enqueue_lock:
                event = kernel.enqueue(self.queue, items, group, values)
            self.after_launch(kernel, event, seconds, arguments)

    def bind(
        self,
        kernel: Kernel,
        items: Sequence[int],
        group: Sequence[int],
        arguments: Sequence[object],
        seconds: float = 0.0,
    ) -> "BoundLaunch":
        """Prepares a launch as `launch` does, but returns it to be queued later, and often."""
        whole = self.whole_groups(kernel, items, group)
        with driver_errors():
            return BoundLaunch(self, kernel, whole, tuple(group), arguments, seconds)

    def whole_groups(self, kernel: Kernel, items: Sequence[int], group: Sequence[int]) -> tuple[int, ...]:
        """Rounds `items` up to whole work groups, and raises if the group is too large for the kernel."""
        if math.prod(group) > (most := self.group_limit(kernel)):
            raise DeviceError(f"A group of {group} exceeds the {most} items that this kernel may have here.")
        return tuple(round_up(count, size) for count, size in zip(items, group, strict=True))

    def after_launch(
        self, kernel: Kernel, event: cl.Event, seconds: float, arguments: Sequence[object]
    ) -> None:
        """Caches a new kernel's binary, paces the queue and, on a checked device, verifies the bounds."""
        if kernel.unsaved_cache_key:
            with build_notices.building():
                if self.capabilities.compiles_at_launch:
                    self.finish()
                kernel.save()
        self.pacer.launched(event, seconds + _LAUNCH_OVERHEAD_SECONDS)
        if self.capabilities.checked:
            bounds_checks.verify(self.queue, kernel.source, kernel.handle.function_name, arguments)

    def launch_1d(self, kernel: Kernel, count: int, arguments: Sequence[object]) -> None:
        """Queues a light kernel with at least `count` items in one dimension."""
        self.launch(kernel, (count,), self.fit_group(kernel, (64,)), arguments)

    def upload(self, array: np.ndarray) -> Block:
        """Returns a new buffer that holds a small array, such as a table."""
        if self.capabilities.shares_host_memory and not self.capabilities.checked:
            # To map a buffer would wait for all that is queued, which may be a running simulation's steps.
            return self.allocator.filled_buffer(array)
        block = self.allocator.buffer(array.nbytes)
        self.transfers.upload(block, array.reshape(1, 1, -1), array.dtype, (1, array.size))
        return block

    def to_image(self, block: Block, texels: Shape, channels: str, texel_type: str) -> Block:
        """Returns a copy of a buffer as an image."""
        image = self.allocator.image(texels, channels, texel_type)
        region = {"offset": 0, "origin": (0, 0, 0), "region": texels[::-1]}
        enqueue(cl.enqueue_copy, self.queue, image.handle, block.handle, **region)
        return image

    def concatenate(self, blocks: Sequence[Block]) -> Block:
        """Returns the buffers concatenated. A single buffer is returned as it is."""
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
        """Fills a buffer with zeros."""
        enqueue(cl.enqueue_fill_buffer, self.queue, block.handle, np.uint32(0), 0, block.nbytes)

    def download(self, block: Block, count: int, dtype: DTypeLike) -> np.ndarray:
        """Returns the first `count` elements of a buffer."""
        with driver_errors():
            return self.transfers.fetch(block, count * np.dtype(dtype).itemsize).view(dtype)

    def element(self, block: Block, index: int, dtype: np.dtype[ScalarT]) -> ScalarT:
        """Returns one element of a buffer, and transfers no more than that."""
        one = self.allocator.buffer(dtype.itemsize)
        self._copy(one, block, dtype.itemsize, offset=index * dtype.itemsize)
        value: ScalarT = self.download(one, 1, dtype)[0]
        return value

    def finish(self) -> None:
        """Waits for all the work that is queued so far."""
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
        self._original, self._clone = kernel, kernel.clone()
        # Holding the blocks keeps them from being reused.
        self._arguments = list(arguments)
        self._values = _handles(arguments)
        self._changed = True

    def change(self, position: int, value: np.generic | np.ndarray) -> None:
        """Replaces one scalar argument for the launches that follow."""
        self._values[position], self._changed = value, True

    def enqueue(self) -> None:
        """Queues the launch. The caller must be within `driver_errors`."""
        queue = self._runtime.queue
        with enqueue_lock:
            if self._changed:
                event = self._clone.enqueue(queue, self._items, self._group, self._values)
                self._changed = False
            else:
                event = cl.enqueue_nd_range_kernel(queue, self._clone.handle, self._items, self._group)
        self._runtime.after_launch(self._original, event, self._seconds, self._arguments)


def _handles(arguments: Sequence[object]) -> list[Any]:
    """Returns the arguments with each `Block` replaced by its memory object."""
    return [value.handle if isinstance(value, Block) else value for value in arguments]


class driver_errors:
    """Turns pyopencl's errors into volkit's, within `with`.

    It is a class, since a generator-based context manager would slow each step.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, cl.MemoryError):
            raise DeviceMemoryError(
                f"The device ran out of memory ({error}). Use a smaller region."
            ) from error
        if isinstance(error, cl.Error):
            raise DeviceError(f"The OpenCL driver failed: {error}. Try `volkit doctor`.") from error
