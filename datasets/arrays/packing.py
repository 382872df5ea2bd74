"""Packed data: turns stored values into physical ones by a slope, an intercept and missing values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.boxes import Box, slices
from volkit.datasets.arrays.derived import DerivedArray
from volkit.datasets.arrays.lazy import LazyArray

_BATCH = 1 << 20  # voxels that are held in float64 at once


@dataclass(frozen=True)
class Packing:
    """How stored values map to physical ones, which are stored * slope + intercept.

    The two are numbers, or arrays that broadcast, such as one for each slice. Stored values that are among
    `missing`, or outside `valid`, stand for no value.
    """

    slope: float | np.ndarray = 1.0
    intercept: float | np.ndarray = 0.0
    missing: tuple[float, ...] = ()
    valid: tuple[float, float] | None = None

    @classmethod
    def of_parts(
        cls,
        scales: Sequence[tuple[float | np.ndarray, float | np.ndarray]],
        counts: Sequence[int],
        inner: int,
    ) -> "Packing":
        """Makes a stack's packing from each part's (slope, intercept). The parts have `inner` axes."""
        slopes, intercepts = np.reshape(np.array(scales).T, (2, *counts, *[1] * inner))
        return cls(slopes, intercepts)

    def simplified(self) -> "Packing":
        """Returns the packing with a number in place of any array whose entries are all equal."""
        slope, intercept = (
            float(values.flat[0]) if (values == values.flat[0]).all() else values
            for values in (np.asarray(self.slope, float), np.asarray(self.intercept, float))
        )
        return replace(self, slope=slope, intercept=intercept)

    @property
    def is_uniform(self) -> bool:
        """Whether one slope and one intercept hold for all voxels."""
        return np.ndim(self.slope) == np.ndim(self.intercept) == 0

    @property
    def scales(self) -> bool:
        """Whether the slope or the intercept changes any value."""
        return not self.is_uniform or (self.slope, self.intercept) != (1, 0)

    @property
    def masks(self) -> bool:
        """Whether any stored value may stand for a missing one."""
        return bool(self.missing or self.valid)

    def absent(self, stored: np.ndarray) -> NDArray[np.bool_]:
        """Returns a mask of the stored values that stand for missing ones."""
        found = np.isin(stored, self.missing)
        return found | (stored < self.valid[0]) | (stored > self.valid[1]) if self.valid else found


class Unpacked(DerivedArray):
    """The physical values of a stored array, as floats. Missing values are NaN."""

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

    def physical(
        self, stored: np.ndarray, slopes: float | np.ndarray, intercepts: float | np.ndarray
    ) -> np.ndarray:
        """Unpacks stored voxels that have been read, with the slopes and intercepts that apply to them."""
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
    """Returns whether float32 can tell one stored integer from the next after scaling."""
    step, base = np.abs(packing.slope), np.abs(packing.intercept)
    return bool(np.all((step == 0) | ((step > 1e-30) & (step < 1e30) & (base < 4e6 * step))))
