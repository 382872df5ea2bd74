"""Computes a grid's minimum, maximum, sum, mean, norm or dot product on its device."""

import numpy as np

from volkit import kernels
from volkit.errors import DeviceError
from volkit.opencl.voxels.storage import C_TYPES, Storage

_MAX_PARTIALS = 1 << 17


def reduce(
    storage: Storage, operation: str, planes: range | None = None, other: Storage | None = None
) -> int | float:
    """Returns the "min", "max", "sum", "mean" or "norm" of the grid, or its "dot" with `other`.

    The result is a Python number, and covers only `planes` if those are given.
    Each work item reduces some rows, and the host combines their partial results.
    """
    storage = storage.as_buffer()
    other = storage if other is None else other.as_buffer()
    runtime, dtype = storage.runtime, np.promote_types(storage.dtype, other.dtype)
    capabilities = runtime.capabilities
    if np.float64 in (storage.dtype, other.dtype) and not capabilities.fp64:
        raise DeviceError("This device has no float64. Cast the field with .astype(np.float32).")
    # The mean of 64-bit integers must not wrap around, as their sum may.
    needs_floats = operation == "norm" or (operation == "mean" and dtype.itemsize == 8)
    is_integer = dtype.kind != "f" and not needs_floats
    total_dtype = np.dtype(
        ("u8" if dtype.kind == "u" else "i8") if is_integer else "f8" if capabilities.fp64 else "f4"
    )
    constants = {
        operation.upper(): 1,
        "TOTAL": C_TYPES[total_dtype.name],
        "USES_FP64": total_dtype == np.float64,
    }
    for prefix, each in (("", storage), ("OTHER_", other)):
        constants |= {
            f"{prefix}ELEMENT": C_TYPES[each.dtype.name],
            f"{prefix}HALVES": each.dtype == np.float16,
        }
    kernel = runtime.kernel(kernels.source("common/reduce.cl", constants), "reduce")

    planes, height = planes or range(storage.shape[0]), storage.shape[1]
    rows, (group,) = len(planes) * height, runtime.fit_group(kernel, (1 if capabilities.is_cpu else 64,))
    count = group * min(rows, min(_MAX_PARTIALS, capabilities.max_alloc // 8) // group)
    block = runtime.allocator.buffer(count * total_dtype.itemsize)
    sizes = (
        np.int64(planes.start * height),
        np.int64(rows),
        np.int32(storage.shape[2]),
        np.int32(storage.pitch),
        np.int32(other.pitch),
    )
    runtime.launch(kernel, (count,), (group,), [storage.block, other.block, block, *sizes])
    partials = runtime.download(block, count, total_dtype)
    if operation in ("min", "max"):
        extreme: int | float = getattr(partials, operation)().item()
        return extreme
    with np.errstate(over="ignore", invalid="ignore"):
        result = partials.sum(dtype=total_dtype if is_integer else np.float64)
    total: int | float = (np.sqrt(result) if operation == "norm" else result).item()
    return total / (rows * storage.shape[2]) if operation == "mean" else total
