"""The crop box, clip planes, slices and picking."""

import numpy as np
import pytest

import volkit as vk
from tests.rendering.shapes import FRONT, bead, blobs, difference, distances, pixel_of, pixels_a_unit

SHAPE, SIZE = (31, 33, 35), (100, 100)
TURNED = [[0, 0, 1], [0, -1, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("cut", "length"),
    [
        ({"crop": [None, (103, 111.5), None]}, 8.5),
        ({"crop": [(None, 50), (None, 110), (-50, 50)]}, 11),
        ({"clips": "-y@104.25"}, 20.75),
        ({"clips": vk.Plane((3, 1, -2), (4, 115, 5))}, 16),
        ({"clips": ["y", "-y@105"], "crop": [None, (90, 120), None]}, 7),
        ({"clips": "x@4"}, 0),
    ],
)
def test_cuts_leave_the_length_on_paper(cut, length, path):
    block = vk.Volume(np.ones((9, 13, 11), np.float32), (1, 2, 1), origin=(0, 100, 0))
    pixel = vk.render(
        block, size=(1, 1), path=path, camera=FRONT, opacity=[(0, 0.05)], background="transparent", **cut
    )
    assert pixel[0, 0, 3] == pytest.approx(255 * (1 - 0.95**length), abs=0.6)


def test_cuts_follow_physical_axes_whatever_the_stored_ones():
    plain = vk.Volume(blobs())
    turned = vk.Volume(blobs().transpose(2, 1, 0)[:, ::-1], direction=TURNED, origin=(0, 33, 0))
    settings = {
        "size": (60, 50),
        "mode": "mip",
        "clim": (0, 1),
        "clips": "1,0,1@13,0,33",
        "crop": [None, (9, 22), None],
    }
    assert difference(vk.render(plain, **settings), vk.render(turned, **settings)).max() <= 2


@pytest.mark.parametrize("mode", ["dvr", "iso"])
@pytest.mark.parametrize("inside", [1, -1])
def test_a_cut_face_is_flat_however_rough_the_inside(mode, inside):
    rough = np.random.default_rng(0).random(SHAPE, np.float32) * (distances(SHAPE) < 10)
    opacity = [(0, 0), (inside * 0.5, 0.99)]
    settings = {
        "mode": mode,
        "iso": 0,
        "opacity": opacity,
        "cmap": "ivory",
        "clim": (-14, 14),
        "camera": FRONT,
    }
    picture = vk.render(inside * (13 - distances(SHAPE) + 9 * rough), size=SIZE, clips="0,-2,1", **settings)
    face = picture[distances((1, *SIZE))[0] < 10 * pixels_a_unit(SHAPE, 100), 0]
    assert face.min() > 100
    assert np.ptp(face) <= 1


def test_cutting_everything_away_names_the_volumes_extent(caplog):
    picture = vk.render(vk.Volume(blobs(), 2, "mm"), size=(9, 9), crop=[(50, 60), None, None])
    assert not picture[..., :3].any()
    assert "z -1 to 41, y -1 to 67, x -1 to 93 mm" in caplog.text


def test_a_slice_hides_what_is_behind_it_and_not_what_is_in_front():
    data = 0.2 + bead(SHAPE, (0, -9, -8), 3) + bead(SHAPE, (0, 9, 8), 3)
    scene = vk.Scene(
        camera=FRONT, slices="y", clim=(0, 1), opacity=[(0.5, 0), (0.6, 0.9)], cmap="gray", shading=False
    )
    picture = vk.render(data, scene, SIZE)
    near, far = (picture[pixel_of((15, 0, x), SHAPE, SIZE)[::-1]][0] for x in (9, 25))
    assert near > 130
    assert far == pytest.approx(255 * data[15, 16, 25], abs=1)


@pytest.mark.parametrize(
    ("settings", "depth"),
    [
        ({"mode": "iso", "iso": np.exp(-2)}, 13),
        ({"mode": "mip"}, 19),
        ({"opacity": [(np.exp(-2), 0), (0.14, 1)]}, 13),
        ({"opacity": [(0, 0), (1, 0.01)]}, 19),
        ({"mode": "slices", "slices": "y@21.2"}, 21.2),
    ],
)
def test_a_pick_gives_the_place_and_the_true_value(settings, depth, path):
    data, size = bead(SHAPE, (4, 3, -5), 3), (301, 301)
    renderer, scene = vk.Renderer(data, path=path), vk.Scene(camera=FRONT, **settings)
    pick = renderer.pick(pixel_of((19, 0, 12), SHAPE, size), scene, size)
    np.testing.assert_allclose(pick.position, (19, depth, 12), atol=0.2)
    assert (pick.voxel, pick.value, pick.label) == ((19, round(depth), 12), data[19, round(depth), 12], None)
    assert renderer.pick((0, 0), scene, size) is None


def test_a_pick_is_physical_unsmoothed_and_alike_in_both_eyes():
    data = 1e9 + bead(SHAPE, (4, 3, -5), 2).astype(float)
    volume = vk.Volume(data.transpose(2, 1, 0)[:, ::-1], 0.5, direction=TURNED, origin=(7, 16, 0))
    renderer, scene = vk.Renderer(volume, smooth=1), vk.Scene(mode="mip", stereo="sbs")
    picture = renderer.render(scene, (400, 200), clim=(1e9, 1e9 + 1))[..., 0]
    for left in (0, 200):
        y, x = np.unravel_index(picture[:, left : left + 200].argmax(), (200, 200))
        pick = renderer.pick((left + x, y), scene, (400, 200))
        np.testing.assert_allclose(pick.position, (7 + 9.5, 9.5, 6), atol=0.15)
        assert pick.value == pytest.approx(1e9 + 1, abs=1e-6)
    with pytest.raises(vk.VolkitError, match="outside"):
        renderer.pick((400, 0), scene, (400, 200))
