"""The editor's numbers are read off its own scale, as a user reads them."""

import numpy as np
import pytest

import volkit as vk
from tests.rendering.shapes import blobs
from tests.viewers.fake_frontend import SIZES

OPACITY = (1000, 0), (1400, 0.125), (2000, 1)


@pytest.fixture
def frontend(start):
    return start(1000 + 1000 * blobs(), clim=(1000, 2000), opacity=OPACITY, cmap=[(0, "red"), (1, "blue")])


def x_of(frontend, value):
    ticks = [(float(mark["text"]), mark["at"][0]) for mark in frontend.marks("editor", "text")]
    return np.polyval(np.polyfit(*np.transpose(ticks), 1), value)


def test_points_stand_at_their_values_and_move_to_where_they_are_dragged(frontend):
    first, middle, last = frontend.dots("editor")[-3:]
    np.testing.assert_allclose([first[0], middle[0], last[0]], x_of(frontend, [1000, 1400, 2000]), atol=0.2)
    assert middle[1] == pytest.approx((first[1] + last[1]) / 2)
    frontend.drag("editor", middle, (x_of(frontend, 1700), (3 * first[1] + last[1]) / 4))
    np.testing.assert_allclose(frontend.scene.layers[0].opacity[1], (1700, 1 / 64), rtol=1e-3)
    np.testing.assert_array_equal(
        frontend.picture(), vk.render(1000 + 1000 * blobs(), frontend.scene, SIZES["view"])
    )
    frontend.drag("editor", frontend.dots("editor")[-2], (9000, -500))
    assert frontend.scene.layers[0].opacity[1] == (2000, 1)


def test_a_click_adds_a_point_and_a_double_or_right_click_removes_one_down_to_two(frontend):
    def double_click(at):
        frontend.drag("editor", at)
        frontend.drag("editor", at)
        frontend.send("double", pane="editor", at=at)

    double_click(at := [x_of(frontend, 1800), 120.0])
    assert [round(value) for value, _ in frontend.scene.layers[0].opacity] == [1000, 1400, 1800, 2000]
    double_click(at)
    assert frontend.scene.layers[0].opacity == OPACITY
    frontend.drag("editor", at)
    double_click(at)
    assert frontend.scene.layers[0].opacity == OPACITY
    for _ in range(3):
        frontend.drag("editor", frontend.dots("editor")[-2], button="right")
    assert frontend.scene.layers[0].opacity == OPACITY[::2]


def test_the_flag_moves_the_range_and_the_curve_with_it_in_one_undone_step(frontend):
    before = frontend.scene
    frontend.drag(
        "editor", (x_of(frontend, 1000) + 3, 8), *((x_of(frontend, value), 8) for value in (1200, 1500))
    )
    np.testing.assert_allclose(frontend.scene.layers[0].clim, (1500, 2000), atol=1)
    assert frontend.scene.layers[0].opacity[1][0] == pytest.approx(1700, abs=1)
    after = frontend.scene
    frontend.keys("left")
    frontend.click("Undo")
    assert frontend.scene == before.replace(camera=vk.Camera(35))
    frontend.click("Redo")
    assert frontend.scene == after.replace(camera=vk.Camera(35))


def test_a_colour_is_added_painted_and_kept_in_the_scene_file(frontend):
    frontend.drag("editor", (x_of(frontend, 1500), frontend.dots("editor")[0][1]))
    frontend.set("colour", "#00ff00")
    (_, red), (share, green), (_, blue) = frontend.scene.layers[0].cmap
    assert (red, green, blue, share) == ("#ff0000", "#00ff00", "#0000ff", pytest.approx(0.5, abs=0.01))
    frontend.scene.save("look.json")
    assert vk.Scene.load("look.json") == frontend.scene


def test_the_histogram_is_logarithmic(start):
    counts = {0: 100_000, 30: 10_000, 60: 1000, 100: 1000}
    frontend = start(
        np.random.default_rng(0)
        .permutation(np.repeat(*zip(*counts.items(), strict=True)))
        .astype("u1")
        .reshape(70, 40, 40)
    )
    xs, ys = np.transpose(frontend.marks("editor", "area")[1]["points"])
    first, second, third = (ys.max() - ys[abs(xs - x_of(frontend, value)) < 5].min() for value in (0, 30, 60))
    assert first > second > third > 0
    assert first - second == pytest.approx(second - third, rel=0.4)


def test_the_surface_follows_the_pointer(frontend):
    frontend.choose("mode", "surface")
    frontend.drag("editor", (50, 80), (x_of(frontend, 1250), 80))
    assert frontend.scene.layers[0].iso == pytest.approx(1250, abs=1)


@pytest.mark.parametrize(
    "voxels", [np.zeros((4, 4, 4)), np.full((4, 4, 4), np.nan), 1e12 + blobs().astype(float), 1e-20 * blobs()]
)
def test_odd_values_can_be_edited(start, voxels):
    frontend = start(voxels)
    frontend.drag("editor", (12, 8), (100, 8))
    frontend.drag("editor", (200, 100), (210, 60))
    assert frontend.scene.layers[0].opacity
    assert frontend.marks("editor", "text")
    assert not frontend.session.captions.error
