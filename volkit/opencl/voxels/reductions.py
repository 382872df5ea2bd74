"""Computes a grid's minimum, maximum, sum or norm on its device."""

import numpy as np

from volkit import kernels
from volkit.errors import DeviceError
from volkit.opencl.voxels.storage import C_TYPES, Storage

_MAX_PARTIALS = 1 << 17


def reduce(storage: Storage, operation: str, planes: range | None = None) -> int | float:
    """Returns the "min", "max", "sum" or "norm" of the grid, or of its `planes`, as a Python number.

    Each work item reduces some rows, and the host combines their partial results.
    """
    runtime, dtype = storage.runtime, storage.dtype
    capabilities = runtime.capabilities
    if dtype == np.float64 and not capabilities.fp64:
        raise DeviceError("This device has no float64. Cast the field with .astype(np.float32).")
    is_integer = dtype.kind != "f" and operation != "norm"
    total_dtype = np.dtype(
        ("u8" if dtype.kind == "u" else "i8") if is_integer else "f8" if capabilities.fp64 else "f4"
    )
    constants = {operation.upper(): 1, "ELEMENT": C_TYPES[dtype.name], "TOTAL": C_TYPES[total_dtype.name]}
    constants |= {"USES_FP64": total_dtype == np.float64, "HALVES": dtype == np.float16}
    kernel = runtime.kernel(kernels.source("common/reduce.cl", constants), "reduce")

    storage = storage.as_buffer()
    planes, height = planes or range(storage.shape[0]), storage.shape[1]
    rows, (group,) = len(planes) * height, runtime.fit_group(kernel, (1 if capabilities.is_cpu else 64,))
    count = group * min(rows, min(_MAX_PARTIALS, capabilities.max_alloc // 8) // group)
    block = runtime.allocator.buffer(count * total_dtype.itemsize)
    sizes = (
        np.int64(planes.start * height),
        np.int64(rows),
        np.int32(storage.shape[2]),
        np.int32(storage.pitch),
    )
    runtime.launch(kernel, (count,), (group,), [storage.block, block, *sizes])
    partials = runtime.download(block, count, total_dtype)
    if operation in ("min", "max"):
        extreme: int | float = getattr(partials, operation)().item()
        return extreme
    with np.errstate(over="ignore", invalid="ignore"):
        result = partials.sum(dtype=total_dtype if is_integer else np.float64)
    total: int | float = (np.sqrt(result) if operation == "norm" else result).item()
    return total
