"""Builds kernels, once for each source, device and driver."""

import logging
import math
import threading
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from volkit.errors import DeviceError
from volkit.opencl.drivers import driver
from volkit.opencl.drivers.driver import cl
from volkit.opencl.programs import disk_cache

_log = logging.getLogger("volkit")

# pyopencl writes Python for each kernel, and warns if two threads write the same.
_generating = threading.Lock()


@dataclass
class Kernel:
    handle: Any
    program: Any
    source: str
    max_group: int
    local_memory: int
    # The disk cache's name for a fresh build, until it is stored there.
    unsaved_as: str | None
    typed: bool = False

    def enqueue(self, queue: Any, items: tuple[int, ...], group: tuple[int, ...], values: list[Any]) -> Any:
        """`values` are memory objects, and NumPy values that are passed as their bytes."""
        if not self.typed:
            # Untold, pyopencl finds each argument's kind by trial, at more than the cost of a launch.
            kinds = [np.void if isinstance(value, np.generic | np.ndarray) else None for value in values]
            with _generating:
                self.handle.set_scalar_arg_dtypes(kinds)
            self.typed = True
        return self.handle(queue, items, group, *values)

    def twin(self) -> "Kernel":
        """The same code, with arguments of its own."""
        return replace(self, handle=_handle(self.program, self.handle.function_name), typed=False)

    def save(self) -> None:
        if self.unsaved_as and (binary := self.program.binaries[0]):
            disk_cache.KERNELS.store(self.unsaved_as, bytes(binary))
        self.unsaved_as = None


def build(context: Any, device: Any, source: str, name: str, options: tuple[str, ...]) -> Kernel:
    # Some compilers print their warnings straight to standard error.
    options = ("-w", *options)
    key = disk_cache.key(source, *options, device.platform.version, device.name, device.driver_version)
    # A user's context may hold other devices, whose binaries would stand first.
    cacheable = len(context.devices) == 1
    binary = disk_cache.KERNELS.load(key) if cacheable else None

    def attempt(binary: bytes | None) -> Kernel:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            if binary is None:
                program = _from_source(context, device, source, options)
            else:
                program = cl.Program(context, [device], [binary]).build(list(options))
        handle, info = _handle(program, name), cl.kernel_work_group_info
        return Kernel(
            handle,
            program,
            source,
            max_group=_group_limit(handle, device),
            local_memory=handle.get_work_group_info(info.LOCAL_MEM_SIZE, device),
            unsaved_as=key if cacheable and binary is None else None,
        )

    # Apple's back end reports its failures only when the kernel is made, after a good build.
    with suppress(cl.Error):
        return attempt(binary)
    try:
        return attempt(None)
    except cl.Error as error:
        raise _failure(device, error) from error


def _handle(program: Any, name: str) -> Any:
    with _generating:
        return cl.Kernel(program, name)


def _group_limit(handle: Any, device: Any) -> int:
    info = cl.kernel_work_group_info
    limit = int(handle.get_work_group_info(info.WORK_GROUP_SIZE, device))
    if "cl_nv_compiler_options" not in device.extensions:
        return limit
    # NVIDIA reports 256 for every kernel, but builds each for the group that it requires.
    return max(limit, math.prod(handle.get_work_group_info(info.COMPILE_WORK_GROUP_SIZE, device)))


def _failure(device: Any, error: Exception) -> DeviceError:
    return DeviceError(f"{device.name} could not build a kernel. Try `volkit doctor`.\n{error}")


def _from_source(context: Any, device: Any, source: str, options: tuple[str, ...]) -> Any:
    _log.debug("Building a kernel for %s", device.name)
    try:
        with driver.room_to_build():
            return cl.Program(context, source).build(list(options), devices=[device])
    except cl.Error as error:
        raise _failure(device, error) from error
