"""Downsampling by whole factors: each cell of a few voxels becomes its mean, maximum, minimum or mode."""

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from volkit.rounding import divide_up

_NEARLY_TWICE = 1.99
_SORTED_AT_ONCE = 1 << 18


def halving_factors(shape: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Returns the factors to the next pyramid level.

    An axis is halved only if its spacing is less than twice the finest, so that the voxels tend towards
    cubes.
    """
    return np.where((shape > 1) & (spacing < _NEARLY_TWICE * spacing[shape > 1].min()), 2, 1)


def downsample(voxels: np.ndarray, factors: Sequence[int], kind: str) -> np.ndarray:
    """Reduces each cell of `factors` voxels to its "mean", "max", "min" or "mode", ignoring NaN.

    The type is kept. An axis that its factor does not divide ends in a smaller cell.
    """
    if max(factors) == 1:
        return voxels
    result = np.empty(
        [divide_up(size, by) for size, by in zip(voxels.shape, factors, strict=True)], voxels.dtype
    )
    for parts in product(*map(_axis_parts, voxels.shape, factors)):
        source, target, edges = zip(*parts, strict=True)
        cells = [n for part, edge in zip(target, edges, strict=True) for n in (part.stop - part.start, edge)]
        with np.errstate(all="ignore"):
            result[target] = _REDUCTIONS[kind](voxels[source].reshape(cells))
    return result


def _axis_parts(size: int, factor: int) -> list[tuple[slice, slice, int]]:
    """Splits an axis into its whole cells and its partial last one, each as (voxels, cells, cell edge)."""
    whole, rest = divmod(size, factor)
    both = (
        (slice(0, size - rest), slice(0, whole), factor),
        (slice(size - rest, size), slice(whole, whole + 1), rest),
    )
    return [each for each in both if each[0].start < each[0].stop]


def _reduce_cells(function: np.ufunc, cells: np.ndarray, dtype: np.dtype | None = None) -> np.ndarray:
    """Reduces each cell with `function`.

    `cells` has six axes: for each of z, y and x, the cell and then the voxel in it.
    """
    rows = function.reduce(function.reduce(cells, 1, dtype), 2)
    # NumPy is slow to reduce a short last axis.
    result = rows[..., 0].copy()
    for x in range(1, rows.shape[-1]):
        function(result, rows[..., x], out=result)
    return np.asarray(result)


def _mean(cells: np.ndarray) -> np.ndarray:
    count, real = math.prod(cells.shape[1::2]), np.promote_types(cells.dtype, np.float32)
    means = _reduce_cells(np.add, cells, real) / count
    if cells.dtype.kind != "f":
        # The greatest 64-bit integers round up out of their type as floats.
        top = 1 if cells.dtype == bool else np.nextafter(np.iinfo(cells.dtype).max + 1.0, 0)
        return np.asarray(np.minimum(np.rint(means), top))
    if np.isfinite(means).all():
        return np.asarray(means)
    present = ~np.isnan(cells)
    # The values are divided first, since their sum may have overflowed.
    shares = _reduce_cells(np.add, np.where(present, cells, 0) / real.type(count))
    return np.asarray(shares / (_reduce_cells(np.add, present, real) / count))


def _mode(cells: np.ndarray) -> np.ndarray:
    """Returns each cell's most frequent value. The greatest wins a tie, so a label beats the background."""
    modes = _reduce_cells(np.fmax, cells)
    z, y, x = np.nonzero(modes > _reduce_cells(np.fmin, cells))
    count = math.prod(cells.shape[1::2])
    for first in range(0, len(z), batch := max(_SORTED_AT_ONCE // count, 1)):
        mixed = z[first : first + batch], y[first : first + batch], x[first : first + batch]
        values = np.sort(cells[mixed[0], :, mixed[1], :, mixed[2], :].reshape(-1, count))[:, ::-1]
        places = np.arange(count, dtype=np.int32)
        starts = np.maximum.accumulate(np.where(values != np.roll(values, 1, axis=1), places, 0), axis=1)
        modes[mixed] = values[np.arange(len(values)), (places - starts).argmax(axis=1)]
    return modes


_REDUCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": _mean,
    "max": lambda cells: _reduce_cells(np.fmax, cells),
    "min": lambda cells: _reduce_cells(np.fmin, cells),
    "mode": _mode,
}
