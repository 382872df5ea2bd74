"""How a picture is made changes no pixel of it: skipping, paths, poorer devices and bands."""

import sys

import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.rendering.shapes import blobs, difference
from volkit.rendering.raycasting import frame_marcher

MODES = ("dvr", "mip", "minip", "mean", "iso")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", ["f4", "u2"])
def test_skipping_changes_no_pixel(mode, dtype, path):
    data = (1000 * blobs()).astype(dtype)
    data[::7, ::11, ::13] = 600
    data = 2000 - data if mode == "minip" else data
    on, off = (vk.Renderer(data, path=path, skipping=each) for each in (True, False))
    for camera in (vk.Camera(), vk.Camera(90, 0, fov=0), vk.Camera(200, -40, fov=90, distance=5)):
        for step in (0.4, 2.3):
            settings = {"size": (50, 40), "mode": mode, "camera": camera, "step": step}
            assert on.render(**settings)[..., :3].any()
            np.testing.assert_array_equal(on.render(**settings), off.render(**settings))


@pytest.mark.parametrize(
    "opacity",
    [
        [(0, 0), (200, 0.05)],
        [(0, 0.02), (100, 0)],
        [(50, 0.02), (60, 0)],
        [(0, 0), (100, 0.1), (200, 0)],
        [(9, 0.01)],
    ],
)
def test_skipping_keeps_plateaus_at_and_beyond_the_opacitys_points(opacity, path):
    data = np.zeros((26, 27, 80), np.uint8)
    data[..., 26:], data[..., 52:] = 100, 200
    on, off = (vk.Renderer(data, path=path, skipping=each) for each in (True, False))
    settings = {"size": (40, 30), "opacity": opacity, "background": "transparent"}
    np.testing.assert_array_equal(on.render(**settings), off.render(**settings))


@pytest.mark.parametrize("mode", MODES)
def test_images_and_both_kinds_of_buffer_code_agree(mode, other_kind):
    data = blobs()
    settings = {"size": (60, 50), "mode": mode, "clim": (0, 1), "iso": 0.3, "opacity": [(0.1, 0), (0.8, 0.4)]}
    buffer = vk.render(data, path="buffer", **settings)
    for other in (
        vk.render(data, path="image", **settings),
        vk.render(data, device=other_kind, path="buffer", **settings),
    ):
        # Hardware interpolates with 8-bit weights, which can move a silhouette by a pixel.
        assert (difference(buffer, other).max(axis=2) > 3).sum() <= 3


@pytest.mark.parametrize("restrict", ["no-image-writes", "no-images", "legacy"])
def test_poorer_devices_give_the_same_picture(restrict, caplog, monkeypatch):
    monkeypatch.delenv("VOLKIT_RESTRICT", raising=False)
    renderer = vk.Renderer(blobs(), vk.Device(restrict=restrict), "image")
    assert renderer.path == ("image" if restrict == "no-image-writes" else "buffer")
    assert ("no images" in caplog.text) == (renderer.path == "buffer")
    np.testing.assert_array_equal(
        renderer.render(size=(40, 30)), vk.render(blobs(), size=(40, 30), path=renderer.path)
    )


def test_frames_cut_into_bands_and_launches_are_whole():
    cramped = vk.Device(machine.fake_device(operations_per_second=1e6), max_alloc=70_000)
    data, settings = blobs((9, 20, 30)), {"size": (201, 151), "stereo": "tb", "clim": (0, 1)}
    for more in ({}, {"samples": 3, "overlays": "all"}):
        whole = vk.render(data, **settings, **more)
        np.testing.assert_array_equal(vk.render(data, device=cramped, **settings, **more), whole)


@pytest.mark.parametrize(
    ("height", "progress", "has_bar"),
    [(30, None, True), (29, None, False), (29, True, True), (30, False, False)],
)
def test_in_a_terminal_a_large_picture_has_a_progress_bar(height, progress, has_bar, capsys, monkeypatch):
    monkeypatch.setattr(frame_marcher, "_RAYS_WORTH_A_BAR", 40 * 30)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    vk.render(blobs(), size=(40, height), progress=progress)
    assert ("Rendering" in capsys.readouterr().err) == has_bar


def test_a_picture_can_be_as_wide_as_the_limit():
    assert vk.render(blobs(), size=(16384, 2)).shape == (2, 16384, 4)


def test_a_renderer_keeps_the_values_that_it_was_given(path):
    field = vk.Field(blobs((9, 20, 32)))
    renderer = vk.Renderer(field, path=path)
    before = renderer.render(size=(40, 30))
    field.set(np.zeros(field.shape, "f4"))
    np.testing.assert_array_equal(renderer.render(size=(40, 30)), before)


def test_skipping_changes_no_pixel_of_a_cubic_picture_with_gaps():
    data = blobs()
    data[::7, ::11, ::13], data[10, 10, 30] = 0.6, np.nan
    settings = {"size": (50, 40), "interpolation": "cubic", "mode": "iso", "iso": 0.003}
    on, off = (vk.Renderer(data, skipping=each).render(**settings) for each in (True, False))
    assert on[..., :3].any()
    np.testing.assert_array_equal(on, off)
