"""Splits a histogram into three classes, as in a CT scan: background, soft matter and dense matter."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Classes(NamedTuple):
    """Levels are shares of the histogram's range, and rise in this order."""

    soft: float  # where soft matter begins
    soft_median: float
    tissue_top: float | None  # where its peak ends, if it is one narrow peak
    dense: float
    dense_mean: float
    background_share: float  # of all voxels
    soft_share: float


_TWO_LEVELS = Classes(0.3, 0.35, None, 0.5, 0.7, 0.8, 0.1)


def classify(counts: NDArray[np.float64]) -> Classes:
    from skimage.filters import threshold_multiotsu

    if np.count_nonzero(counts) < 3:
        return _TWO_LEVELS
    centres = (np.arange(len(counts)) + 0.5) / len(counts)
    members = np.digitize(centres, threshold_multiotsu(hist=(counts, centres), classes=3), right=True)
    shares = np.bincount(members, counts, 3)
    if not shares.all():
        return _TWO_LEVELS
    # In a gap of the histogram any threshold is as good to Otsu; the middle suits interpolated values.
    means = np.bincount(members, counts * centres) / shares
    soft, dense = float(means[:2].mean()), float(means[1:].mean())
    running = np.cumsum(counts * (members == 1)) / shares[1]
    lower, median, upper = (float(centres[np.searchsorted(running, share)]) for share in (0.25, 0.5, 0.75))
    median = float(np.clip(median, soft + 0.05 * (dense - soft), dense - 0.05 * (dense - soft)))
    is_peak = upper - lower < 0.2 * (dense - soft) and lower - soft > 0.25 * (dense - soft)
    top = min(upper + (upper - lower) + 0.06 * (dense - soft), (median + dense) / 2) if is_peak else None
    return Classes(soft, median, top, dense, float(means[2]), float(shares[0]), float(shares[1]))
