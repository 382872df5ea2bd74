"""Physical values from stored ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.boxes import Box, slices
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.arrays.views import View

_BATCH = 1 << 20  # voxels that are held in float64 at once


@dataclass(frozen=True)
class Packing:
    """A value is stored * slope + intercept: numbers, or arrays that broadcast, such as one for each slice.

    Stored values that are among `missing`, or outside `valid`, stand for no value.
    """

    slope: Any = 1.0
    intercept: Any = 0.0
    missing: tuple[Any, ...] = ()
    valid: tuple[float, float] | None = None

    @classmethod
    def of_parts(cls, scales: Sequence[tuple[Any, Any]], counts: Sequence[int], inner: int) -> "Packing":
        """From a slope and an intercept for each part of a stack. The parts have `inner` axes."""
        slopes, intercepts = np.reshape(np.transpose(scales), (2, *counts, *[1] * inner))
        return cls(slopes, intercepts)

    def simplified(self) -> "Packing":
        """With a number in place of an array that holds only that."""
        slope, intercept = (
            float(values.flat[0]) if (values == values.flat[0]).all() else values
            for values in (np.asarray(self.slope, float), np.asarray(self.intercept, float))
        )
        return replace(self, slope=slope, intercept=intercept)

    @property
    def is_uniform(self) -> bool:
        return np.ndim(self.slope) == np.ndim(self.intercept) == 0

    @property
    def scales(self) -> bool:
        return not self.is_uniform or (self.slope, self.intercept) != (1, 0)

    @property
    def masks(self) -> bool:
        return bool(self.missing or self.valid)

    def absent(self, stored: np.ndarray) -> NDArray[np.bool_]:
        found = np.isin(stored, self.missing)
        return found | (stored < self.valid[0]) | (stored > self.valid[1]) if self.valid else found


class Unpacked(View):
    def __init__(self, stored: LazyArray, packing: Packing) -> None:
        dtype = np.promote_types(checks.voxel_dtype(stored.dtype), np.float32)
        if stored.dtype.kind != "f" and not _float32_resolves(packing):
            dtype = np.dtype(np.float64)
        super().__init__([stored], stored.shape, dtype, stored.chunks)
        self.stored, self.packing = stored, packing

    def read(self, box: Box) -> np.ndarray:
        factors = self.packing.slope, self.packing.intercept
        slope, intercept = (np.broadcast_to(each, self.shape)[slices(box)] for each in factors)
        return self.physical(self.stored.read(box), slope, intercept)

    def physical(self, stored: np.ndarray, slopes: Any, intercepts: Any) -> np.ndarray:
        """From stored voxels that have been read, and the factors that apply to them."""
        packing = self.packing
        result = np.empty(stored.shape, self.dtype)
        with (
            np.errstate(over="ignore", invalid="ignore"),
            np.nditer(
                [stored, np.asarray(slopes), np.asarray(intercepts), result],
                ["external_loop", "buffered", "zerosize_ok"],
                [["readonly"]] * 3 + [["writeonly"]],  # type: ignore[arg-type, unused-ignore]
                buffersize=_BATCH,
            ) as batches,
        ):
            for values, slope, intercept, target in batches:
                target[...] = values * slope + intercept
                if packing.masks:
                    target[packing.absent(values)] = np.nan
        return result


def _float32_resolves(packing: Packing) -> bool:
    """Whether it tells one stored step from the next."""
    step, base = np.abs(packing.slope), np.abs(packing.intercept)
    return bool(np.all((step == 0) | ((step > 1e-30) & (step < 1e30) & (base < 4e6 * step))))
