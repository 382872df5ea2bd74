"""What a scene accepts, and that it is a value."""

import numpy as np
import pytest

import volkit as vk
from tests.rendering.shapes import blobs


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mode": "mips"}, "Did you mean 'mip'"),
        ({"colormap": "gray"}, "cmap"),
        ({"cmap": "virdis"}, "viridis"),
        ({"clim": (2, 1)}, "must rise"),
        ({"opacity": [(0, 2)]}, "from 0 to 1"),
        ({"step": 0}, "above zero"),
        ({"background": "dusk-ish"}, "no colour"),
        ({"size": (0, 5)}, "pixels each way"),
        ({"size": (1, 5), "stereo": "sbs"}, "two eyes"),
        ({"stereo": "3d"}, "anaglyph"),
        ({"camera": (30, 20)}, "vk.Camera"),
        ({"path": "local"}, "image, buffer"),
        ({"smooth": -1}, "negative"),
        ({"size": (16385, 5)}, "1 to 16384"),
        ({"stereo": "quad"}, "windows only"),
        ({"preset": "ct-bones"}, "Did you mean 'ct-bone'"),
        ({"overlays": ["scale"]}, "scale-bar"),
        ({"samples": 0}, "from 1 to 256"),
        ({"crop": [(0, 5), (3, 2), None]}, "along y must rise"),
        ({"clips": "w"}, "Unknown axis"),
        ({"clips": ["0,0,0"]}, "cannot be zero"),
        ({"slices": [(0, 0, 1)]}, "vk.Plane"),
        ({"layers": [vk.Layer()] * 2}, "2 layers"),
        ({"layers": [vk.Layer()] * 5}, "1 to 4"),
        ({"label_colours": {"one": "red"}}, "whole number"),
        ({"labels": np.zeros((2, 2, 2))}, "labels have shape"),
        ({"labels": blobs()}, "whole numbers"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(vk.VolkitError, match=message):
        vk.render(blobs(), **settings)


def test_a_scene_is_a_value():
    scene = vk.Scene(mode="MIP", clim=[0, 1], stereo="sbs")
    assert scene == vk.Scene(mode="mip", layers=[vk.Layer(clim=(0, 1))], stereo=vk.Stereo("sbs"))
    assert len({scene, scene.replace(), scene.replace(cmap="magma")}) == 2
    with pytest.raises(AttributeError):
        scene.mode = "dvr"


@pytest.mark.parametrize(
    ("setting", "words"),
    [({"median": 4}, "3 or 5"), ({"denoise": 2}, "denoise"), ({"cmap": [(2, "red")]}, "share")],
)
def test_wrong_settings_are_named(setting, words):
    with pytest.raises(vk.VolkitError, match=words):
        vk.Scene(**setting)
