"""The filters that are timed, and their check against SciPy."""

from dataclasses import dataclass
from types import ModuleType
from typing import TypeVar

import numpy as np
from scipy import ndimage as scipy_ndimage

from volkit.opencl.devices.device import Device
from volkit.opencl.field import Field

_Array = TypeVar("_Array")

_CHECKED_EDGE, _MARGIN = 16, 8
_MODE = "nearest"  # CuPy's fastest mode; reflecting takes it up to two and a half times as long


@dataclass(frozen=True)
class FilterCase:
    """A function of `scipy.ndimage`, by name, with the argument that follows the input."""

    name: str
    function: str
    argument: int | np.ndarray

    def __call__(self, module: ModuleType, data: _Array, **options: Device) -> _Array:
        """Filters `data` with `module`, which has SciPy's functions and takes that kind of array."""
        filtered: _Array = getattr(module, self.function)(data, self.argument, mode=_MODE, **options)
        return filtered

    def is_right(self, data: np.ndarray, result: np.ndarray | Field) -> bool:
        """Compares the result with SciPy's in three bars that span the grid, and so touch all six faces."""
        for axis in range(3):
            bar, inner = (
                tuple(np.roll([slice(None), slice(length), slice(-length, None)], axis))
                for length in (_CHECKED_EDGE + _MARGIN, _CHECKED_EDGE)
            )
            found = result[inner]
            found = found.get() if hasattr(found, "get") else found  # `get` downloads a CuPy array
            if not np.allclose(found, self(scipy_ndimage, data[bar])[inner], atol=1e-5):
                return False
        return True


FILTERS = (
    FilterCase("Gaussian, sigma 2", "gaussian_filter", 2),
    FilterCase("median 3^3", "median_filter", 3),
    FilterCase("dense 27-point", "correlate", np.random.default_rng(1).random((3, 3, 3), np.float32) / 14),
)
