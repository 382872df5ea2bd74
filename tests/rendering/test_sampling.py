"""Pre-integration and cubic interpolation."""

import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests.rendering.shapes import FRONT, distances, pixels_a_unit
from volkit.datasets.samples.catalogue import marschner_lobb, sample

CLEAR = {"background": "transparent", "shading": False}


def test_a_shell_far_thinner_than_the_step_shows_no_rings(path):
    shape, size, half_width, alpha = (41, 43, 45), 100, 0.05, 0.99
    opacity = [(16 - half_width, 0), (16, alpha), (16 + half_width, 0)]
    renderer = vk.Renderer(distances(shape), path=path)
    sine = distances((1, size, size))[0] / pixels_a_unit(shape, size) / 16
    depth = 2 * half_width * np.mean(-np.log(1 - alpha * (np.arange(1000) + 0.5) / 1000))
    answer = 255 * (1 - np.exp(-2 * depth / np.sqrt(1 - sine[sine < 0.8] ** 2)))
    for step in (0.5, 1, 2):
        picture = renderer.render(size=(size, size), camera=FRONT, opacity=opacity, step=step, **CLEAR)
        np.testing.assert_allclose(picture[sine < 0.8, 3], answer, atol=1 + 2 * step)
    plain = renderer.render(
        size=(size, size), camera=FRONT, opacity=opacity, step=1, preintegration=False, **CLEAR
    )
    assert np.abs(plain[sine < 0.8, 3] - answer).mean() > 30


def test_a_thin_shell_has_the_colour_of_its_own_value():
    ramp = np.broadcast_to(np.linspace(0, 255, 6, dtype="f4")[:, None], (3, 6, 3))
    settings = {"size": (1, 1), "camera": FRONT, "clim": (0, 255), "cmap": "gray", "step": 3, **CLEAR}
    for value in (40, 100, 200):
        pixel = vk.render(ramp, opacity=[(value - 3, 0), (value, 0.9), (value + 3, 0)], **settings)[0, 0]
        assert pixel[0] == pytest.approx(value, abs=1)


def test_the_error_on_marschner_lobb_falls_with_the_step():
    voxels, size = sample("marschner-lobb").read(), 48
    opacity = [(0.4, 0), (0.5, 0.15), (0.6, 0)]
    # Rays along y, integrated finely through SciPy's trilinear interpolation.
    across = (np.arange(size) - (size - 1) / 2) / pixels_a_unit(voxels.shape, size) + 20
    inside = abs(across - 20) < 20
    points = np.meshgrid(
        across[::-1][inside], (np.arange(820) + 0.5) / 20 - 0.5, across[inside], indexing="ij"
    )
    alphas = np.interp(
        ndimage.map_coordinates(voxels, points, order=1, mode="nearest"), *np.transpose(opacity)
    )
    answer = 255 * (1 - np.prod(1 - alphas, axis=1) ** (1 / 20))
    renderer = vk.Renderer(voxels, path="buffer")

    def error(step, preintegration):
        settings = {"opacity": opacity, "step": step, "preintegration": preintegration, **CLEAR}
        alpha = renderer.render(size=(size, size), camera=FRONT, **settings)[..., 3]
        return np.sqrt(np.mean((alpha[np.ix_(inside, inside)] - answer) ** 2))

    for preintegration in (True, False):
        errors = [error(step, preintegration) for step in (2.9, 1.3, 0.6, 0.1)]
        assert errors == sorted(errors, reverse=True)
        assert errors[0] > 2 > 0.35 > errors[-1]


def slice_of(voxels, z, **settings):
    """Returns a slice's values from 0 to 1, and the voxel coordinates of its pixels."""
    camera, size = vk.Camera(0, 90, fov=0), 150
    picture = vk.render(
        voxels,
        size=(size, size),
        mode="slices",
        slices=vk.Plane("z", z),
        camera=camera,
        clim=(0, 1),
        **settings,
    )
    across = (np.arange(size) - (size - 1) / 2) / pixels_a_unit(voxels.shape, size)
    y, x = np.meshgrid((voxels.shape[1] - 1) / 2 - across, (voxels.shape[2] - 1) / 2 + across, indexing="ij")
    inside = (y > 0) & (x > 0) & (y < voxels.shape[1] - 1) & (x < voxels.shape[2] - 1)
    return picture[inside, 0] / 255, (np.full(inside.sum(), z), y[inside], x[inside])


@pytest.mark.parametrize(("interpolation", "order"), [("linear", 1), ("cubic", 3)])
def test_interpolation_is_scipys(interpolation, order, path):
    voxels = np.random.default_rng(0).uniform(0.3, 0.7, (7, 11, 13)).astype("f4")
    values, points = slice_of(voxels, 2.3, interpolation=interpolation, path=path)
    answer = ndimage.map_coordinates(voxels, points, order=order, mode="reflect")
    # Hardware interpolates with 8-bit weights.
    np.testing.assert_allclose(values, answer, atol=0.01 if path == "image" else 0.006)


def test_cubic_is_nearer_the_true_marschner_lobb():
    errors = []
    for interpolation in ("linear", "cubic"):
        values, points = slice_of(sample("marschner-lobb").read(), 20.4, interpolation=interpolation)
        errors.append(np.std(values - marschner_lobb(*np.divide(points, 20) - 1)))
    assert errors[1] < 0.6 * errors[0]
