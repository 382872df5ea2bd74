"""Shading, shadows, ambient occlusion and gradient opacity."""

import numpy as np
import pytest

import volkit as vk
from tests.rendering.shapes import blobs, centroid, distances, linear, pixels_a_unit
from volkit.rendering.raycasting import light_volume

SHAPE, SIZE = (40, 50, 90), (220, 220)
FROM_ABOVE = vk.Camera(0, 90, fov=0)
WHITE = {"cmap": "gray", "clim": (-2, -1)}


def floor():
    voxels = np.zeros(SHAPE, np.float32)
    voxels[:5] = 1
    return voxels


def brightness(picture, x, y=24.5):
    scale = pixels_a_unit(SHAPE, SIZE[1])
    return linear(picture[int(110 - (y - 24.5) * scale), int(110 + (x - 44.5) * scale), 0])


@pytest.mark.parametrize("alpha", [0.03, 0.1])
def test_a_slabs_shadow_is_where_and_as_dark_as_on_paper(alpha, path):
    # The light comes from -x at 45 degrees. The slab is 24 above the floor's top, so its shadow is 24 along.
    slab = np.zeros(SHAPE, np.float32)
    slab[26:32, 10:40, 10:30] = 1
    layers = [vk.Layer(opacity=[(0.499, 0), (0.501, each)], **WHITE) for each in (0.9, alpha)]
    settings = {"layers": layers, "shading": False, "shadows": True, "light": (-90, 45), "camera": FROM_ABOVE}
    picture = vk.render([floor(), slab], size=SIZE, path=path, **settings)
    through = (1 - alpha) ** (6 * np.sqrt(2))
    assert brightness(picture, 44) == pytest.approx(0.3 + 0.7 * through, abs=0.012)
    assert brightness(picture, 70) == brightness(picture, 44, 2) == pytest.approx(1, abs=0.01)
    darkness = 1 - linear(picture[70:150, 26:194, 0])
    darkness[:, :56] = 0
    centre = centroid(darkness.clip(0.02) - 0.02)[0] / pixels_a_unit(SHAPE, SIZE[1]) + 44.5
    assert centre == pytest.approx(19.5 + 24, abs=2)


def test_a_shadow_is_softer_the_farther_it_falls():
    def penumbra(height):
        voxels = floor()
        voxels[height : height + 3, :, :12] = 1
        picture = vk.render(
            voxels,
            size=SIZE,
            mode="iso",
            iso=0.5,
            shading=False,
            shadows=True,
            light=(-90, 50),
            camera=FROM_ABOVE,
            **WHITE,
        )
        row = linear(picture[110, 50:190, 0])
        assert row.min() == pytest.approx(0.3, abs=0.05)
        return ((row > 0.4) & (row < 0.9)).sum()

    assert penumbra(35) > 1.5 * penumbra(14)


def test_occlusion_darkens_a_pit_and_a_corner_but_no_open_floor():
    voxels = floor()
    voxels[:30, :, :30] = 1
    voxels[8:30, 18:32, 8:22] = 0
    settings = {
        "size": SIZE,
        "opacity": [(0.4, 0), (0.6, 0.9)],
        "shading": False,
        "camera": FROM_ABOVE,
        **WHITE,
    }
    picture = vk.render(voxels, occlusion=True, **settings)
    pit, corner, open_floor = (brightness(picture, x) for x in (15, 32, 80))
    assert pit < corner < open_floor - 0.2
    assert open_floor > 0.93


def test_what_is_cut_away_casts_no_shadow():
    roofed = floor()
    roofed[30:34] = 1
    settings = {
        "size": SIZE,
        "opacity": [(0.4, 0), (0.6, 0.9)],
        "shadows": True,
        "camera": FROM_ABOVE,
        **WHITE,
    }
    np.testing.assert_allclose(
        vk.render(roofed, clips="z@20", **settings), vk.render(floor(), **settings), atol=1
    )


def test_the_light_volume_is_reused_while_only_the_camera_moves(monkeypatch):
    made, make = [], light_volume._light_cells
    monkeypatch.setattr(light_volume, "_light_cells", lambda *arguments: made.append(1) or make(*arguments))
    renderer, scene = vk.Renderer(blobs()), vk.Scene(shadows=True, occlusion=True)
    for changes in (
        {},
        {"camera": vk.Camera(200, -30, zoom=2)},
        {"stereo": "sbs"},
        {"step": 1, "samples": 2},
    ):
        renderer.render(scene, (20, 20), **changes)
    assert len(made) == 1
    for changes in ({"light": (0, 10)}, {"clim": (0, 2)}, {"clips": "x"}):
        picture = renderer.render(scene, (20, 20), **changes)
        np.testing.assert_array_equal(picture, vk.render(blobs(), scene, (20, 20), **changes))
    assert len(made) == 7


@pytest.mark.parametrize("interpolation", ["linear", "cubic"])
def test_a_spheres_silhouette_and_normals_are_those_on_paper(interpolation, path):
    shape, radius, size = (31, 33, 35), 12, 80
    # Lit from the camera, brightness is ambient + (key + fill) cos + gloss cos^32.
    settings = {
        "mode": "iso",
        "iso": radius,
        "cmap": "#808080",
        "clim": (-2, -1),
        "light": (70, 25),
        "samples": 16,
    }
    settings |= {
        "camera": vk.Camera(70, 25, fov=0),
        "background": "transparent",
        "interpolation": interpolation,
    }
    picture = vk.render(distances(shape), size=(size, size), path=path, **settings)
    pixels = radius * pixels_a_unit(shape, size)
    sine = distances((1, size, size))[0] / pixels
    np.testing.assert_allclose(picture[..., 3] / 255, np.clip(0.5 + (1 - sine) * pixels, 0, 1), atol=0.2)
    assert np.sqrt(picture[..., 3].sum() / 255 / np.pi) == pytest.approx(pixels, abs=0.04)
    cosine = np.sqrt(1 - sine[sine < 0.9] ** 2)
    answer = linear(128) * (0.03 + 1.07 * cosine) + 0.22 * cosine**32
    np.testing.assert_allclose(linear(picture[sine < 0.9, 0]), answer, atol=0.006)


@pytest.mark.parametrize(("full_gradient", "weight"), [(0.1, 0.25), (0.01, 1)])
def test_opacity_is_weighted_by_the_gradient(full_gradient, weight):
    ramp = np.broadcast_to(np.arange(9, dtype="f4")[:, None, None], (9, 30, 9))
    settings = {"size": (1, 1), "camera": vk.Camera(0, 0), "background": "transparent", "clim": (0, 40)}
    settings |= {"opacity": [(0, 0.05)], "gradient_opacity": full_gradient}
    assert vk.render(ramp, **settings)[0, 0, 3] == pytest.approx(255 * (1 - 0.95 ** (30 * weight)), abs=1)
    assert vk.render(0 * ramp, **settings)[0, 0, 3] == 0
