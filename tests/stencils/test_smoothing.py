"""The Gaussian that scenes smooth with."""

import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests.stencils.reference import noise
from volkit.stencils.smoothing import gaussian


@pytest.mark.parametrize(("sigmas", "tolerance"), [((0.5, 1, 1), 1e-6), ((0, 9, 0), 1e-4)])
def test_smoothing_is_scipys_gaussian(sigmas, tolerance):
    u = noise((7, 45, 19))
    np.testing.assert_allclose(
        gaussian(vk.Field(u), sigmas), ndimage.gaussian_filter(u, sigmas), atol=tolerance
    )


def test_smoothing_leaves_gaps_as_they_are():
    flat = np.full((7, 9, 19), 3, np.float32)
    flat[3, 4, 5], flat[0, 0, 0] = np.nan, np.inf
    np.testing.assert_allclose(gaussian(vk.Field(flat), (0.5, 1, 1)), flat, rtol=1e-6)
