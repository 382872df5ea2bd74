"""Casts grids on their device, and copies them from and to buffers with any strides."""

from functools import cache
from typing import NamedTuple

import numpy as np

from volkit import kernels
from volkit.checks import Shape
from volkit.dlpack import BFLOAT16
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels.storage import C_TYPES, MemoryLayout, Storage, vector4
from volkit.rounding import divide_up

# Each item loops over the rows and planes beyond these, since drivers limit a launch's higher dimensions.
_MAX_ROWS, _MAX_PLANES = 1 << 15, 64


class Strided(NamedTuple):
    """Where a grid lies in a buffer. The strides, (z, y, x), and the offset count elements."""

    block: Block
    type_name: str  # This is NumPy's name, or BFLOAT16.
    strides: tuple[int, ...]
    offset: int = 0

    @classmethod
    def of(cls, storage: Storage) -> "Strided":
        """Describes a storage, or a copy of it if it is an image."""
        storage = storage.as_buffer()
        return cls(storage.block, storage.dtype.name, (storage.height * storage.pitch, storage.pitch, 1))


def cast(storage: Storage, dtype: np.dtype) -> Storage:
    """Returns a padded copy of a grid, cast as by NumPy's `astype`."""
    runtime = storage.runtime
    if dtype == storage.dtype:
        return storage.copy(MemoryLayout.PADDED)
    result = Storage.empty(runtime, storage.shape, dtype, MemoryLayout.PADDED)
    if runtime.capabilities.fp64 or np.float64 not in (dtype, storage.dtype):
        copy(runtime, Strided.of(result), Strided.of(storage), storage.shape)
        return result
    # Such a device can hold float64, but only the host can compute with it.
    storage, values = storage.as_buffer(), np.empty(storage.shape, storage.dtype)
    runtime.transfers.download(storage.block, values, storage.dtype, storage.plane)
    runtime.transfers.upload(result.block, values, dtype, result.plane)
    return result


def copy(runtime: Runtime, target: Strided, source: Strided, shape: Shape) -> None:
    """Queues a copy that casts. A target of under 32 bits must have padded rows."""
    kernel = runtime.kernel(_source(source.type_name, target.type_name), "convert")
    words = divide_up(shape[2], _per_word(target.type_name))
    items = words, min(shape[1], _MAX_ROWS), min(shape[0], _MAX_PLANES)
    group = runtime.fit_group(kernel, (64, 4, 1) if shape[1] > 1 else (256, 1, 1))
    source_place, target_place = (
        np.array([*each.strides[::-1], each.offset], "i8") for each in (source, target)
    )
    arguments = [source.block, source_place, target.block, target_place, vector4(shape)]
    runtime.launch(kernel, items, group, arguments)


def _per_word(type_name: str) -> int:
    return max(4 // np.dtype(type_name).itemsize, 1)


@cache
def _source(source: str, target: str) -> str:
    if source == target == "float64":
        # Bits can be copied on a device that has no float64.
        source = target = "uint64"
    element = "ushort" if source == BFLOAT16 else C_TYPES[source]
    word = "uint" if _per_word(target) > 1 else C_TYPES[target]
    is_float = source in ("float16", BFLOAT16) or (target == "float16" and source != "float64")
    constants = {
        "ELEMENT": element,
        "VALUE": "float" if is_float else element,
        "WORD": word,
        "PER_WORD": _per_word(target),
        # A negative float wraps around on its way to an unsigned type, as it does in NumPy.
        "BY_WAY_OF": "long" if target == "uint32" else word,
        "FROM_HALF": source == "float16",
        "FROM_BFLOAT": source == BFLOAT16,
        "TO_BOOL": target == "bool",
        "TO_HALF": target == "float16",
        "USES_FP64": "float64" in (source, target),
    }
    return kernels.source("common/convert.cl", constants)
