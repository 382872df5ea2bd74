"""The filters that are timed, and their check against SciPy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType, ModuleType
from typing import TypeVar

import numpy as np
from scipy import ndimage as scipy_ndimage

from volkit.opencl.devices.device import Device
from volkit.opencl.field import Field

_Array = TypeVar("_Array")

_CHECKED_EDGE = 16
# This is CuPy's fastest mode; reflecting takes it up to two and a half times as long.
_NEAREST = MappingProxyType({"mode": "nearest"})


@dataclass(frozen=True)
class FilterCase:
    """A function of `scipy.ndimage`, by name, with the arguments that follow the input."""

    name: str
    function: str
    arguments: tuple[int | np.ndarray, ...]
    reach: int  # how far from a voxel its result looks
    counts: int = 0  # by how much an integer result may differ from SciPy's, which is one for each pass
    keywords: Mapping[str, object] = field(default_factory=lambda: _NEAREST)
    # Where an unsigned pass is about to wrap around, one count becomes the whole range in the next passes.
    may_wrap: bool = False

    def __call__(self, module: ModuleType, data: _Array, **options: Device) -> _Array:
        """Filters `data` with `module`, which has SciPy's functions and takes that kind of array."""
        filtered: _Array = getattr(module, self.function)(data, *self.arguments, **self.keywords, **options)
        return filtered

    def is_right(self, data: np.ndarray, result: np.ndarray | Field) -> bool:
        """Compares the result with SciPy's in three bars that span the grid, and so touch all six faces."""
        for axis in range(3):
            bar, inner = (
                tuple(np.roll([slice(None), slice(length), slice(-length, None)], axis))
                for length in (_CHECKED_EDGE + self.reach, _CHECKED_EDGE)
            )
            found = result[inner]
            found = found.get() if hasattr(found, "get") else found  # `get` downloads a CuPy array
            if not self._agree(found, self(scipy_ndimage, data[bar])[inner]):
                return False
        return True

    def _agree(self, found: np.ndarray, expected: np.ndarray) -> bool:
        if found.dtype != expected.dtype:
            return False
        if found.dtype.kind != "u":
            return np.allclose(found, expected, atol=1e-5)
        is_close = np.minimum(found - expected, expected - found) <= self.counts
        return bool(is_close.mean() >= (0.95 if self.may_wrap else 1))


_GAUSSIAN = FilterCase("Gaussian, sigma 2", "gaussian_filter", (2,), 8, 3)
_MEDIAN = FilterCase("median 3^3", "median_filter", (3,), 1)
_SOBEL = FilterCase("Sobel", "sobel", (), 1)
_WEIGHTS = np.random.default_rng(1).random((3, 3, 3), np.float32) / 14

# These are timed on the largest grid.
FILTERS = _GAUSSIAN, _MEDIAN, FilterCase("dense 27-point", "correlate", (_WEIGHTS,), 1)
# These are timed at everyday sizes, and the first three in a quick run too.
EVERYDAY_FILTERS = (
    _GAUSSIAN,
    _MEDIAN,
    _SOBEL,
    FilterCase("Gaussian, sigma 10", "gaussian_filter", (10,), 40, 3),
    FilterCase("uniform 15^3", "uniform_filter", (15,), 7, 3),
    FilterCase("median 5^3", "median_filter", (5,), 2),
    FilterCase("minimum 15^3", "minimum_filter", (15,), 7),
    FilterCase("Laplacian of Gaussian, sigma 2", "gaussian_laplace", (2,), 8, 9, may_wrap=True),
)
# CuPy iterates only by brute force.
OPENING = FilterCase(
    "binary opening, 3 iterations", "binary_opening", (), 6, keywords={"iterations": 3, "brute_force": True}
)
