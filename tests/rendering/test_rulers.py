"""Rulers and angles in pictures: where they land in each eye, and views that must not break them."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import volkit as vk
from tests.rendering.shapes import FRONT, pixels_a_unit
from volkit.rendering.overlays import rulers
from volkit.rendering.renderer import make_engine
from volkit.rendering.scene.stereo import LAYOUTS

close, equal = np.testing.assert_allclose, np.testing.assert_array_equal
SHAPE, SPACING, ORIGIN, SIZE = (31, 45, 57), (1.5, 1, 0.8), (-20, 14, 300), (481, 361)
TILTED = Rotation.from_euler("xyz", (20, -15, 10), degrees=True).as_matrix()
BEADS = np.array([(4, 5, 6), (14, 12, 28), (24, 19, 50)])  # the second is midway
POINTS = ORIGIN + (BEADS * SPACING) @ TILTED.T
RULER = vk.Measurement("ruler", POINTS[::2])
ANGLE = vk.Measurement("angle", [POINTS[0], POINTS[1] + (9, 0, -9), POINTS[2]])
BLANK = vk.Scene(mode="mip", clim=(5, 6), cmap="gray")


@pytest.fixture(scope="module")
def engine():
    offsets = (np.moveaxis(np.indices(SHAPE), 0, -1) - BEADS[:, None, None, None]) * SPACING
    beads = np.exp(-np.square(offsets).sum(axis=-1) / 6).sum(axis=0, dtype=np.float32)
    return make_engine(vk.Volume(beads, SPACING, "mm", ORIGIN, TILTED))


def eyes_of(frame, layout, position):
    """Returns the brightness that the first and the second eye see, with zeros for the other eye's pixels."""
    red, (height, width), (y, x) = np.float64(frame[..., 0]), frame.shape[:2], np.indices(frame.shape[:2])
    if layout in (None, "anaglyph"):
        return [red, np.float64(frame[..., 2])] if layout else [red]
    if layout in ("sbs", "sbs-half", "cross"):
        return np.hsplit(red[:, : width // 2 * 2], 2)
    if layout in ("tb", "tb-half"):
        return np.vsplit(red[: height // 2 * 2], 2)
    x, y = x + position[0], y + position[1]
    return [red * ({"rows": y, "columns": x, "checker": x + y}[layout] % 2 == eye) for eye in (0, 1)]


def beads_in(picture):
    """Returns the (y, x) of the three beads, from left to right."""
    labels, count = ndimage.label(ndimage.maximum_filter(picture, 3) > 0)
    assert count == 3
    return np.array(sorted(ndimage.center_of_mass(picture, labels, [1, 2, 3]), key=lambda at: at[1]))


@pytest.mark.parametrize(
    ("fov", "swap", "position"), [(30, False, (0, 0)), (0, True, (0, 1)), (50, False, (7, 4))]
)
@pytest.mark.parametrize("layout", [None, *LAYOUTS])
def test_a_ruler_and_its_caption_lie_at_the_beads(engine, layout, fov, swap, position, monkeypatch):
    scene = BLANK.replace(stereo=layout and vk.Stereo(layout, swap, 5), camera=vk.Camera(10, 15, fov=fov))

    def seen(**changes):
        return eyes_of(engine.frame(scene.replace(**changes), SIZE, position), layout, position)

    def seen_without(part, **changes):
        with monkeypatch.context() as patch:
            patch.setattr(rulers, part, lambda *_: ())
            return seen(measurements=RULER, **changes)

    beads = list(map(beads_in, seen(clim=(0.3, 1))))
    for (first, _, last), line in zip(beads, seen_without("_captions"), strict=True):
        along = (last - first) / np.linalg.norm(last - first)
        inked = np.argwhere(line > 100)
        # The dots reach about two pixels beyond the ends.
        close([(first - inked).dot(along).max(), (inked - last).dot(along).max()], 1.8, atol=1.3)
        aside = (np.argwhere(line) - first) @ (along[1], -along[0])
        assert abs(np.average(aside, weights=line[line > 0])) < 0.3
        assert abs(aside).max() < 4
    # Each interlaced eye has other parts of the letters, so an empty plate shows the caption's place.
    monkeypatch.setattr(rulers, "value_text", lambda *_: " " * 8)
    white = {"background": "white", "mode": "iso", "iso": 9}
    plates = np.subtract(seen(**white), seen_without("_lines", **white))
    captions = np.array(list(map(ndimage.center_of_mass, plates)))
    assert np.linalg.norm(captions[0] - beads[0][1]) < 50
    if layout:
        disparity = beads[1][1] - beads[0][1]
        assert abs(disparity[1]) > 2
        close(
            captions[1] - captions[0], disparity, atol=1 if layout in ("rows", "columns", "anaglyph") else 0.3
        )


def test_an_angle_has_an_arc_between_its_arms(monkeypatch):
    monkeypatch.setattr(rulers, "_captions", lambda *_: ())
    angle = vk.Measurement("angle", [(10, 10, 20), (10, 10, 10), (20, 10, 10)])
    frame = vk.render(np.zeros((21, 21, 21), np.uint8), BLANK, (401, 401), camera=FRONT, measurements=angle)
    y, x = np.nonzero(frame[..., 0] > 100)
    up, right = 200 - y, x - 200
    close([up.max(), right.max()], 10 * pixels_a_unit((21, 21, 21), 401) + 1, atol=1)
    off_arms = (abs(up) > 3) & (abs(right) > 3)
    assert off_arms.sum() > 25
    assert min(up[off_arms].min(), right[off_arms].min()) > 0
    assert np.ptp(np.hypot(up, right)[off_arms]) < 2


@pytest.mark.parametrize("background", ["black", "white", "yellow", "transparent"])
def test_they_stand_out_and_leave_the_rest_alone(engine, background):
    scene = BLANK.replace(background=background, mode="iso", iso=9)
    plain, drawn = (engine.frame(scene.replace(measurements=each), SIZE) for each in ((), [RULER, ANGLE]))
    changed = drawn[(plain != drawn).any(axis=-1)]
    assert 1000 < len(changed) < 0.03 * np.prod(SIZE)
    solid = changed[changed[:, 3] > 150, 0]
    assert min((solid > 200).sum(), (solid < 90).sum()) > 200
    assert len(np.unique(changed[:, 0])) > 50  # antialiased


def test_which_frames_have_them(engine):
    scene = BLANK.replace(measurements=[RULER, ANGLE], samples=2, stereo="rows")
    *_, (last, _) = engine.progressive_frames(scene, SIZE, (0, 1), bool)
    equal(last, engine.frame(scene, SIZE, (0, 1)))
    assert last[..., :3].any()
    assert not engine.side_frame(scene, SIZE)[..., :3].any()
    regions = vk.Measurement("box", POINTS[::2]), vk.Measurement("label", label=1)
    assert not engine.frame(scene.replace(measurements=regions), SIZE)[..., :3].any()


def test_a_coarse_level_draws_them_alike():
    voxels, scene = np.zeros((128, 128, 128), np.uint8), BLANK.replace(overlays="scale-bar")
    scene = scene.replace(measurements=vk.Measurement("ruler", [(0, 5, 9), (100, 90, 80)]))
    equal(vk.render(voxels, scene, SIZE, memory="1M", exact=False), vk.render(voxels, scene, SIZE))


@pytest.mark.parametrize("fov", [0, 60])
def test_what_is_behind_the_camera_is_left_out(fov):
    renderer = vk.Renderer(np.zeros((21, 21, 21), np.uint8))
    scene = BLANK.replace(camera=vk.Camera(0, 0, fov=fov, distance=5))  # at y = 5, and looking along y

    def ink(*points):
        return renderer.render(scene, (300, 200), measurements=vk.Measurement("ruler", points))[..., 0] > 0

    assert not ink((10, 4, 9), (11, -30, 12)).any()
    through = ink((10, 15, 11), (10, -20, 12))
    assert through[100, 150:].any()
    assert not through[97:103, :150].any()


def test_a_huge_zoom_keeps_the_line_and_its_caption(engine):
    camera = vk.Camera(zoom=1e7, target=POINTS[0] + 0.2 * (POINTS[2] - POINTS[0]))
    ink = engine.frame(BLANK.replace(camera=camera, measurements=RULER), SIZE)[..., 0] > 100
    assert ink[180, 240]
    assert ink[[0, -1]].any() or ink[:, [0, -1]].any()
    assert ndimage.label(ink, np.ones((3, 3)))[1] > 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", [None, "sbs-half", "tb", "checker", "anaglyph"])
def test_no_view_breaks_them(engine, layout):
    first, middle, last = POINTS
    odd = [
        vk.Measurement("ruler", [middle, middle]),
        vk.Measurement("ruler", [middle, middle + np.array((0, 9, 0))]),
        vk.Measurement("ruler", [(-1.7e308,) * 3, (1.7e308,) * 3]),
        vk.Measurement("ruler", [middle, (1e200, 0, 0)]),
        *(vk.Measurement("angle", each) for each in (POINTS, [first, first, last], [first, last, first])),
    ]
    views = product(
        (0, 30, 179.9), (1e-300, 1, 1e15, 1e300), (None, 1e-300, 1e12), ((2, 2), (3, 50), (90, 60))
    )
    for fov, zoom, distance, (width, height) in views:
        camera = vk.Camera(0, 0, 0, fov, zoom, middle, distance)
        scene = vk.Scene(measurements=[RULER, ANGLE, *odd], camera=camera, stereo=layout)
        rulers.draw(np.zeros((height, width, 4), np.uint8), scene, engine.placement, (0, 0))
