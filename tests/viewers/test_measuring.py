"""Measures a tilted, anisotropic phantom with the pointer. Its beads and its block have known places."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import volkit as vk
from tests.rendering.shapes import centroid
from tests.viewers.screens import until

SHAPE, SPACING, ORIGIN = (24, 44, 60), (2.0, 1.0, 0.75), (10.0, -20.0, 30.0)
DIRECTION = Rotation.from_euler("xyz", (20, -15, 10), degrees=True).as_matrix()
# In one stored slice, the beads are the corners of a triangle with sides of 18, 24 and 30 mm.
BEADS = (12, 10, 14), (12, 28, 14), (12, 28, 46)
BLOCK = np.s_[2:6, 30:40, 4:16]
SIZE = 600, 480


def physical(index):
    return ORIGIN + np.multiply(index, SPACING) @ DIRECTION.T


def phantom(centres=BEADS):
    places = physical(np.moveaxis(np.indices(SHAPE), 0, -1))
    beads = sum(np.exp(-np.square(places - physical(each)).sum(-1) / 4) for each in centres)
    return vk.Volume(np.float32(100 * beads), SPACING, "mm", origin=ORIGIN, direction=DIRECTION)


@pytest.fixture
def measure(start):
    def measure(volume=None, *more, **settings):
        frontend = start(volume or phantom(), *more, **{"mode": "mip", "clim": (0, 100)} | settings)
        frontend.send("resize", pane="view", size=SIZE, pixels=SIZE, position=(0, 0))
        frontend.send("resize", pane="slices", size=(900, 300), pixels=(900, 300), position=(0, 0))
        frontend.click("Measure")
        frontend.picture()
        return frontend

    return measure


def seen(frontend, bead, eye=0):
    """Returns where a bead appears, from a picture of it alone."""
    frame = vk.render(phantom([bead]), frontend.scene, SIZE, measurements=())[..., 0]
    part = np.hsplit(frame, 2)[eye] if frontend.scene.stereo else frame
    return np.multiply(centroid(part), (1, -1)) + np.multiply(part.shape[::-1], (0.5 + eye, 0.5))


def click(frontend, pane, *places):
    for at in places:
        frontend.drag(pane, at, np.add(at, 1))  # a hand is never quite still
    frontend.picture()


def beads_in_the_slice(frontend):
    grey = frontend["slices"].frame[:, :300, 0]
    labels, count = ndimage.label(grey > 80)
    found = [np.add(each[::-1], 0.5) for each in ndimage.center_of_mass(grey, labels, range(1, count + 1))]
    return sorted(found, key=lambda at: (round(at[0] / 20), -at[1]))


def test_a_ruler_and_an_angle_in_the_picture_in_either_eye(measure):
    frontend = measure(stereo="sbs", camera=vk.Camera(20, 50, zoom=1.2))
    camera = frontend.scene.camera
    frontend.click("Ruler")
    click(frontend, "view", (2, 2))
    assert "nothing there" in frontend.caption()
    click(frontend, "view", seen(frontend, BEADS[0]), seen(frontend, BEADS[2], eye=1))
    frontend.click("Angle")
    click(frontend, "view", *(seen(frontend, each) for each in BEADS))
    ruler, angle = frontend.scene.measurements
    assert (ruler.value, angle.value) == (pytest.approx(30, abs=0.6), pytest.approx(90, abs=2.5))
    assert frontend.scene.camera == camera
    for eye in (0, 1):
        np.testing.assert_allclose(
            frontend.dots("view", eye)[0] + (300 * eye, 0), seen(frontend, BEADS[0], eye), atol=1.5
        )

    click(frontend, "view", frontend.dots("view")[1] + 5)
    assert frontend.scene.measurements == (ruler, angle)
    frontend.drag("view", frontend.dots("view")[1], seen(frontend, BEADS[1]))
    frontend.picture()
    assert frontend.scene.measurements[0].value == pytest.approx(18, abs=0.6)
    frontend.keys("u")
    assert frontend.scene.measurements == (ruler, angle)
    frontend.keys("u")
    assert frontend.scene.measurements == (ruler,)


def test_a_ruler_on_a_slice_with_its_profile_scene_and_tables(measure):
    named = vk.Volume(
        phantom().read(), SPACING, "mm", origin=ORIGIN, direction=DIRECTION, channel_names=["=1+1"]
    )
    frontend = measure(named)
    frontend.click("Slices")
    frontend.picture()
    first, second, third = beads_in_the_slice(frontend)
    frontend.click("Angle")
    click(frontend, "slices", second, first, third)
    frontend.click("Ruler")
    click(frontend, "slices", first, third)
    angle, ruler = frontend.scene.measurements
    assert angle.value == pytest.approx(math.degrees(math.atan2(24, 18)), abs=0.2)
    np.testing.assert_allclose(ruler.points, physical([BEADS[0], BEADS[2]]), atol=0.05)
    assert frontend.chosen("measurement").startswith("Ruler 1: 30")
    assert frontend.row("slice")["value"] == ["12", "22", "30"]

    curve = np.array(frontend.marks("editor", "line")[-1]["points"])
    assert curve[[0, -1], 1].max() < curve[len(curve) // 2, 1] - 100

    for what in ("scene", "measurements", "profile"):
        frontend.session.exports.save(what)
    shown = frontend.picture()
    np.testing.assert_array_equal(vk.render(named, vk.Scene.load("volkit-001.json"), SIZE), shown)
    table, profile = (
        list(csv.reader(Path(f"volkit-00{n}.csv").read_text("utf-8-sig").splitlines())) for n in (1, 2)
    )
    assert [table[2][:2], float(table[2][2]), table[2][3]] == [["Ruler 1", "ruler"], ruler.value, "mm"]
    assert profile[0] == ["distance (mm)", "'=1+1"]
    np.testing.assert_allclose(np.float64([profile[1], profile[-1]]), [(0, 100), (30, 100)], rtol=0.02)


def test_a_picked_label_and_the_crop_box_are_measured_from_the_true_voxels(measure):
    values = np.random.default_rng(0).normal(1000, 5, SHAPE).astype(np.float32)
    ids = np.zeros(SHAPE, "u1")
    ids[BLOCK] = 7
    crop = [(20, 40), (-5, 10), None]
    frontend = measure(phantom().with_data(values), phantom().with_data(ids), smooth=2, clim=(2e3, 3e3))
    frontend.click("Label")
    click(frontend, "view", seen_label := np.argwhere(frontend.picture()[..., :3].any(-1)).mean(0)[::-1])
    assert frontend.point("view", seen_label).count("label 7")
    frontend.session.set_scene(frontend.scene.replace(crop=crop))
    frontend.click("Crop box")
    places = physical(np.moveaxis(np.indices(SHAPE), 0, -1))[..., :2]
    inside = ((places >= (20, -5)) & (places <= (40, 10))).all(-1)

    def check(values):
        for number, part in enumerate((values[BLOCK], values[inside])):
            frontend.set("measurement", number)
            frontend.picture()
            volume, count, statistics = frontend.row("details")["value"].splitlines()[:3]
            assert (volume, count) == (f"Volume: {1.5 * part.size:g} mm³", f"Count: {part.size} voxels")
            mean, deviation = (float(each.split()[-1]) for each in statistics.split(","))
            assert (mean, deviation) == pytest.approx(
                (part.mean(dtype=float), part.std(dtype=float)), abs=2e-3
            )

    check(values)
    frontend.session.update(values[::-1] * 2)
    check(values[::-1] * 2)


def test_a_table_saved_during_playback_is_of_one_time_point_and_names_its_channels(start):
    values = np.add.outer(10 * np.arange(6), np.arange(5.0))[..., None, None, None] + np.zeros((4, 4, 9))
    boxes = [vk.Measurement("box", [(0, 0, x), (3, 3, x + 1)]) for x in range(8)]
    frontend = start(vk.Volume(values, axes="tczyx"), mode="mip", measurements=boxes)
    frontend.choose("slot 0", "channel 4")
    frontend.picture()
    frontend.choose("rate", "30 a second")
    frontend.click("Play")
    frontend.session.exports.save("measurements", path := Path("table.csv"))
    until(path.exists)
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    (t,) = {int(row["time_point"]) for row in rows}
    assert {(row["channel"], float(row["mean"])) for row in rows} == {
        (f"channel {c}", 10 * t + c) for c in range(1, 5)
    }


def test_escape_gives_up_a_measurement_and_a_drag_still_orbits(measure):
    frontend = measure()
    frontend.click("Ruler")
    click(frontend, "view", seen(frontend, BEADS[0]))
    frontend.drag("view", (10, 10), (58, 10))
    assert (frontend.scene.camera.azimuth, frontend.keys("escape")) == (10, [None])
    click(frontend, "view", seen(frontend, BEADS[1]))
    assert not frontend.scene.measurements
