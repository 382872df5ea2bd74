"""`Measurement` as a value, as a setting of scenes, and in their files and movies."""

import json
import math

import numpy as np
import pytest

import volkit as vk
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.movies import animation
from volkit.rendering.overlays.lettering import value_text
from volkit.rendering.raycasting.prepared_scene import preparation_key
from volkit.rendering.renderer import make_engine
from volkit.rendering.scene.measurement import names

RULER = vk.Measurement("ruler", [(1, 2, 3), (3, 5, 9)])
ANGLE = vk.Measurement("angle", [(0, 0, 5), (0, 0, 0), (0, 2, 2)])
BOX = vk.Measurement("box", [(0, 0, 0), (1, 1, 1)])
LABEL = vk.Measurement("label", label=7)


def test_values():
    assert (RULER.value, ANGLE.value, BOX.value, LABEL.value) == (7, pytest.approx(45), None, None)
    assert math.isnan(vk.Measurement("angle", [(1, 1, 1), (1, 1, 1), (0, 0, 0)]).value)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("degrees", [0, 1e-7, 37.2, 90, 179.9999, 180])
def test_an_angle_keeps_its_digits(scale, degrees):
    turned = 0, 3 * math.sin(math.radians(degrees)), 3 * math.cos(math.radians(degrees))
    angle = vk.Measurement("angle", scale * np.array([(0, 0, 1), (0, 0, 0), turned]))
    assert angle.value == pytest.approx(degrees, rel=1e-12)


def test_it_is_a_value():
    assert {vk.Measurement("Ruler", np.array(RULER.points, int)), RULER} == {RULER}
    with pytest.raises(AttributeError):
        RULER.kind = "box"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("rular", RULER.points), "Did you mean 'ruler'"),
        (("ruler", ANGLE.points), "takes 2 points"),
        (("ruler", [(1, 2), (3, 4)]), "three numbers"),
        (("box", [(0, 0, 0), (1, 1, np.nan)]), "finite"),
        (("label",), "label=7"),
        (("label", RULER.points, 1), "no points"),
        (("label", (), 1.5), "whole number"),
        (("ruler", RULER.points, 1), "no label"),
    ],
)
def test_a_mistake_is_explained(arguments, message):
    with pytest.raises(vk.VolkitError, match=message):
        vk.Measurement(*arguments)


def test_a_scene_keeps_up_to_100():
    assert vk.Scene(measurements=RULER).measurements == (RULER,)
    assert preparation_key(vk.Scene(measurements=[RULER] * 100)) == preparation_key(vk.Scene())
    for wrong, message in ([RULER] * 101, "at most 100"), ("ruler", "vk.Measurement"):
        with pytest.raises(vk.VolkitError, match=message):
            vk.Scene(measurements=wrong)


def test_names():
    expected = ["Ruler 1", "Angle 1", "Ruler 2", "Box 1", "Label 7", "Label 0"]
    assert names([RULER, ANGLE, RULER, BOX, LABEL, vk.Measurement("label", label=0)]) == expected


@pytest.mark.parametrize(
    ("length", "spacing", "unit", "text"),
    [
        (12.3456, 0.5, "mm", "12.35 mm"),
        (12345.6, 1, "um", "12346 \N{MICRO SIGN}m"),
        (2.5e-9, 1e-9, "m", "2.5e-09 m"),
        (7, 1, None, "7 voxels"),
        (1, 1, None, "1 voxel"),
        (7, 2, None, "7"),
    ],
)
def test_a_value_as_text(length, spacing, unit, text):
    placement = Placement(vk.Volume(np.zeros((2, 2, 2)), spacing, unit))
    assert value_text(vk.Measurement("ruler", [(0, 0, 0), (0, 0, length)]), placement) == text
    assert [value_text(each, placement) for each in (ANGLE, BOX)] == ["45.0\N{DEGREE SIGN}", ""]


def test_a_file_with_measurements_has_version_2(tmp_path):
    scene = vk.Scene(measurements=[RULER, ANGLE, BOX, LABEL])
    scene.save(path := tmp_path / "a.json")
    assert (vk.Scene.load(path), json.loads(path.read_text())["volkit_scene"]) == (scene, 2)


def test_an_edited_file_is_read_leniently(tmp_path):
    (path := tmp_path / "a.json").write_text(
        "{Measurements: [{KIND: 'Ruler', points: [['1', 2, 3], [3, 5, 9],]}, {kind: 'label', label: '7'},]}"
    )
    assert vk.Scene.load(path).measurements == (RULER, LABEL)
    for wrong, message in ("{label: 7}", '"kind"'), ("{pionts: []}", "'points'"), ("[3]", "braces"):
        path.write_text(f"{{measurements: {wrong}}}")
        with pytest.raises(vk.VolkitError, match=message):
            vk.Scene.load(path)


def test_in_a_movie_they_change_halfway():
    scenes = vk.Scene(measurements=RULER), vk.Scene(measurements=[ANGLE, BOX], camera=vk.Camera(90))
    frames = animation.path(make_engine(np.zeros((4, 4, 4), np.uint8)), scenes, 4, (20, 20))
    assert [each.measurements for each in frames] == [(RULER,)] * 2 + [(ANGLE, BOX)] * 2
