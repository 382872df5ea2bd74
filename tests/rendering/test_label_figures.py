"""Figures of a scan with a mask: the legend, where the planes meet, the fourth panel and the fills."""

import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests.rendering.test_figures import ANATOMY, FLAT, GREY, SIZE
from volkit.datasets.samples.catalogue import sample
from volkit.datasets.volume_internals import with_hints
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.measuring.label_interior import deepest_voxel
from volkit.rendering.overlays import legends
from volkit.rendering.renderer import make_engine
from volkit.rendering.scene.colours import to_linear, to_srgb
from volkit.rendering.volumes.true_voxels import TrueVoxels

RED = {"label_colours": {1: "red"}, "layers": ANATOMY}


def is_red(picture):
    return (picture[..., 0] > 100) & (picture[..., 1] < picture[..., 0] / 2)


@pytest.fixture
def written(monkeypatch):
    """Collects the text of all legends."""
    texts, write = [], legends._write
    monkeypatch.setattr(legends, "_write", lambda *given: texts.append(given[2]) or write(*given))
    for each in (legends.words, legends.colour_bar):
        each.cache_clear()
    return texts


@pytest.mark.parametrize("options", [{}, {"memory": "1M"}, {"memory": "1M", "exact": False}])
def test_the_legend_names_the_labels_that_are_there_and_shown(options):
    labels = np.zeros((72, 72, 72), np.uint8)
    for place, label in enumerate((1, 2, 5, 9)):
        labels[56:, :16, 16 * place : 16 * place + 16] = label
    named = with_hints(vk.Volume(labels), label_names=((1, "Old"), (2, "Spleen"), (3, "Absent")))
    engine = make_engine(np.indices(labels.shape, np.float32)[0], labels=named, **options)
    scene = FLAT.replace(overlays="legend", label_names={1: "Liver"}, shown_labels=[1, 2, 3, 5], **RED)
    engine.refine_fully(scene, SIZE)
    entries, total = engine.legend(scene, engine.prepared_for(scene, SIZE))
    assert [name for name, _ in entries] == ["Liver", "Spleen", "5"]
    assert (entries[0][1], total) == ((255, 0, 0), 3)


def test_a_swatch_has_its_labels_colour_and_a_long_legend_counts_the_rest(written):
    labels = np.arange(GREY.size).reshape(GREY.shape) % 41
    renderer, scene = vk.Renderer(GREY, labels=labels), FLAT.replace(label_style="opaque", text_size=10)
    one = renderer.render(scene, SIZE, shown_labels=33, label_colours={33: "#123456"}, overlays="legend")
    assert one[14, 14].tolist() == [0x12, 0x34, 0x56, 255]
    renderer.render(scene, (100, 400), overlays="legend", label_names={30: "Named"})
    assert written[1:] == ["Named", *map(str, range(1, 16)), "and 24 more"]


def test_names_stay_text_in_a_scene_file(tmp_path):
    scene, path = vk.Scene(label_names={1: "007", 2: "none", -3: "[\n1]"}), tmp_path / "scene.json"
    scene.save(path)
    assert vk.Scene.load(path) == scene
    path.write_text('{"label names": {"4": "1e3"}}')
    assert vk.Scene.load(path).label_names == ((4, "1e3"),)


def deepest(labels, **settings):
    voxels = TrueVoxels(lambda box: labels[np.ix_(*box)])
    return deepest_voxel(voxels, Placement(vk.Volume(labels)), vk.Scene(**settings))


def test_the_deepest_voxel_is_in_the_largest_label_that_is_shown():
    z, y, x = np.ogrid[:60, :210, :210]
    from_ring = np.hypot(np.hypot(y - 100, x - 100) - 80, z - 44)
    labels = np.uint8(from_ring < 9) * 4
    labels[3:8, 11:16, 21:26], labels[1, :, 7] = 2, 6
    assert from_ring[deepest(labels)] < 2.5
    assert deepest(labels, shown_labels=2) == deepest(labels, crop=[(2, 20), None, (None, 99)]) == (5, 13, 23)
    assert labels[deepest(labels, shown_labels=6)] == 6
    assert deepest(labels, shown_labels=3) is deepest(labels, crop=[(500, 600), None, None]) is None


@pytest.mark.parametrize(("size", "least"), [((640, 160), 25), ((400, 400), 35)])
def test_four_panels_show_a_label_at_the_scale_of_the_bar(size, least):
    z, y, x = np.ogrid[:32, :32, :32]
    ball = np.uint8((z - 8) ** 2 + (y - 23) ** 2 + (x - 9) ** 2 < 6.2**2)
    renderer = vk.Renderer(vk.Volume(np.zeros(ball.shape, np.float32), 2, "mm"), labels=ball)
    settings = {"overlays": "scale-bar", "scale_bar_length": 25, "label_style": "opaque", "shading": False}
    picture = renderer.render_planes(size=size, with_3d=True, opacity=[(0, 0), (1, 0)], **settings, **RED)
    parts, count = ndimage.label(is_red(picture))
    diameters = 2 * np.sqrt(np.bincount(parts.ravel())[1:] / np.pi)
    assert count == 4
    assert diameters.min() > least  # A square figure needs two rows for that.
    assert diameters == pytest.approx([(picture[..., 1] > 250).sum(1).max()] * 4, rel=0.1)


def test_on_white_the_panels_are_black_and_of_one_height():
    renderer = vk.Renderer(np.full((6, 20, 30), 0.2, np.float32))
    picture = renderer.render_planes(size=(420, 200), background="white", layers=ANATOMY)
    panels = ndimage.find_objects(ndimage.label(picture[..., 0] < 128)[0])
    assert len(panels) == 3
    assert panels[0][0] == panels[1][0] == panels[2][0]


@pytest.mark.parametrize(("style", "cover"), [("filled", 0.24), ("filled-outline", 0.24), ("opaque", 1)])
def test_a_style_fills_a_label_as_the_manual_says(style, cover):
    labels = np.pad(np.ones((8, 8, 8), np.uint8), 4)
    picture = vk.render(GREY, FLAT, SIZE, labels=labels, label_style=style, **RED)[32, :, :3]
    inside = 255 * to_srgb(cover * np.array([1, 0, 0]) + (1 - cover) * to_linear(np.array(0.5)))
    assert picture[32] == pytest.approx(inside, abs=1)
    assert picture[16] == pytest.approx(inside if style == "filled" else [255, 0, 0], abs=1)


@pytest.mark.parametrize(("offset", "unit"), [(-1000, ["HU"]), (0, [])])
def test_a_short_colour_bar_has_round_values_and_a_cts_unit(written, offset, unit):
    scan = sample("phantom", 48).read().astype(np.int16) + offset
    vk.render(scan, FLAT, (200, 100), clim=(-13.7, 839.4), overlays="colour-bar", text_size=20)
    assert list(filter(None, written)) == ["0", "800", *unit]


def test_the_colour_bar_of_glass_is_clear_for_air_and_soft_tissue():
    scan = sample("phantom", 48).read().astype(np.int16) - 1000
    away = vk.Scene(camera=vk.Camera(zoom=0.1), overlays="colour-bar", text_size=10, background="black")
    picture = vk.render(scan, away, (200, 200), labels=np.uint8(scan > 500), preset="ct", clim=(-1000, 1000))
    # The bar is 80 pixels long, and starts at row 31.
    air, skin, water, bone = (picture[110 - (each + 1000) // 25, 184, 0] for each in (-900, -500, -50, 800))
    assert air == water == 0
    assert min(skin, bone) > 80


def test_a_label_shows_through_the_bone_of_a_ct():
    radius = np.linalg.norm(np.indices((48, 48, 48)) - 23.5, axis=0)
    scan = np.interp(radius, [16, 17, 19, 20, 22, 23], [30, 1200, 1200, 30, 30, -1000]).astype(np.int16)
    settings = {"labels": np.uint8(radius < 6), "label_colours": {1: "#00ff00"}, "size": SIZE}
    red, green, *_ = vk.render(scan, preset="ct", **settings)[32, 32].tolist()
    assert green > 1.3 * red
    red, green, *_ = vk.render(scan, preset="ct-bone", **settings)[32, 32].tolist()
    assert green < red
