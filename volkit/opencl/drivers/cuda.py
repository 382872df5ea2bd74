"""Allocates memory that both CUDA and NVIDIA's OpenCL can use.

CUDA exports an allocation as a file descriptor, which OpenCL imports. The two share no events, so the host
orders them: it waits for one side before it gives work on that memory to the other.
"""

import ctypes
import os
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from typing import Any, cast

import numpy as np

from volkit.errors import DeviceError
from volkit.opencl.drivers.driver import cl, enqueue, is_forked_child
from volkit.rounding import round_up

# DLPack and CUDA's driver both give this number to the legacy default stream.
STREAM = 1

_CL_DEVICE_UUID_KHR, _CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR = 0x106A, 0x2060


class CudaMemory:
    """CUDA's side of a buffer, which lives as long as the buffer's Python object does."""

    def __init__(self, card: "Card", address: int) -> None:
        self.card, self.address = card, address
        # Another library has had it, and may have kernels on it queued even after it has dropped its array.
        self.was_lent = False


def memory_of(handle: object) -> CudaMemory | None:
    """Returns CUDA's side of a buffer, or None if only OpenCL can use it."""
    return getattr(handle, "cuda_memory", None)


class Card:
    """The CUDA device behind an OpenCL queue. It works in the primary context, as array libraries do."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        """Raises DeviceError with the reason, as a clause, if the two cannot share memory."""
        try:
            self._cuda = cuda = import_module("cuda.bindings.driver")
        except ImportError:
            raise DeviceError("cuda-bindings is missing: pip install 'volkit[cuda]'") from None
        self._queue = queue
        # The driver keeps a file descriptor open for each of these.
        self.allocations: weakref.WeakSet[CudaMemory] = weakref.WeakSet()
        self._call(cuda.cuInit, 0)
        # The two number their devices differently, and CUDA_VISIBLE_DEVICES may hide some.
        devices = [self._call(cuda.cuDeviceGet, at) for at in range(self._call(cuda.cuDeviceGetCount))]
        uuids = [bytes(self._call(cuda.cuDeviceGetUuid, each).bytes) for each in devices]
        if (uuid := _uuid_of(queue.device)) not in uuids:
            raise DeviceError("CUDA does not list this device")
        self.ordinal = uuids.index(uuid)
        self._context = self._call(cuda.cuDevicePrimaryCtxRetain, devices[self.ordinal])
        self._properties = properties = cuda.CUmemAllocationProp()
        properties.type = cuda.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = cuda.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = self.ordinal
        self._handle_type = cuda.CUmemAllocationHandleType.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
        properties.requestedHandleTypes = self._handle_type
        least = cuda.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
        self._granularity = self._call(cuda.cuMemGetAllocationGranularity, properties, least)
        self._test()

    def _test(self) -> None:
        """Raises unless CUDA sees what OpenCL writes, and the reverse."""
        buffer, words = self.allocate(8), np.array([0x600DF00D, 0], np.uint32)
        address = cast(CudaMemory, memory_of(buffer)).address
        enqueue(cl.enqueue_copy, self._queue, buffer, words, is_blocking=False).wait()
        self.copy(address + 4, address, 4)
        enqueue(cl.enqueue_copy, self._queue, words, buffer, is_blocking=False).wait()
        if words[1] != 0x600DF00D:
            raise DeviceError("CUDA and OpenCL see different values in shared memory")

    def synchronize(self) -> None:
        """Waits for the work of every library, on every stream."""
        with self._current():
            self._call(self._cuda.cuCtxSynchronize)

    def copy(self, target: int, source: int, nbytes: int) -> None:
        """Copies between two addresses after all of CUDA's queued work, and waits for that."""
        with self._current():
            self._call(self._cuda.cuCtxSynchronize)
            self._call(self._cuda.cuMemcpyDtoD, target, source, nbytes)
            self._call(self._cuda.cuCtxSynchronize)

    def allocate(self, nbytes: int) -> cl.Buffer:
        """Returns a new buffer that has a `CudaMemory`. Raises MemoryError if there is no room."""
        cuda, size = self._cuda, round_up(nbytes, self._granularity)
        access = cuda.CUmemAccessDesc()
        access.location = self._properties.location
        access.flags = cuda.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
        with self._current(), ExitStack() as undo:
            handle = self._call(cuda.cuMemCreate, size, self._properties, 0)
            undo.callback(cuda.cuMemRelease, handle)
            address = self._call(cuda.cuMemAddressReserve, size, 0, 0, 0)
            undo.callback(cuda.cuMemAddressFree, address, size)
            self._call(cuda.cuMemMap, address, size, 0, handle, 0)
            undo.callback(cuda.cuMemUnmap, address, size)
            self._call(cuda.cuMemSetAccess, address, size, [access], 1)
            descriptor = int(self._call(cuda.cuMemExportToShareableHandle, handle, self._handle_type, 0))
            buffer = _imported(self._queue.context, descriptor, size)
            memory = buffer.cuda_memory = CudaMemory(self, int(address))  # type: ignore[attr-defined]
            self.allocations.add(memory)
            weakref.finalize(memory, self._free, undo.pop_all()).atexit = False
        return buffer

    def _free(self, undo: ExitStack) -> None:
        """Frees an allocation once neither side has work queued that could use it."""
        if not is_forked_child():
            enqueue(cl.enqueue_marker, self._queue).wait()
            with self._current(), undo:
                self._cuda.cuCtxSynchronize()

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Makes the context this thread's, and then puts back the one that another library has set."""
        self._call(self._cuda.cuCtxPushCurrent, self._context)
        try:
            yield
        finally:
            self._cuda.cuCtxPopCurrent()

    def _call(self, function: Any, *arguments: object) -> Any:  # noqa: ANN401 (cuda-bindings has no types)
        """Calls CUDA's driver, and returns the value that follows the status, if there is one."""
        try:
            status, *values = function(*arguments)
        except RuntimeError as error:
            raise DeviceError(f"CUDA's driver cannot be loaded ({error})") from error
        if status == self._cuda.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            raise MemoryError
        if status:
            raise DeviceError(f"CUDA's {function.__name__} failed with {status.name}")
        return values[0] if values else None


@cache
def _opencl() -> ctypes.CDLL:
    """Returns the OpenCL library that pyopencl is linked to, for two calls that it does not wrap."""
    return ctypes.CDLL(import_module("pyopencl._cl").__file__)


def _uuid_of(device: cl.Device) -> bytes:
    uuid = ctypes.create_string_buffer(16)
    _opencl().clGetDeviceInfo(
        ctypes.c_void_p(device.int_ptr), _CL_DEVICE_UUID_KHR, ctypes.c_size_t(16), uuid, None
    )
    return uuid.raw


def _imported(context: cl.Context, descriptor: int, nbytes: int) -> cl.Buffer:
    """Returns a buffer of the memory behind a file descriptor, which the driver closes along with it."""
    status = ctypes.c_int()
    try:
        create = _opencl().clCreateBufferWithProperties
    except AttributeError:
        os.close(descriptor)
        raise DeviceError("pyopencl's OpenCL loader is older than version 3.0") from None
    create.restype = ctypes.c_void_p
    pointer = create(
        ctypes.c_void_p(context.int_ptr),
        (ctypes.c_uint64 * 3)(_CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, descriptor, 0),
        ctypes.c_uint64(cl.mem_flags.READ_WRITE),
        ctypes.c_size_t(nbytes),
        None,
        ctypes.byref(status),
    )
    if status.value:
        os.close(descriptor)
        raise DeviceError(f"OpenCL cannot import CUDA's memory (status {status.value})")
    return cast(cl.Buffer, cl.Buffer.from_int_ptr(pointer, retain=False))
