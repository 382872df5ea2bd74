"""Stereo: the eyes' disparity, and each layout."""

from dataclasses import replace

import numpy as np
import pytest

import volkit as vk
from tests.rendering.shapes import bead, blobs, centroid, difference, distances, linear
from volkit.rendering.renderer import make_engine

MIP = {"mode": "mip", "clim": (0, 1)}
SHAPE = 41, 121, 41
RADIUS = np.linalg.norm(SHAPE) / 2
WIDTH = 300


def eyes(renderer, stereo="sbs", size=(WIDTH, WIDTH), **settings):
    return np.hsplit(renderer.render(size=(2 * size[0], size[1]), stereo=stereo, **settings), 2)


def disparity(renderer, **settings):
    """Returns the right eye's centroid less the left eye's, as (across, up) in pixels."""
    left, right = eyes(renderer, **MIP, **settings)
    return np.subtract(centroid(right[..., 0]), centroid(left[..., 0]))


@pytest.fixture(scope="module")
def scan():
    return vk.Renderer(blobs())


@pytest.mark.parametrize("fov", [30, 0])
def test_beads_land_where_the_geometry_says(fov):
    # The bounding sphere's front is 1% out of the screen and its back 2% behind, so a third of the way is the
    # window: in 1 / depth for perspective, in depth for sheared parallel rays.
    distance = RADIUS / np.sin(np.radians(15))
    warp = (lambda z: -1 / z) if fov else (lambda z: z)
    near, far = warp(distance - RADIUS), warp(distance + RADIUS)
    window = warp(near + (far - near) / 3)
    found = []
    for y in (-55, window - distance, 55):
        renderer = vk.Renderer(bead(SHAPE, (0, y, 0)))
        across, _ = disparity(renderer, camera=vk.Camera(0, 0, fov=fov), stereo=vk.Stereo("sbs", depth=4))
        assert across == pytest.approx(
            4 * WIDTH * (0.03 * (warp(distance + y) - near) / (far - near) - 0.01), abs=0.2
        )
        found.append(round(across))
    assert np.sign(found).tolist() == [-1, 0, 1]


@pytest.mark.parametrize("corner", [(16, -50, 16), (-16, -50, 16), (16, 50, -16)])
def test_there_is_no_vertical_disparity_in_the_corners(corner):
    camera, stereo = vk.Camera(0, 0, zoom=2.2), vk.Stereo("sbs", depth=4)
    across, up = disparity(vk.Renderer(bead(SHAPE, corner, 1)), camera=camera, stereo=stereo)
    assert abs(across) > 4
    assert abs(up) < 0.05


@pytest.mark.parametrize("zoom", [0.7, 1, 1.4])
def test_an_orbit_and_zoom_stay_in_budget_and_use_it(zoom):
    renderer = vk.Renderer(bead(SHAPE, (0, 57, 0), 1))
    shares = [
        disparity(renderer, camera=vk.Camera(azimuth, 10, zoom=zoom), size=(450, 300))[0] / 450
        for azimuth in range(0, 360, 45)
    ]
    assert -0.01 < min(shares) < -0.006
    assert 0.015 < max(shares) < 0.02


def test_a_wide_screen_never_makes_the_eyes_diverge():
    stereo = vk.Stereo("sbs", depth=3, screen_width=10)
    across, _ = disparity(vk.Renderer(bead(SHAPE, (0, 57, 0))), camera=vk.Camera(0, 0), stereo=stereo)
    assert 0.045 < across / WIDTH * 10 <= 0.065


@pytest.mark.parametrize("fov", [30, 0])
def test_with_depth_zero_both_eyes_are_the_mono_picture(scan, fov):
    camera = vk.Camera(fov=fov)
    for eye in eyes(scan, vk.Stereo("sbs", depth=0), (61, 50), camera=camera):
        np.testing.assert_array_equal(eye, scan.render(size=(61, 50), camera=camera))


def test_every_layout_puts_each_eye_in_its_place(scan):
    stereo = vk.Stereo("sbs", depth=3)
    left, right = eyes(scan, stereo, (60, 50))
    assert difference(left, right).max() > 50
    y, x = np.indices((50, 60))[..., None]
    layouts = {
        "cross": np.hstack([right, left]),
        "tb": np.vstack([left, right]),
        "rows": np.where(y % 2, right, left),
        "columns": np.where(x % 2, right, left),
        "checker": np.where((x + y) % 2, right, left),
    }
    for layout, answer in layouts.items():
        picture = scan.render(size=answer.shape[1::-1], stereo=replace(stereo, layout=layout))
        np.testing.assert_array_equal(picture, answer, layout)
    np.testing.assert_array_equal(eyes(scan, replace(stereo, swap=True), (60, 50)), [right, left])


@pytest.mark.parametrize(("layout", "axis"), [("sbs-half", 1), ("tb-half", 0)])
def test_a_sphere_is_round_once_a_half_layout_is_stretched(layout, axis):
    picture = vk.render(distances((31, 33, 35)), size=(320, 200), mode="iso", iso=14, stereo=layout)
    for eye in np.split(picture[..., 0] > 0, 2, axis):
        y, x = np.nonzero(eye.repeat(2, axis))
        assert x.std() == pytest.approx(y.std(), rel=0.01)


def test_an_odd_frame_keeps_its_size(scan):
    picture = scan.render(size=(121, 50), stereo="sbs")
    np.testing.assert_array_equal(picture[:, :120], scan.render(size=(120, 50), stereo="sbs"))
    assert picture.shape == (50, 121, 4)


def test_a_frame_one_row_lower_on_the_screen_swaps_the_interlace():
    engine, stereo = make_engine(blobs(), None, "auto"), vk.Stereo("rows", depth=3)
    moved = engine.frame(vk.Scene(stereo=stereo), (60, 50), screen_position=(0, 1))
    np.testing.assert_array_equal(moved, engine.frame(vk.Scene(stereo=replace(stereo, swap=True)), (60, 50)))


def test_the_anaglyph_is_dubois_mix_in_linear_light(scan):
    from_left = [[0.437, 0.449, 0.164], [-0.062, -0.062, -0.024], [-0.048, -0.050, -0.017]]
    from_right = [[-0.011, -0.032, -0.007], [0.377, 0.761, 0.009], [-0.026, -0.093, 1.234]]
    left, right = (linear(eye[..., :3]) for eye in eyes(scan, size=(60, 50), cmap="viridis"))
    answer = np.clip(left @ np.transpose(from_left) + right @ np.transpose(from_right), 0, 1)
    picture = scan.render(size=(60, 50), stereo="anaglyph", cmap="viridis")
    np.testing.assert_allclose(linear(picture[..., :3]), answer, atol=0.01)


def test_grey_stays_grey_in_the_anaglyph(scan):
    picture = scan.render(size=(60, 50), stereo=vk.Stereo("anaglyph", depth=0), **MIP)
    assert difference(picture, scan.render(size=(60, 50), **MIP)).max() <= 1
