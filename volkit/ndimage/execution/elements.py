"""The host's side of elements.cl: what a kernel computes in, and how it is told of a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.errors import DeviceError
from volkit.ndimage.steps import Window
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.voxels.storage import C_TYPES, MemoryLayout, Storage
from volkit.rounding import divide_up
from volkit.stencils.graph.boundaries import RULES

_TYPES = [np.dtype(code) for code in ("?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8")]
CPU_LANES, GPU_LANES = 8, 4


@dataclass(frozen=True)
class ComputeType:
    """A real, or an integer for keys."""

    dtype: np.dtype[Any]

    def constants(self, lanes: int) -> dict[str, object]:
        """Returns what elements.cl needs to have defined, for vectors of that many voxels."""
        return {
            "USES_FP64": self.dtype == np.float64,
            "WORK": C_TYPES[self.dtype.name],
            "KEYS": self.dtype.kind == "i",
            "WIDE": self.dtype.itemsize == 8,
            "LANES": lanes,
            "UNALIGNED": lanes == CPU_LANES,
        }

    def scalar(self, number: float, dtype: np.dtype[Any]) -> Any:
        """What a kernel makes of a voxel of `dtype` that holds `number`."""
        if self.dtype.kind == "f":
            with np.errstate(over="ignore"):
                return self.dtype.type(number)
        if dtype.kind == "f":
            top = (1 << 8 * dtype.itemsize - 1) - 1
            bits = int(np.array(number, dtype).view(f"i{dtype.itemsize}"))
            return self.dtype.type(bits & top if np.isnan(number) else bits ^ top if bits < 0 else bits)
        shifted = dtype.kind == "u" and dtype.itemsize == self.dtype.itemsize
        return self.dtype.type(int(number) - shifted * (1 << 8 * dtype.itemsize - 1))

    def nudge(self, windows: Sequence[Window]) -> Any:
        """The most that rounding can take from a sum of positive terms, as a share of it."""
        taps = max(len(window.offsets) for window in windows)
        return self.dtype.type((taps + 2) * np.finfo(self.dtype).epsneg if self.dtype.kind == "f" else 0)


def compute_type_for(
    window: Window, source: np.dtype[Any], target: np.dtype[Any], can: Capabilities
) -> ComputeType:
    if window.weights is None:
        return ComputeType(np.dtype(np.int64 if source.itemsize == 8 else np.int32))
    if window.reduction != "sum":
        return real_for([source, target], can, gains_from_more=True)
    if target.kind == "f":
        sizes = abs(window.weights[window.weights != 0])
        return real_for([source, target], can, gains_from_more=bool(((sizes < 1e-37) | (sizes > 1e37)).any()))
    # Integers must come out within one count.
    largest = max(
        256.0 ** (target if source.kind == "f" else source).itemsize, abs(window.cval) * window.sees_cval
    )
    may_cancel = source.kind == "f" and (window.weights < 0).any()
    error = largest * abs(window.weights).sum() * (len(window.weights) + 2) * np.finfo(np.float32).epsneg
    return real_for([source], can, gains_from_more=bool(error > 0.5 or may_cancel))


def real_for(
    dtypes: Sequence[np.dtype[Any]], can: Capabilities, gains_from_more: bool = False
) -> ComputeType:
    """float32, if that holds all of these types."""
    wide = [dtype for dtype in dtypes if not np.can_cast(dtype, np.float32)]
    if wide and not can.fp64:
        raise DeviceError(
            f"This filter needs float64 for {wide[0].name}, and the device has none. "
            "Cast the data with .astype(np.float32)."
        )
    return ComputeType(np.dtype(np.float64 if wide or (gains_from_more and can.fp64) else np.float32))


def type_code(dtype: np.dtype[Any]) -> int:
    return _TYPES.index(dtype)


def last_vector(storage: Storage) -> int:
    width = storage.shape[2]
    return width - CPU_LANES if storage.layout is MemoryLayout.DENSE else (width - 1) & -CPU_LANES


def layout(storage: Storage) -> NDArray[np.int32]:
    return np.array(
        [*storage.shape[::-1], storage.pitch, type_code(storage.dtype), last_vector(storage)], np.int32
    )


def rule_code(rule: str) -> int:
    return RULES.index(rule)


def flip(window: Window) -> np.int32:
    return np.int32(-(window.reduction == "max"))


def lanes_of(can: Capabilities) -> int:
    return CPU_LANES if can.is_cpu else GPU_LANES


def row_items(can: Capabilities, shape: Sequence[int], lanes: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The items and the group for a kernel in which a CPU's item takes a row, and a GPU's a vector."""
    depth, height, width = shape
    if can.is_cpu:
        return (1, height, depth), (1, 4, 1)
    return (divide_up(width, lanes), height, depth), (32, 4, 1) if height > 1 else (128, 1, 1)
