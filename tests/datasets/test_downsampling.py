"""Downsampling by whole factors, against scikit-image."""

import numpy as np
import pytest
from scipy import stats
from skimage.measure import block_reduce

from volkit.datasets.analysis.downsampling import downsample


@pytest.mark.parametrize("factors", [(2, 2, 2), (1, 4, 8), (16, 2, 1)])
def test_cells_take_the_mean_maximum_minimum_or_mode(factors):
    values = np.random.default_rng(0).integers(0, 5, (9, 14, 19)).astype("f4")
    for kind, function in (("mean", np.nanmean), ("max", np.nanmax), ("min", np.nanmin)):
        values[4, 5, 6] = np.nan
        expected = block_reduce(values, factors, function, cval=np.nan)
        np.testing.assert_allclose(downsample(values, factors, kind), expected, rtol=1e-6)
    labels = np.nan_to_num(values)

    def greatest_mode(cells, axis):
        return -stats.mode(-cells.reshape(*cells.shape[:3], -1), -1, nan_policy="omit").mode

    expected = block_reduce(labels, factors, greatest_mode, cval=np.nan)
    np.testing.assert_array_equal(downsample(labels.astype("u8"), factors, "mode"), expected)
