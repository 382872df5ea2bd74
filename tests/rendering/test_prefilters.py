"""The prefilters: median, denoising and smoothing."""

import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests.rendering.shapes import blobs, difference

# One pixel for each voxel of the middle plane.
EDGE = 21
PLANE = {
    "mode": "slices",
    "slices": "y",
    "size": (EDGE, EDGE),
    "camera": vk.Camera(0, 0, fov=0, zoom=3**0.5),
    "cmap": "gray",
    "clim": (0, 200),
}


def noisy_step(dtype="f4"):
    step = np.where(np.arange(EDGE) < 10, 40, 160)
    return (step + np.random.default_rng(0).normal(0, 4, (EDGE,) * 3)).astype(dtype)


@pytest.mark.parametrize(("dtype", "width"), [("u1", 3), ("f4", 5)])
def test_median_then_smoothing_equal_scipys(dtype, width):
    voxels = noisy_step(dtype)
    voxels[::4, ::5, ::4] = 255
    expected = ndimage.gaussian_filter(ndimage.median_filter(voxels, width).astype("f4"), 0.7)
    picture = vk.render(voxels, median=width, smooth=0.7, **PLANE)
    assert difference(picture, vk.render(expected, **PLANE)).max() <= 1


def test_denoising_flattens_noise_keeps_the_edge_and_spreads_no_nan():
    voxels = noisy_step()
    voxels[3, 9, 3] = np.nan
    renderer = vk.Renderer(voxels)
    noisy, even = (renderer.render(denoise=share, **PLANE)[..., 0] * 200.0 / 255 for share in (0, 0.1))
    assert even[:, :10].std() < 0.25 * noisy[:, :10].std()
    np.testing.assert_allclose(even[:, 9:11].mean(axis=0), (40, 160), atol=2)
    assert abs(even[-4, 3] - 40) < 3
    assert renderer.pick((15, 10), denoise=0.1, **PLANE).value == voxels[10, 10, 15]
    assert not vk.render(voxels * np.nan, size=(8, 8), denoise=0.1)[..., :3].any()


def test_colour_stops_hold_to_the_ends_and_survive_a_file(tmp_path):
    scene = vk.Scene(cmap=[(0.75, "blue"), (0.25, (255, 0, 0))], median=3, denoise=0.05)
    scene.save(tmp_path / "scene.json")
    assert vk.Scene.load(tmp_path / "scene.json") == scene
    picture = vk.render(noisy_step(), **PLANE | {"cmap": scene.layers[0].cmap, "clim": (0, 200)}, median=3)
    np.testing.assert_allclose(picture[10, [2, -2], :3], [(255, 0, 0), (0, 0, 255)], atol=2)


def test_smoothing_is_in_smallest_voxel_edges():
    data, spacing, settings = blobs(), (2, 1, 1), {"size": (60, 50), "mode": "mip", "clim": (0, 1)}
    answer = vk.render(vk.Volume(ndimage.gaussian_filter(data, (0.5, 1, 1)), spacing), **settings)
    assert difference(vk.render(vk.Volume(data, spacing), smooth=1, **settings), answer).max() <= 1
