"""The filters that are timed, and their check against SciPy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage as scipy_ndimage

_CHECKED_EDGE, _MARGIN = 16, 8
_MODE = "nearest"  # CuPy's fastest; it takes up to two and a half times as long to reflect


@dataclass(frozen=True)
class FilterCase:
    name: str
    function: str
    argument: Any

    def __call__(self, module: Any, data: Any, **options: Any) -> Any:
        """`module` has SciPy's functions, and `data` is its kind of array."""
        return getattr(module, self.function)(data, self.argument, mode=_MODE, **options)

    def is_right(self, data: NDArray[Any], result: Any) -> bool:
        """Compares three bars with SciPy, each the grid's whole length, so that all six faces are met."""
        for axis in range(3):
            bar, inner = (
                tuple(np.roll([slice(None), slice(length), slice(-length, None)], axis))
                for length in (_CHECKED_EDGE + _MARGIN, _CHECKED_EDGE)
            )
            found = result[inner]
            found = found.get() if hasattr(found, "get") else found
            if not np.allclose(found, self(scipy_ndimage, data[bar])[inner], atol=1e-5):
                return False
        return True


FILTERS = (
    FilterCase("Gaussian, sigma 2", "gaussian_filter", 2),
    FilterCase("median 3^3", "median_filter", 3),
    FilterCase("dense 27-point", "correlate", np.random.default_rng(1).random((3, 3, 3), np.float32) / 14),
)
