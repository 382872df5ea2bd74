"""Tests that the panel shows what is true, and that one Undo is one change."""

import shlex
import threading
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

import volkit as vk
from tests import machine
from tests.rendering.shapes import blobs
from tests.viewers.fake_frontend import SIZES
from volkit.cli.main import main
from volkit.viewers.actions import loader

SIZE = SIZES["view"]
MASK = (blobs() > 0.3).astype("u1")


@pytest.fixture
def command_line(start, monkeypatch):
    """Returns a function that runs `volkit view` behind a fake frontend, on a file of several datasets."""
    with h5py.File("my scan.h5", "w") as file:
        file["a"], file["b"], file["mask"], file["small"] = blobs(), blobs()[::-1], MASK, blobs((9, 10, 11))
        file["my run"] = [[np.roll(blobs(), (2 * t, 3 * c), (1, 2)) for c in range(6)] for t in range(3)]
    vk.save("other mask.h5", MASK[::-1])
    opened = []

    def view(source, scene, **_):
        opened.append(start(source, **vars(scene)))

    def run(options):
        monkeypatch.setattr(vk, "view", view)
        with pytest.raises(SystemExit, match="0"):
            main(["view", "my scan.h5", *shlex.split(options)])
        return opened.pop()

    return run


@pytest.mark.parametrize("labels", ["--labels /mask", "--as-labels", "--labels 'other mask.h5'"])
def test_a_dataset_comes_back_as_it_was_opened(command_line, labels):
    dataset = "/mask" if labels == "--as-labels" else "/a"
    frontend = command_line(f"--dataset {dataset} --spacing 2,1,1 --unit um {labels}")
    before = frontend.picture()
    for other, geometry in (("/b", ((2, 1, 1), "um")), ("/small", ((1, 1, 1), None))):
        frontend.choose("dataset", other)
        assert (frontend.picture() != before).any()
        volume = frontend.session.state.document.source.volumes[0]
        assert (volume.spacing, volume.unit) == geometry
        frontend.choose("dataset", dataset)
        np.testing.assert_array_equal(frontend.picture(), before)


@pytest.mark.parametrize(
    "options",
    [
        "--dataset /a --spacing 2,1,0.5 --unit um --labels /mask --overlay scale-bar",
        "--dataset /a --axes xyz --labels 'other mask.h5'",
        "--dataset /mask --as-labels",
        "--dataset '/my run' --axes tczyx --channel 5,4,3,2,1 --mode mip",
        "--dataset '/my run' --axes tczyx --time -1 --channel 2 --mode mip",
    ],
)
def test_the_command_in_the_save_tab_gives_the_picture(command_line, options):
    frontend = command_line(options)
    frontend.keys("left", "]", "<")
    if "5,4" in options:
        frontend.choose("slot 1", "channel 4")
    frontend.click("Save")
    shown, promised = frontend.picture(), frontend.row("command")["value"]
    frontend.session.exports.save("scene")
    frontend.picture()
    assert frontend.row("command")["value"] == promised
    with pytest.raises(SystemExit, match="0"):
        main(words := shlex.split(promised)[1:])
    np.testing.assert_array_equal(Image.open(words[-1]).convert("RGBA"), shown)


def test_for_an_array_the_save_tab_has_a_python_call(start):
    frontend = start(blobs(), MASK, mode="mip")
    frontend.click("Save")
    frontend.session.exports.save("scene", Path("it's mine.json"))
    shown = frontend.picture()
    again = eval(frontend.row("command")["value"], {"vk": vk, "data": blobs(), "labels": MASK})
    np.testing.assert_array_equal(again, shown)


@pytest.mark.parametrize("last", ["/a", "/small"])
def test_the_last_choice_wins_while_another_loads(command_line, monkeypatch, last):
    frontend, make = command_line("--dataset /a --mode mip --fit volume"), loader.make_engine
    has_begun, may_go_on = threading.Event(), threading.Event()

    def slow(*arguments, **keywords):
        has_begun.set()
        assert may_go_on.wait(machine.TIMEOUT_SECONDS)
        return make(*arguments, **keywords)

    monkeypatch.setattr(loader, "make_engine", slow)
    frontend.choose("dataset", "/b")
    assert has_begun.wait(machine.TIMEOUT_SECONDS)
    frontend.choose("dataset", last)
    may_go_on.set()
    wanted = vk.open("my scan.h5", last)
    np.testing.assert_array_equal(frontend.picture(), vk.render(wanted, frontend.scene, SIZE))
    assert frontend.chosen("dataset") == last


def test_undo_after_a_change_of_dataset_changes_one_thing(command_line):
    frontend = command_line("--dataset /a --mode mip --fit volume")
    frontend.choose("colours", "red")
    frontend.choose("dataset", "/b")
    frontend.picture()
    frontend.keys("s")
    frontend.choose("dataset", "/a")
    frontend.picture()
    frontend.click("Undo")
    assert frontend.scene == vk.Scene(mode="mip", cmap="red")
    frontend.click("Undo")
    assert frontend.scene == vk.Scene(mode="mip")


def test_datasets_on_one_grid_share_their_measurements_and_undo_whatever_lies_between(command_line):
    frontend = command_line("--dataset /a --mode mip --fit volume")
    rulers = tuple(vk.Measurement("ruler", [(0, 0, 0), (0, 0, x)]) for x in (1, 2))

    def go(*datasets):
        for each in datasets:
            frontend.choose("dataset", each)
            frontend.picture()

    frontend.session.set_scene(frontend.scene.replace(measurements=rulers[0]))
    go("/small", "/b")
    frontend.session.set_scene(frontend.scene.replace(measurements=rulers))
    frontend.choose("colours", "red")
    go("/small", "/a")
    assert frontend.scene == vk.Scene(mode="mip", measurements=rulers)
    frontend.keys("u")
    assert frontend.scene.measurements == rulers[:1]
    go("/b")
    assert frontend.chosen("colours") == "red"
    frontend.keys("u")
    assert frontend.scene == vk.Scene(mode="mip", measurements=rulers[0])


def test_labels_that_never_loaded_do_not_stay_with_their_dataset(command_line):
    frontend = command_line("--dataset /a --mode mip --fit volume")
    with frontend.session.state.lock:
        frontend.choose("labels", "/small")
        frontend.choose("dataset", "/b")
    frontend.picture()
    frontend.choose("dataset", "/a")
    frontend.picture()
    assert (frontend.chosen("dataset"), frontend.chosen("labels")) == ("/a", "none")


def test_labels_channels_and_the_projection_are_steps(command_line):
    frontend = command_line("--dataset '/my run' --axes tczyx --time 0 --mode mip")
    changes = [
        lambda: frontend.choose("colours", "blue"),
        lambda: frontend.choose("slot 0", "channel 5"),
        lambda: frontend.keys("o"),
        lambda: frontend.choose("labels", "/mask"),
    ]
    pictures = [frontend.picture()]
    for change in changes:
        change()
        pictures.append(frontend.picture())
    for key, wanted in zip("uuuuUUUU", [*pictures[-2::-1], *pictures[1:]], strict=True):
        frontend.keys(key)
        np.testing.assert_array_equal(frontend.picture(), wanted)
    frontend.keys(*"uuuu")
    np.testing.assert_array_equal(frontend.picture(), pictures[0])


def test_a_slider_is_one_step_until_it_is_let_go(start):
    frontend = start(blobs(), mode="mip", stereo="sbs")
    frontend.click("Stereo")
    for drag in ((1.2, 1.5), (2, 2.5)):
        for depth in drag:
            frontend.set("depth", depth)
        frontend.send("release", pane="editor")
    frontend.keys("u")
    assert frontend.scene.stereo.depth == 1.5
    frontend.keys("u")
    assert frontend.scene.stereo.depth == 1


def test_typed_numbers_stay_as_they_were_typed(start):
    frontend = start(3000 * blobs(), mode="iso", clim=(200, 2000))
    frontend.set("iso", [0, "300"])
    frontend.set("range", [1, "1234.5"])
    frontend.keys("]", "u")
    assert (frontend.row("iso")["value"], frontend.row("range")["value"]) == (["300"], ["200", "1234.5"])
    assert frontend.scene.layers[0].iso == 300


def test_a_limit_waits_for_the_other_and_an_error_stays_until_it_is_settled(start):
    frontend = start(3000 * blobs(), mode="mip", clim=(200, 2000))
    frontend.picture()
    frontend.set("range", [0, "2500"])
    frontend.drag("view", (10, 10), (20, 10))
    row = frontend.row("range")
    assert (row["value"], row["drafts"], frontend.scene.layers[0].clim) == (
        ["2500", "2000"],
        [0],
        (200, 2000),
    )
    assert "must rise" in row["error"]
    frontend.set("range", [1, "3000"])
    assert (frontend.scene.layers[0].clim, frontend.row("range")["error"]) == ((2500, 3000), "")

    frontend.set("range", [1, "1,5"])
    frontend.click("Light", "Look")
    assert frontend.row("range")["value"] == ["2500", "3000"]
    assert "'1,5' is no number" in frontend.row("range")["error"]
    frontend.set("range", [1, None])
    assert not frontend.row("range")["error"]
    frontend.picture()
    assert not frontend.caption()

    frontend.click("Cut")
    for end, text in ((1, "10"), (0, "20"), (1, "30")):
        frontend.set("crop x", [end, text])
    assert frontend.scene.crop == ((None, None), (None, None), (20, 30))


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{}, {"mode": "mip"}, {"mode": "iso"}, {"mode": "slices"}, {"preset": "x-ray"}], ids=str
)
def test_a_control_is_enabled_only_if_it_changes_the_picture(start, settings):
    frontend = start(blobs(), **settings)
    before, scene = frontend.picture(), frontend.scene
    changes = {
        ("Light", "shading"): {"shading": False},
        ("Light", "occlusion"): {"occlusion": True},
        ("Light", "azimuth"): {"light": (120, 0)},
        ("Cut", "plane"): {"clips": "x"},
    }
    for (tab, name), change in changes.items():
        frontend.click(tab)
        has_effect = (vk.render(blobs(), scene, SIZE, **change) != before).any()
        assert frontend.row(name)["is_enabled"] == has_effect, name


def test_keys_use_the_panels_words(start):
    frontend = start(blobs(), mode="slices")
    frontend.picture()
    for key, name in (("m", "mode"), ("t", "preset")):
        frontend.keys(key)
        assert frontend.caption() == f"{frontend.row(name)['label']}: {frontend.chosen(name)}"


def test_a_hidden_lone_channel_says_so_and_has_a_button(start):
    frontend = start(blobs(), mode="mip", visible=False)
    assert not frontend.picture()[..., :3].any()
    assert "only channel is hidden" in frontend.caption()
    frontend.click("channel 0")
    assert frontend.picture()[..., :3].any()
    assert not frontend.caption()


@pytest.mark.parametrize(("colour", "part"), [("red", 0), ("blue", 2)])
def test_the_colours_include(start, colour, part):
    frontend = start(blobs(), mode="mip")
    frontend.choose("colours", colour)
    assert np.flatnonzero(frontend.picture()[..., :3].any((0, 1))).tolist() == [part]
