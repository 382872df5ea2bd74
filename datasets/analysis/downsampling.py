"""One value for each cell of a few voxels: their mean, maximum, minimum or mode."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from volkit.rounding import divide_up

_NEARLY_TWICE = 1.99
_SORTED_AT_ONCE = 1 << 18


def halving(shape: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """The factors to the next level. An axis is halved once its voxels are not twice the finest's."""
    return np.where((shape > 1) & (spacing < _NEARLY_TWICE * spacing[shape > 1].min()), 2, 1)


def shrunk(voxels: np.ndarray, factors: Sequence[int], kind: str) -> np.ndarray:
    """In the same type, leaving out NaN. An axis that its factor does not divide ends in a smaller cell."""
    if max(factors) == 1:
        return voxels
    result = np.empty(
        [divide_up(size, by) for size, by in zip(voxels.shape, factors, strict=True)], voxels.dtype
    )
    for parts in product(*map(_stretches, voxels.shape, factors)):
        source, target, edges = zip(*parts, strict=True)
        cells = [n for part, edge in zip(target, edges, strict=True) for n in (part.stop - part.start, edge)]
        with np.errstate(all="ignore"):
            result[target] = _KINDS[kind](voxels[source].reshape(cells))
    return result


def _stretches(size: int, factor: int) -> list[tuple[slice, slice, int]]:
    """Voxels, their cells, and a cell's edge: for the whole cells, and for the last."""
    whole, rest = divmod(size, factor)
    both = (
        (slice(0, size - rest), slice(0, whole), factor),
        (slice(size - rest, size), slice(whole, whole + 1), rest),
    )
    return [each for each in both if each[0].start < each[0].stop]


def _folded(function: np.ufunc, cells: np.ndarray, dtype: Any = None) -> np.ndarray:
    """`cells` has six axes: for each of z, y and x the cell, then the voxel in it."""
    rows = function.reduce(function.reduce(cells, 1, dtype), 2)
    # NumPy is slow to reduce a short last axis.
    result = rows[..., 0].copy()
    for x in range(1, rows.shape[-1]):
        function(result, rows[..., x], out=result)
    return np.asarray(result)


def _mean(cells: np.ndarray) -> np.ndarray:
    count, real = math.prod(cells.shape[1::2]), np.promote_types(cells.dtype, np.float32)
    means = _folded(np.add, cells, real) / count
    if cells.dtype.kind != "f":
        # The greatest 64-bit integers round up out of their type as floats.
        top = 1 if cells.dtype == bool else np.nextafter(np.iinfo(cells.dtype).max + 1.0, 0)
        return np.asarray(np.minimum(np.rint(means), top))
    if np.isfinite(means).all():
        return np.asarray(means)
    present = ~np.isnan(cells)
    # Divided first, since the sum may have overflowed.
    shares = _folded(np.add, np.where(present, cells, 0) / real.type(count))
    return np.asarray(shares / (_folded(np.add, present, real) / count))


def _mode(cells: np.ndarray) -> np.ndarray:
    """Of equally frequent values the greatest, so that a label wins a tie with the background."""
    modes = _folded(np.fmax, cells)
    z, y, x = np.nonzero(modes > _folded(np.fmin, cells))
    count = math.prod(cells.shape[1::2])
    for first in range(0, len(z), batch := max(_SORTED_AT_ONCE // count, 1)):
        mixed = z[first : first + batch], y[first : first + batch], x[first : first + batch]
        values = np.sort(cells[mixed[0], :, mixed[1], :, mixed[2], :].reshape(-1, count))[:, ::-1]
        places = np.arange(count, dtype=np.int32)
        starts = np.maximum.accumulate(np.where(values != np.roll(values, 1, axis=1), places, 0), axis=1)
        modes[mixed] = values[np.arange(len(values)), (places - starts).argmax(axis=1)]
    return modes


_KINDS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": _mean,
    "max": lambda cells: _folded(np.fmax, cells),
    "min": lambda cells: _folded(np.fmin, cells),
    "mode": _mode,
}
