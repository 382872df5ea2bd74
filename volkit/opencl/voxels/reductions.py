"""Computes a grid's minimum, maximum, sum, mean, norm or dot product on its device."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from volkit import kernels
from volkit.errors import DeviceError
from volkit.opencl.devices.runtime import Runtime, driver_errors
from volkit.opencl.programs.compiler import Kernel
from volkit.opencl.voxels.storage import C_TYPES, Storage
from volkit.rounding import divide_up

_MAX_PARTIALS = 1 << 17
_GPU_GROUP = 256
_BATCH = 4  # the vectors that an item loads at once
_BATCHES = 16  # of an item, unless that leaves the device idle or gives too many partial results
_GROUPS_PER_UNIT = 8


class _Rows(NamedTuple):
    """The type of a grid's voxels, the distance between its rows, and the spare rows after each plane."""

    dtype: np.dtype
    pitch: int
    spare: int


class _Launch(NamedTuple):
    """A reduction's launch, with the arguments that follow its buffers, and the partial results it gives."""

    kernel: Kernel
    items: tuple[int]
    group: tuple[int]
    sizes: tuple[object, ...]
    partials: int
    total_dtype: np.dtype


def reduce(
    storage: Storage, operation: str, planes: range | None = None, other: Storage | None = None
) -> int | float:
    """Returns the "min", "max", "sum", "mean" or "norm" of the grid, or its "dot" with `other`.

    The result is a Python number, and covers only `planes` if those are given.
    """
    return start(storage, operation, planes, other)()


def start(
    storage: Storage, operation: str, planes: range | None = None, other: Storage | None = None
) -> Callable[[], int | float]:
    """Queues what `reduce` does, and returns a function that waits for the result, but for no later work.

    The device reduces spans of the grid, and the host combines their partial results.
    """
    storage = storage.as_buffer()
    other = storage if other is None else other.as_buffer()
    runtime, (depth, height, width) = storage.runtime, storage.shape
    planes = planes or range(depth)
    rows = range(planes.start * height, planes.stop * height)
    first, second = (_Rows(each.dtype, each.pitch, each.height - height) for each in (storage, other))
    launch = _launch_for(runtime, operation, rows, height, width, first, second)
    block = runtime.allocator.buffer(launch.partials * launch.total_dtype.itemsize)
    arguments = [storage.block, other.block, block, *launch.sizes]
    runtime.launch_groups(launch.kernel, launch.items, launch.group, arguments, 0.0)
    with driver_errors():
        fetched = runtime.transfers.start_fetch(block, block.nbytes)

    def result() -> int | float:
        with driver_errors():
            return _combined(fetched().view(launch.total_dtype), operation, len(rows) * width)

    return result


def _combined(partials: np.ndarray, operation: str, voxels: int) -> int | float:
    if operation in ("min", "max"):
        extreme: int | float = getattr(partials, operation)().item()
        return extreme
    with np.errstate(over="ignore", invalid="ignore"):
        total: int | float = partials.sum(dtype=np.float64 if partials.dtype.kind == "f" else None).item()
    if operation == "norm":
        return math.sqrt(total)
    return total / voxels if operation == "mean" else total


def _total_dtype(operation: str, dtype: np.dtype, has_float64: bool) -> np.dtype:
    """Returns the type in which the device reduces voxels of `dtype`."""
    if operation in ("min", "max"):
        return np.dtype(f"{'i' if dtype.kind == 'b' else dtype.kind}{max(dtype.itemsize, 4)}")
    # The mean of 64-bit integers must not wrap around, as their sum may.
    if dtype.kind == "f" or operation == "norm" or (operation == "mean" and dtype.itemsize == 8):
        return np.dtype("f8" if has_float64 else "f4")
    return np.dtype("u8" if dtype.kind == "u" else "i8")


def _identity(operation: str, dtype: np.dtype) -> str:
    """Returns OpenCL's name for the value that leaves a result of `dtype` as it is."""
    if operation not in ("min", "max") or (operation == "max" and dtype.kind == "u"):
        return "0"
    if dtype.kind == "f":
        return "INFINITY" if operation == "min" else "-INFINITY"
    return f"{C_TYPES[dtype.name].upper()}_{'MAX' if operation == 'min' else 'MIN'}"


@lru_cache(256)
def _launch_for(
    runtime: Runtime, operation: str, rows: range, height: int, width: int, first: _Rows, second: _Rows
) -> _Launch:
    capabilities = runtime.capabilities
    if np.float64 in (first.dtype, second.dtype) and not capabilities.fp64:
        raise DeviceError("This device has no float64. Cast the field with .astype(np.float32).")
    total_dtype = _total_dtype(operation, np.promote_types(first.dtype, second.dtype), capabilities.fp64)
    # Sums in float32 are kept short, and as much as possible is left to the host's float64.
    rounds = total_dtype == np.float32 and operation not in ("min", "max")
    lanes = 8 if max(first.dtype.itemsize, second.dtype.itemsize) < 4 else 4
    if rounds or first.pitch % lanes or second.pitch % lanes:
        lanes = 1
    batch = _BATCH if lanes > 1 else 2 * _BATCH
    in_groups = not rounds and not capabilities.is_cpu
    constants = {
        operation.upper(): 1,
        "TOTAL": C_TYPES[total_dtype.name],
        "IDENTITY": f"((TOTAL){_identity(operation, total_dtype)})",
        "USES_FP64": total_dtype == np.float64,
        "LANES": lanes,
        "BATCH": batch,
        "SKIPS_ROWS": capabilities.is_cpu,
        "IN_GROUPS": _GPU_GROUP * in_groups,
    }
    for prefix, dtype in (("", first.dtype), ("OTHER_", second.dtype)):
        element = "ushort" if dtype == np.float16 else C_TYPES[dtype.name]
        constants |= {
            f"{prefix}ELEMENT": element,
            f"{prefix}VECTOR": f"{element}{lanes if lanes > 1 else ''}",
            f"{prefix}HALVES": dtype == np.float16,
        }
    kernel = runtime.kernel(kernels.source("common/reduce.cl", constants), "reduce")

    most_partials = min(_MAX_PARTIALS, capabilities.max_alloc // 8)
    (group,) = runtime.fit_group(kernel, (1 if capabilities.is_cpu else min(_GPU_GROUP, most_partials),))
    per_group = 1 if in_groups else group
    all_batches = divide_up(len(rows) * divide_up(width, lanes), batch * group)
    filling = all_batches // (_GROUPS_PER_UNIT * capabilities.compute_units)
    batches = max(min(filling, 1 if rounds else _BATCHES), divide_up(all_batches, most_partials // per_group))
    groups = divide_up(all_batches, batches)
    sizes = (
        np.int64(rows.start),
        np.int64(rows.stop),
        *map(np.int32, (height, width, *first[1:], *second[1:], batches)),
    )
    return _Launch(kernel, (groups * group,), (group,), sizes, groups * per_group, total_dtype)
