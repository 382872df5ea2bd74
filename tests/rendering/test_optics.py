"""Each mode against the optics on paper: absorption, projections and isosurfaces."""

import numpy as np
import pytest

import volkit as vk
from tests.rendering.shapes import FRONT, bead, difference, distances, linear, pixels_a_unit

PLAIN = {"clim": (0, 1), "cmap": "gray", "shading": False, "camera": FRONT}


@pytest.mark.parametrize("preintegration", [True, False])
@pytest.mark.parametrize("step", [0.05, 0.37, 1, 2.9, 50])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 1.5, 0.5)])
def test_a_uniform_slab_obeys_beer_lambert(step, spacing, preintegration, path):
    slab = vk.Volume(np.ones((9, 13, 11), np.float32), spacing)
    picture = vk.render(
        slab,
        size=(9, 9),
        path=path,
        opacity=[(0, 0.03)],
        step=step,
        background="transparent",
        preintegration=preintegration,
        **PLAIN,
    )
    length = 13 * spacing[1] / min(spacing)
    np.testing.assert_allclose(picture[4, 4, 3], 255 * (1 - 0.97**length), atol=0.51)
    np.testing.assert_array_equal(picture[4, 4, :3], 255)


def test_light_adds_up_linearly_from_front_to_back():
    layers = np.ones((9, 200, 9), np.float32)
    layers[:, 100:] = 0.5
    pixel = vk.render(layers, size=(1, 1), opacity=[(0, 0.005)], background="red", **PLAIN)[0, 0]
    through = 0.995**100
    grey = (1 - through) * (1 + through * linear(127.5))
    np.testing.assert_allclose(linear(pixel[:3]), [grey + through**2, grey, grey], atol=0.006)


@pytest.mark.parametrize(("mode", "reduce"), [("mip", np.max), ("minip", np.min), ("mean", np.mean)])
def test_projections_are_numpys_reductions(mode, reduce, path):
    # The diagonal is 29, so that each pixel looks down one line of voxels.
    data = 0.5 + 0.5 * (bead((3, 16, 24), (0, -3, 4), 4) - bead((3, 16, 24), (1, 4, -5), 3))
    picture = vk.render(data, size=(30, 29), path=path, mode=mode, step=0.25, **PLAIN)
    np.testing.assert_allclose(picture[13:16, 3:27, 0], 255 * reduce(data, axis=1)[::-1], atol=1.1)


def test_every_grey_survives_the_srgb_round_trip():
    ramp = np.arange(256, dtype=np.uint8)[None, None].repeat(2, 0)
    camera = vk.Camera(0, 0, fov=0, zoom=np.linalg.norm(ramp.shape) / 256)
    picture = vk.render(ramp, size=(256, 256), mode="mip", clim=(0, 255), camera=camera)
    np.testing.assert_array_equal(picture[128, :, 0], np.arange(256))


def test_an_isosurface_has_its_true_size_and_a_hit_that_ignores_the_step(path):
    renderer = vk.Renderer(distances((31, 33, 35)), path=path)
    fine, coarse = (
        renderer.render(
            size=(120, 120), mode="iso", iso=12, step=step, camera=FRONT, background="transparent"
        )
        for step in (0.25, 3)
    )
    radius = 12 * pixels_a_unit((31, 33, 35), 120)
    assert np.sqrt((fine[..., 3] > 0).sum() / np.pi) == pytest.approx(radius, abs=0.2)
    assert difference(fine, coarse)[coarse[..., 3] > 0].max() <= 2


@pytest.mark.parametrize("mode", ["dvr", "iso"])
def test_light_comes_from_the_upper_left_on_every_side(mode):
    renderer = vk.Renderer(12 - distances((31, 33, 35)))
    first, second = (
        renderer.render(
            size=(60, 60), mode=mode, iso=0, cmap="ivory", opacity=[(0, 0), (1, 0.9)], camera=camera
        )
        for camera in (vk.Camera(), vk.Camera(200, -50, 70))
    )
    assert first[24, 24, 0] > first[30, 30, 0] > first[36, 36, 0] + 30
    assert difference(first, second)[24:37, 24:37].max() <= 4


@pytest.mark.parametrize("direction", [1, -1])
def test_mip_finds_a_peak_on_either_face(direction):
    data = np.broadcast_to(np.linspace(0, 1, 12, dtype="f4")[::direction, None], (4, 12, 4))
    picture = vk.render(data, size=(9, 9), mode="mip", clim=(0, 1), step=4, camera=vk.Camera(0, 0, fov=0))
    assert picture[4, 4, 0] == 255
