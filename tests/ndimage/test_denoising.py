"""Total variation agrees with scikit-image, and diffusion with Perona and Malik's formula."""

import numpy as np
import pytest
from skimage.restoration import denoise_tv_chambolle

import volkit as vk
from tests import machine
from tests.ndimage.cases import voxels
from volkit import ndimage


def noisy_step(shape, dtype="f4"):
    step = 0.3 + 0.4 * (np.arange(shape[-1]) > shape[-1] // 2) + voxels(shape, "f8", 0, 0.05)
    return (step * (1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max)).astype(dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i2"])
@pytest.mark.parametrize("shape", [(9, 12, 21), (12, 21), (40,)])
def test_total_variation_equals_scikit_images(shape, dtype):
    machine.needs_float64(dtype != "f4")
    image = noisy_step(shape, dtype)
    for keywords in ({}, {"weight": 0.3, "eps": 0, "max_num_iter": 7}, {"max_num_iter": 1}):
        result, expected = (
            each(image, **keywords) for each in (ndimage.denoise_tv_chambolle, denoise_tv_chambolle)
        )
        np.testing.assert_allclose(result, expected, atol=2e-6 if dtype == "f4" else 1e-12, strict=True)


def test_total_variation_stops_alike_in_tiles():
    image = noisy_step((30, 40, 21))
    result = ndimage.denoise_tv_chambolle(image, device=vk.Device(max_alloc=100_000))
    np.testing.assert_allclose(result, denoise_tv_chambolle(image), atol=2e-6)


CONDUCTANCES = {
    1: lambda d: np.exp(-(d**2)),
    2: lambda d: 1 / (1 + d**2),
    3: lambda d: np.where(abs(d) <= 2**0.5, 0.5 * (1 - d**2 / 2) ** 2, 0),
}


@pytest.mark.parametrize("option", CONDUCTANCES)
@pytest.mark.parametrize("spacing", [(2, 1, 1), (1, 3)])
def test_diffusion_follows_perona_and_malik(option, spacing):
    image = noisy_step((9, 12, 21)[-len(spacing) :], "u1")
    expected = image.astype(float)
    for _ in range(5):
        differences = [np.diff(expected, axis=axis) for axis in range(image.ndim)]
        flows = [
            CONDUCTANCES[option](d / 25) * d / edge for d, edge in zip(differences, spacing, strict=True)
        ]
        expected = expected + 0.15 * sum(
            np.diff(f, axis=axis, prepend=0, append=0) for axis, f in enumerate(flows)
        )
    result = ndimage.anisotropic_diffusion(image, 5, 25, 0.15, spacing, option)
    np.testing.assert_allclose(result, expected.astype("f4"), atol=1e-3, strict=True)
    assert result[..., :9].std() < 0.85 * image[..., :9].std()
    assert (result[..., 11] - result[..., 10]).mean() > 80
