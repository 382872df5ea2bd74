"""Steps that pick one of a window's voxels. They work in the voxels' own type, so they are exact."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.ndimage import steps
from volkit.ndimage.filters import arguments
from volkit.ndimage.steps import Value, Window


def pick(value: Value, window: Window, dtype: np.dtype) -> Value:
    """SciPy casts the constant to the voxels' type, and so too all weights but the first."""
    window = replace(window, cval=as_type(window.cval, value.dtype))
    if window.weights is None:
        return steps.cast(steps.apply(window, [value], value.dtype), dtype)
    cast = window.weights.astype(value.dtype) if value.dtype.kind == "f" else np.trunc(window.weights)
    return steps.apply(replace(window, weights=np.append(window.weights[0], cast[1:])), [value], dtype)


def pick_along(value: Value, window: Window, dtype: np.dtype) -> Value:
    """On a line, a constant that the voxels' type cannot hold still takes its place in their order."""
    if window.reads_cval and not _serves_as(window.cval, value.dtype, dtype):
        narrow = value.dtype.itemsize <= 2 and _serves_as(window.cval, np.dtype(np.float32), dtype)
        value = steps.cast(value, np.dtype(np.float32 if narrow else np.float64))
    return pick(value, window, dtype)


def _serves_as(number: float, source: np.dtype, result: np.dtype) -> bool:
    """Whether casting it to `source` first keeps both its place and what it gives as a `result`."""
    cast = as_type(number, source)
    if source.kind == "f":
        return cast == number or math.isnan(number) or result == source
    return cast == number or (abs(cast - number) < 1 and result.kind != "f")


def as_type(number: float, dtype: np.dtype) -> float:
    """As C casts it: integers are cut towards zero, and wrap around."""
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return float(dtype.type(number))
    span = 1 << 8 * dtype.itemsize
    below = span // 2 * (dtype.kind == "i")
    whole = ((int(number) if math.isfinite(number) else 0) + below) % span - below
    return whole != 0 if dtype.kind == "b" else whole


def footprint_of(footprint: Any, ndim: int) -> NDArray[np.bool_]:
    return np.asarray(arguments.real_array("footprint", footprint, ndim) != 0)
