"""Converts voxels to a type that the kernels sample. 8- and 16-bit data and float32 stay as they are.

Wider types become float32, less an offset and times a power of two where float32 would lose their contrast.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from volkit import kernels
from volkit.opencl import field as fields
from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.field import Field
from volkit.opencl.voxels.storage import C_TYPES, MemoryLayout, Storage
from volkit.rounding import divide_up

_PROBES = 4096
FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class ValueScale:
    """Converts stored values to true ones: true = offset + stored * factor * 2**exponent.

    Its repr is a part of the level cache's keys.
    """

    offset: float | np.number = 0
    exponent: int = 0
    factor: float = 1.0

    def true(self, stored: float) -> float:
        return float(self.offset) + math.ldexp(stored * self.factor, self.exponent)

    def true_array(self, stored: np.ndarray) -> NDArray[np.float64]:
        return np.asarray(float(self.offset) + np.ldexp(stored * self.factor, self.exponent))

    def stored(self, true: float) -> float:
        with np.errstate(over="ignore"):
            value = np.ldexp(true - float(self.offset), -self.exponent) / self.factor
            return float(np.clip(value, -FLOAT32_MAX, FLOAT32_MAX))


def exact_number(value: float) -> float:
    """Returns the value as a float, unless it is an integer that no float holds."""
    return value if isinstance(value, int) and float(value) != value else float(value)


def is_sampled_type(dtype: np.dtype) -> bool:
    """Returns whether the kernels sample this type as it is."""
    return dtype.itemsize <= 2 or (dtype.kind, dtype.itemsize) == ("f", 4)


def to_sampled_type(voxels: Field | np.ndarray, device: Device) -> tuple[Field, ValueScale]:
    """Returns the voxels on the device in a type that the kernels sample, and their scale."""
    dtype = voxels.dtype
    if is_sampled_type(dtype):
        return (voxels if isinstance(voxels, Field) else fields.dense_field(voxels, device)), ValueScale()
    if isinstance(voxels, Field) and (dtype.kind != "f" or runtime_of(device).capabilities.fp64):
        return _convert_on_device(voxels)
    scale = scale_for(array := np.asarray(voxels))
    return fields.dense_field(in_float32(array, scale), device), scale


def as_float32(field: Field) -> Field:
    return field if field.dtype == np.float32 else field.astype(np.float32)


def _choose_scale(probes: np.ndarray) -> ValueScale:
    """Chooses a scale from a sample of the values. It goes by medians, so that outliers have no say."""
    values = np.unique(probes[np.isfinite(probes)])
    if not values.size:
        return ValueScale()
    middle = values[(values.size - 1) // 2]
    with np.errstate(over="ignore"):
        distances = np.abs(difference(values, middle))
    spread = float(np.median(distances[distances > 0])) if values.size > 1 else 0.0
    offset = middle if abs(float(middle)) > 1e3 * spread else 0
    if spread == 0 or values.dtype.kind != "f":
        return ValueScale(offset)
    # A Gaussian's tails fill most of a grid, yet its peak must not overflow.
    spread = max(spread, min(float(distances.max()), 1e308) * 1e-15)
    return ValueScale(offset, 0 if 1e-15 <= spread < 1e15 else math.frexp(min(spread, 1e308))[1])


def difference(values: np.ndarray, offset: float | np.number) -> np.ndarray:
    """Returns `values - offset`, without overflow for integers."""
    if values.dtype.kind == "f":
        return np.asarray(values - offset)
    # Unsigned arithmetic wraps, so the larger less the smaller is exact for every integer type.
    distance = np.maximum(values, offset).astype(np.uint64) - np.minimum(values, offset).astype(np.uint64)
    return np.asarray(np.where(values < offset, -1.0, 1.0) * distance)


def scale_for(array: np.ndarray) -> ValueScale:
    """Chooses an array's scale, from random voxels and each plane's extremes."""
    picks = np.random.default_rng(0).integers(array.shape, size=(_PROBES, 3))
    extremes = [reduce.reduce(array, axis=(1, 2)) for reduce in (np.fmin, np.fmax)]
    return _choose_scale(np.concatenate([array[tuple(picks.T)], *extremes]))


def in_float32(array: np.ndarray, scale: ValueScale) -> NDArray[np.float32]:
    """Returns an array's stored values under this scale, converting a plane at a time."""
    result = np.empty(array.shape, np.float32)
    with np.errstate(over="ignore", under="ignore"):
        for z, plane in enumerate(array):
            result[z] = (
                plane if scale == ValueScale() else np.ldexp(difference(plane, scale.offset), -scale.exponent)
            )
    return result


def _convert_on_device(field: Field) -> tuple[Field, ValueScale]:
    wide = fields.storage_of(field).to(MemoryLayout.DENSE)
    runtime, count = wide.runtime, math.prod(wide.shape)
    constants = {"WIDE": C_TYPES[wide.dtype.name], "USES_FP64": wide.dtype.kind == "f"}
    measuring, converting = (
        runtime.kernel(
            kernels.source("rendering/preprocessing/to_float32.cl", constants | {"FIND_EXTREMES": finds}),
            "to_float32",
        )
        for finds in (True, False)
    )

    run = divide_up(count, min(4 * _PROBES, runtime.capabilities.max_alloc // 16))
    runs = divide_up(count, run)
    found = runtime.allocator.buffer(2 * runs * wide.dtype.itemsize)
    runtime.launch_1d(measuring, runs, [wide.block, found, np.uint64(count), np.uint64(run)])
    scale = _choose_scale(runtime.download(found, 2 * runs, wide.dtype))

    result = Storage.empty(runtime, wide.shape, np.dtype(np.float32), MemoryLayout.DENSE)
    arguments = [
        wide.block,
        result.block,
        np.uint64(count),
        wide.dtype.type(scale.offset),
        np.int32(scale.exponent),
    ]
    runtime.launch_1d(converting, count, arguments)
    return fields.wrap(field.device, result), scale
