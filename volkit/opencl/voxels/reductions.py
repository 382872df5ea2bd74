"""A field's least, greatest, sum and norm, found on its device."""

from typing import Any

import numpy as np

from volkit import kernels
from volkit.errors import DeviceError
from volkit.opencl.voxels.storage import C_TYPES, Storage

_MAX_PARTIALS = 1 << 17


def reduce(storage: Storage, operation: str, planes: range | None = None) -> Any:
    """`operation` is "min", "max", "sum" or "norm". The result is a Python number."""
    runtime, dtype = storage.runtime, storage.dtype
    can = runtime.capabilities
    if dtype == np.float64 and not can.fp64:
        raise DeviceError("This device has no float64. Cast the field with .astype(np.float32).")
    whole = dtype.kind != "f" and operation != "norm"
    total = np.dtype(("u8" if dtype.kind == "u" else "i8") if whole else "f8" if can.fp64 else "f4")
    constants = {operation.upper(): 1, "ELEMENT": C_TYPES[dtype.name], "TOTAL": C_TYPES[total.name]}
    constants |= {"USES_FP64": total == np.float64, "HALVES": dtype == np.float16}
    kernel = runtime.kernel(kernels.source("common/reduce.cl", constants), "reduce")

    storage = storage.as_buffer()
    planes, height = planes or range(storage.shape[0]), storage.shape[1]
    rows, (group,) = len(planes) * height, runtime.fit_group(kernel, (1 if can.is_cpu else 64,))
    count = group * min(rows, min(_MAX_PARTIALS, can.max_alloc // 8) // group)
    block = runtime.allocator.buffer(count * total.itemsize)
    sizes = (
        np.int64(planes.start * height),
        np.int64(rows),
        np.int32(storage.shape[2]),
        np.int32(storage.pitch),
    )
    runtime.launch(kernel, (count,), (group,), [storage.block, block, *sizes])
    partials = runtime.download(block, count, total)
    if operation in ("min", "max"):
        return getattr(partials, operation)().item()
    with np.errstate(over="ignore", invalid="ignore"):
        result = partials.sum(dtype=total if whole else np.float64)
    return (np.sqrt(result) if operation == "norm" else result).item()
