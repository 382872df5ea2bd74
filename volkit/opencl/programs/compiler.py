"""Builds a kernel from its source, or loads its binary from the disk cache."""

import logging
import math
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from volkit.errors import DeviceError
from volkit.host import build_notices
from volkit.opencl.drivers import driver
from volkit.opencl.drivers.driver import cl
from volkit.opencl.programs import disk_cache

_log = logging.getLogger("volkit")

# pyopencl generates Python code for each kernel, and warns if two threads generate the same.
_codegen_lock = threading.Lock()

_QUIET = "-w"  # some compilers print their warnings straight to standard error

KernelArgument = cl.Buffer | cl.Image | np.generic | np.ndarray | None


@dataclass
class Kernel:
    """A built kernel, with its largest work group in items and its use of local memory in bytes."""

    handle: cl.Kernel
    program: cl.Program
    source: str
    max_group: int
    local_memory: int
    # A fresh build keeps its key for the disk cache here, until `save` stores it.
    unsaved_cache_key: str | None
    has_argument_types: bool = False

    def enqueue(
        self,
        queue: cl.CommandQueue,
        items: tuple[int, ...],
        group: tuple[int, ...],
        values: Sequence[KernelArgument],
    ) -> cl.Event:
        """Queues a launch. `values` are memory objects, and NumPy values that are passed as their bytes."""
        if not self.has_argument_types:
            # Otherwise pyopencl finds each argument's type by trial, which costs more than the launch.
            dtypes = [np.void if isinstance(value, np.generic | np.ndarray) else None for value in values]
            with _codegen_lock:
                self.handle.set_scalar_arg_dtypes(dtypes)
            self.has_argument_types = True
        return self.handle(queue, items, group, *values)

    def clone(self) -> "Kernel":
        """Returns a kernel with the same code, whose arguments are set independently."""
        return replace(
            self, handle=_create_handle(self.program, self.handle.function_name), has_argument_types=False
        )

    def save(self) -> None:
        """Stores a fresh build's binary in the disk cache."""
        if self.unsaved_cache_key and (binary := self.program.binaries[0]):
            disk_cache.KERNELS.store(self.unsaved_cache_key, bytes(binary))
        self.unsaved_cache_key = None


def identity_of(device: cl.Device) -> tuple[str, ...]:
    """Returns what a binary depends on in its device."""
    return device.platform.version, device.name, device.driver_version


def _cache_key(device: cl.Device, source: str, options: tuple[str, ...]) -> str:
    return disk_cache.key(source, _QUIET, *options, *identity_of(device))


def is_cached(device: cl.Device, source: str, options: tuple[str, ...]) -> bool:
    return disk_cache.KERNELS.has(_cache_key(device, source, options))


def build(context: cl.Context, device: cl.Device, source: str, name: str, options: tuple[str, ...]) -> Kernel:
    """Returns the kernel `name` of `source`. If the cached binary fails, it is built from source again."""
    key, options = _cache_key(device, source, options), (_QUIET, *options)
    # A user's context may hold other devices, whose binaries would be listed first.
    cacheable = len(context.devices) == 1
    binary = disk_cache.KERNELS.load(key) if cacheable else None

    def attempt(binary: bytes | None) -> Kernel:
        # This filter stays, since restoring the filters from a thread would undo what other threads have set.
        warnings.filterwarnings("ignore", "Non-empty compiler output", cl.CompilerWarning)
        if binary is None:
            program = _build_from_source(context, device, source, options)
        else:
            program = cl.Program(context, [device], [binary]).build(list(options))
        handle, info = _create_handle(program, name), cl.kernel_work_group_info
        return Kernel(
            handle,
            program,
            source,
            max_group=_group_limit(handle, device),
            local_memory=handle.get_work_group_info(info.LOCAL_MEM_SIZE, device),
            unsaved_cache_key=key if cacheable and binary is None else None,
        )

    # Apple's back end reports its failures only when the kernel is made, after a good build.
    with suppress(cl.Error):
        return attempt(binary)
    try:
        return attempt(None)
    except cl.Error as error:
        raise _build_error(device, error) from error


def _create_handle(program: cl.Program, name: str) -> cl.Kernel:
    with _codegen_lock:
        return cl.Kernel(program, name)


def _group_limit(handle: cl.Kernel, device: cl.Device) -> int:
    """Returns the most items that a work group of this kernel may have."""
    info = cl.kernel_work_group_info
    limit = int(handle.get_work_group_info(info.WORK_GROUP_SIZE, device))
    if "cl_nv_compiler_options" not in device.extensions:
        return limit
    # NVIDIA reports 256 for every kernel, but builds each for the group that it requires.
    return max(limit, math.prod(handle.get_work_group_info(info.COMPILE_WORK_GROUP_SIZE, device)))


def _build_error(device: cl.Device, error: Exception) -> DeviceError:
    return DeviceError(f"{device.name} could not build a kernel. Try `volkit doctor`.\n{error}")


def _build_from_source(
    context: cl.Context, device: cl.Device, source: str, options: tuple[str, ...]
) -> cl.Program:
    _log.debug("Building a kernel for %s", device.name)
    try:
        with build_notices.building(), driver.scratch_space_for_build():
            program: cl.Program = cl.Program(context, source).build(list(options), devices=[device])
            return program
    except cl.Error as error:
        raise _build_error(device, error) from error
