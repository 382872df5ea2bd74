"""The label layer: its colours, opacity and lighting."""

import numpy as np
import pytest

import volkit as vk
from tests.rendering.shapes import FRONT, difference, distances, linear, pixel_of

SHAPE, SIZE = (9, 20, 30), (90, 90)


def blocks(left, right, dtype):
    labels = np.zeros(SHAPE, dtype)
    labels[2:7, 5:15, 4:15], labels[2:7, 5:15, 15:26] = left, right
    return labels


@pytest.mark.parametrize(("left", "right", "dtype"), [(1, 9, "u1"), (-5, 2**62 + 1, "i8"), (3, 200, "f4")])
def test_labels_are_never_mixed_and_keep_their_numbers(left, right, dtype):
    renderer = vk.Renderer(blocks(left, right, dtype), labels=True)
    scene = vk.Scene(camera=FRONT, shading=False, label_colours={left: "red", right: "blue"})
    colours = np.unique(renderer.render(scene, SIZE)[..., :3].reshape(-1, 3), axis=0)
    assert colours.tolist() == [[0, 0, 0], [0, 0, 255], [255, 0, 0]]
    assert renderer.pick(pixel_of((4, 0, 20), SHAPE, SIZE), scene, SIZE).label == right
    only_left = renderer.render(scene, SIZE, shown_labels=[left, 77])
    assert only_left[..., 0].any()
    assert not only_left[..., 2].any()


def test_a_labels_opacity_is_what_one_voxel_edge_absorbs():
    settings = {"label_opacity": 0.1, "label_colours": {1: (1, 1, 1, 0.5)}, "background": "transparent"}
    picture = vk.render(blocks(1, 1, "u1"), size=(1, 1), labels=True, camera=FRONT, **settings)
    assert picture[0, 0, 3] == pytest.approx(255 * (1 - 0.95**10), abs=1)


def test_neighbouring_numbers_get_plainly_different_colours():
    labels = np.arange(1, 31, dtype="u1") * np.ones(SHAPE, "u1")
    row = vk.render(labels, size=SIZE, labels=True, camera=FRONT, shading=False)[45]
    colours = np.array([row[pixel_of((4, 0, x), SHAPE, SIZE)[0], :3] for x in range(30)])
    assert len(np.unique(colours, axis=0)) == 30
    assert difference(colours[1:], colours[:-1]).max(axis=1).min() > 80


def test_a_ball_of_voxels_is_lit_as_a_smooth_ball():
    field, settings = distances((41, 43, 45)), {"size": (120, 120), "camera": vk.Camera(zoom=1.8)}
    ball = vk.render(field < 18, labels=True, label_colours={1: "white"}, label_opacity=1, **settings)
    answer = vk.render(field, mode="iso", iso=18, cmap="gray", clim=(0, 1), **settings)
    errors = difference(ball, answer)[..., 0][distances((1, 120, 120))[0] < 42]
    assert errors.mean() < 5
    assert errors.max() < 25


@pytest.mark.parametrize("azimuth", [0, 180])
def test_labels_and_a_surface_hide_each_other(azimuth):
    wall = np.broadcast_to((np.arange(20) > 16).astype("f4")[:, None], SHAPE)
    scene = vk.Scene(mode="iso", iso=0.5, cmap="#00ff00", clim=(-1, 0), shading=False, step=0.25)
    scene = scene.replace(label_colours={1: "red"}, label_opacity=0.1, camera=vk.Camera(azimuth, 0, fov=0))
    pixel = vk.render(wall, scene, (1, 1), labels=blocks(1, 1, "u1"))[0, 0, :3]
    through = 0.9**10 if azimuth == 0 else 1
    np.testing.assert_allclose(linear(pixel), (1 - through, through, 0), atol=0.012)
