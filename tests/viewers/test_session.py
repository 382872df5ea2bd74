"""The controller, without any front."""

import random
import shlex
import threading
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import volkit as vk
from tests import machine
from tests.rendering.shapes import Counted, blobs, difference, specimen
from tests.viewers.hand import SIZES
from tests.viewers.screens import until
from volkit.viewers.document import exports
from volkit.viewers.drawing import painting

SIZE = SIZES["view"]


def series(count=5):
    return vk.Volume(np.stack([(t + 1) * np.roll(blobs(), 2 * t, 2) for t in range(count)]), axes="tzyx")


@pytest.fixture
def scans(tmp_path):
    with h5py.File(tmp_path / "scans.h5", "w") as file:
        file["raw"] = blobs()
        file["<b>other"] = blobs((9, 10, 11))
        file["mask"] = (blobs() > 0.3).astype("u1")
    return tmp_path / "scans.h5"


def test_a_files_datasets_and_labels_are_chosen_in_the_panel(start, scans):
    hand = start(f"{scans}:/raw", mode="mip")
    assert hand.row("dataset")["options"] == ["/<b>other", "/mask", "/raw"]
    hand.choose("labels", "/mask")
    with_labels = vk.render(blobs(), size=SIZE, mode="mip", labels=(blobs() > 0.3).astype("u1"))
    np.testing.assert_array_equal(hand.picture(), with_labels)
    row = hand.row("labels")
    hand.choose("labels", "/<b>other")
    np.testing.assert_array_equal(hand.picture(), with_labels)
    assert "labels have shape" in hand.caption()
    assert hand.row("labels") == row | {"refusals": 1}
    hand.keys("left")
    assert not hand.caption()
    hand.choose("dataset", "/<b>other")
    np.testing.assert_array_equal(hand.picture(), vk.render(blobs((9, 10, 11)), size=SIZE))


def test_a_file_that_does_not_open_leaves_all_as_it_was(start):
    hand = start(blobs())
    before = hand.picture()
    Path("notes.txt").write_text("no volume")
    hand.session.open_path("notes.txt")
    np.testing.assert_array_equal(hand.picture(), before)
    assert "notes.txt" in hand.caption()
    vk.Scene(mode="mip").save("look.json")
    hand.session.open_path("look.json")
    np.testing.assert_array_equal(hand.picture(), vk.render(blobs(), size=SIZE, mode="mip"))
    assert not hand.caption()


def test_events_are_answered_while_a_file_is_read(start):
    may_go_on = threading.Event()

    class Slow:
        shape, dtype = (2, *blobs().shape), blobs().dtype

        def __getitem__(self, where):
            assert where[0] == 1 or may_go_on.wait(machine.PATIENCE)
            return np.stack([blobs()[::-1], blobs()])[where]

    hand = start(vk.Volume(Slow(), axes="tzyx"))
    hand.set("time", 0)
    hand.keys("left")
    turned = vk.render(blobs(), size=SIZE, camera=vk.Camera(35))
    until(lambda: hand["view"] and np.array_equal(hand["view"].frame, turned))
    may_go_on.set()
    assert (hand.picture() != turned).any()


def test_any_four_of_many_channels_are_shown(start):
    channels = [np.roll(blobs(), 3 * c, 2) for c in range(6)]
    hand = start(vk.Volume(np.stack(channels), axes="czyx"), mode="mip")
    hand.choose("slot 1", "channel 5")
    hand.picture()
    hand.click("ch 2")
    layers = [vk.Layer(visible=slot != 2) for slot in range(4)]
    wanted = vk.render([channels[c] for c in (0, 5, 2, 3)], size=SIZE, mode="mip", layers=layers)
    np.testing.assert_array_equal(hand.picture(), wanted)


def test_choosing_labels_or_channels_keeps_undo_home_and_time(start, scans):
    hand = start(f"{scans}:/raw", mode="mip")
    hand.keys("left", "]")
    hand.choose("labels", "/mask")
    hand.picture()
    hand.click("Undo", "Reset view")
    assert hand.scene == vk.Scene(mode="mip")

    voxels = np.stack([[np.roll(blobs(), (t, 3 * c), (1, 2)) for c in range(5)] for t in range(3)])
    hand = start(vk.Volume(voxels, axes="tczyx"), mode="mip")
    hand.set("time", 2)
    hand.choose("slot 0", "channel 4")
    np.testing.assert_array_equal(
        hand.picture(), vk.render([*voxels[2, [4, 1, 2, 3]]], size=SIZE, mode="mip")
    )


def test_another_channel_of_a_running_program_is_its_newest(start):
    first, newest = ([np.roll(blobs(), (t, 3 * c), (1, 2)) for c in range(5)] for t in (0, 5))
    hand = start(first, mode="mip")
    hand.session.update(newest)
    hand.choose("slot 0", "channel 4")
    np.testing.assert_array_equal(hand.picture(), vk.render([newest[4], *newest[1:4]], size=SIZE, mode="mip"))


@pytest.mark.parametrize("other", ["/mask", "/<b>other"])
def test_a_dataset_keeps_its_look_while_another_is_shown(start, scans, other):
    hand = start(f"{scans}:/raw", mode="mip")
    hand.keys("x")
    hand.choose("colours", "viridis")
    edited = hand.scene
    hand.choose("dataset", other)
    hand.picture()
    assert hand.scene.layers == (vk.Layer(),)
    hand.choose("dataset", "/raw")
    hand.picture()
    assert hand.scene == edited
    hand.keys("u", "u")
    assert hand.scene == vk.Scene(mode="mip")


def test_the_options_that_a_saved_scene_names_give_its_picture(start):
    with h5py.File("run.h5", "w") as file:
        file["my run"] = np.stack([series().read(t) for t in range(5)])
        file["mask"] = (blobs() > 0.6).astype("u1")
        file["my run"].attrs["axes"] = "tzyx"
    hand = start("run.h5:/my run", mode="mip")
    hand.choose("labels", "/mask")
    hand.picture()
    hand.set("time", 3)
    hand.session.exports.save("scene")
    shown, options = hand.picture(), hand.session.captions.message.partition("render it with ")[2]
    command = f"render run.h5 --scene volkit-001.json -o again.png --size 200x160 {options}"
    assert machine.python("-m", "volkit", *shlex.split(command), cwd=Path.cwd()).returncode == 0
    np.testing.assert_array_equal(Image.open("again.png").convert("RGBA"), shown)


@pytest.mark.parametrize("settings", [{"denoise": 0.1, "mode": "mip"}, {"preset": "mri", "slices": "z"}])
def test_the_scene_of_changing_data_gives_its_picture(start, settings):
    noisy = blobs() + np.random.default_rng(0).normal(0, 0.05, blobs().shape).astype(np.float32)
    hand = start(noisy, **settings)
    hand.picture()
    hand.session.update(3 * noisy)
    np.testing.assert_array_equal(hand.picture(), vk.render(3 * noisy, hand.session.lasting_scene, SIZE))
    hand.session.set_scene(hand.session.lasting_scene.replace(shading=False))
    assert hand.scene == vk.Scene(shading=False).replace(**settings)


def test_shadows_leave_the_light_as_they_found_it(start):
    hand = start(blobs(), mode="mip")
    hand.keys("a", "a")
    assert hand.scene.light is None
    hand.click("Light")
    hand.set("azimuth", 120)
    hand.keys("a", "a")
    assert hand.scene.light[0] == 120


def test_time_keeps_the_middles_range_until_told_not_to(start):
    hand, last = start(series(), mode="mip"), series().read(4)
    clim = hand.session.subject.editor.look.clim
    assert clim[1] == pytest.approx(3 * blobs().max(), rel=0.15)
    hand.set("time", 4)
    np.testing.assert_array_equal(hand.picture(), vk.render(last, size=SIZE, mode="mip", clim=clim))
    hand.session.exports.save("scene")
    np.testing.assert_array_equal(hand.picture(), vk.render(last, vk.Scene.load("volkit-001.json"), SIZE))
    hand.set("fixed range", False)
    np.testing.assert_array_equal(hand.picture(), vk.render(last, size=SIZE, mode="mip"))


def test_playing_shows_every_time_point_in_turn_and_reads_ahead(start):
    read = []

    class Watched:
        shape, dtype = (9, *blobs().shape), blobs().dtype

        def __getitem__(self, where):
            read.append(where[0])
            return np.broadcast_to(blobs(), self.shape)[where]

    hand, seen = start(vk.Volume(Watched(), axes="tzyx"), mode="mip"), {}
    hand.picture()
    hand.click("Next")
    until(lambda: {6, 7, 8, 0} <= {*read})
    hand.picture()
    session = hand.session
    session.listeners.append(lambda: seen.setdefault(session.shown.request.time_version))
    hand.choose("rate", "30 a second")
    hand.click("Play")
    until(lambda: len(seen) > 10)
    hand.click("Play")
    hand.picture()
    assert [*seen] == list(range(1, len(seen) + 1))
    assert hand.row("time")["value"] == (4 + len(seen)) % 9


def test_filters_are_applied_and_undone(start):
    noisy = blobs() + (np.random.default_rng(0).random(blobs().shape) > 0.99).astype(np.float32)
    hand = start(noisy, mode="mip", clim=(0, 1))
    before = hand.picture()
    hand.click("Filter")
    hand.choose("median", "3 voxels a side")
    for sigma in (0.5, 1.0):
        hand.set("smooth", sigma)
    cleaned = ndimage.gaussian_filter(ndimage.median_filter(noisy, 3), 1)
    assert difference(hand.picture(), vk.render(cleaned, size=SIZE, mode="mip", clim=(0, 1))).max() <= 1
    hand.keys("u", "u")
    np.testing.assert_array_equal(hand.picture(), before)


def test_a_picture_is_saved_larger_and_clear_but_never_over_the_input(start):
    vk.save("scan.h5", blobs())
    Path("scan.png").symlink_to("scan.h5")
    hand = start("scan.h5")
    hand.click("Save")
    hand.choose("background", "transparent")
    hand.set("size", 1)
    assert hand.keys("p", "w", "f", "q") == ["picture", "scene", "full screen", "close"]
    for name in ("figure.png", "scan.png"):
        hand.session.exports.save("picture", Path(name))
    assert hand.picture()[0, 0].tolist() == [255] * 4
    np.testing.assert_array_equal(
        Image.open("figure.png"), vk.render(blobs(), size=(400, 320), background="transparent")
    )
    assert "holds the input" in hand.caption()


def test_a_movie_is_written_or_stopped_without_a_trace(start, monkeypatch):
    av = pytest.importorskip("av")
    hand = start(series(), mode="mip")
    hand.session.exports.save_movie(Path("run.mkv"))
    middle = hand.picture()
    with av.open("run.mkv") as movie:
        frames = [frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)]
    assert len(frames) == 5
    assert np.argmin([difference(frame, middle[..., :3]).mean() for frame in frames]) == 2

    still, stopped, turn = start(blobs(), mode="mip"), threading.Event(), exports._turn

    def held_turn(*arguments):
        for frame in turn(*arguments):
            yield frame
            assert stopped.wait(machine.PATIENCE)

    monkeypatch.setattr(exports, "_turn", held_turn)
    still.session.exports.save_movie(Path("turn.mp4"))
    assert still.keys("q") == [None]
    still.session.exports.stop_movie()
    stopped.set()
    still.picture()
    assert [path.name for path in Path().iterdir()] == ["run.mkv"]


@pytest.mark.parametrize(("layout", "axis"), [("sbs", 1), ("sbs-half", 1), ("tb", 0)])
def test_text_is_in_both_eyes_at_zero_disparity(start, layout, axis):
    hand = start(blobs(), stereo=layout)
    hand.picture()
    hand.keys("h", ".")
    first, second = np.split(np.asarray(painting.layer(hand["view marks"], SIZE, (400, 320))), 2, axis)
    assert first.any()
    np.testing.assert_array_equal(first, second)


def test_no_use_of_the_panel_is_a_fault(start, caplog, monkeypatch):
    hand, chance = start([blobs(), blobs()[::-1]], labels=(blobs() > 0.3).astype("u1")), random.Random(0)
    # Each mix of features would build a kernel.
    monkeypatch.setattr(hand.session._frames, "request", lambda request: None)
    monkeypatch.setattr(hand.session, "_slice", lambda subject: None)
    junk = (
        None,
        "",
        "1e999",
        "-3",
        "7",
        "nan",
        [],
        {},
        -1,
        1e308,
        0.5,
        True,
        [0, "x"],
        [1, "1e300"],
        [0, "5"],
        [0, ""],
    )
    for _ in range(600):
        row, pane = chance.choice(hand["form"]), chance.choice(list(SIZES))
        hand.set(row["name"], chance.choice([*junk, *range(7), *range(7)]))
        places = [(chance.uniform(-20, 380), chance.uniform(-20, 200)) for _ in range(2)]
        hand.drag(pane, *places, is_secondary=chance.random() < 0.3)
        hand.keys(chance.choice("mtsSe,.[]90lakx1235gvbcouUr <>"))
    assert not [record.getMessage() for record in caplog.records if record.exc_info]


def test_a_large_scan_sharpens_in_the_background_and_where_it_is_zoomed(start):
    data, may_read = specimen((160, 176, 192)), threading.Event()

    class Slow(Counted):
        def __getitem__(self, where):
            assert not self.voxels_read or may_read.wait(machine.PATIENCE)
            return super().__getitem__(where)

    hand = start(Slow(data, (16, 16, 16)), memory="8M", mode="mip", clim=(0, 3000))
    until(lambda: hand["view"] and "preview · Sharpening: 0%" in hand.caption())
    assert hand["status"]["activity"] == "Sharpening: 0%…"
    assert hand["view"].frame[..., :3].any()
    may_read.set()
    assert difference(hand.picture(), vk.render(data, hand.scene, SIZE)).mean() < 3
    assert "level 1:4" in hand.caption()

    hand.session.set_scene(
        hand.scene.replace(crop=[(60, 90)] * 3, camera=vk.Camera(zoom=4, target=(75, 75, 75)))
    )
    assert np.mean(difference(hand.picture(), vk.render(data, hand.scene, SIZE)) > 1) < 0.002
    assert "level 1:4, 1:1 in focus" in hand.caption()
    assert hand.session.subject.engine.probe((3, 4, 5)).value == data[3, 4, 5]


def test_a_large_series_plays_with_one_look(start):
    data = specimen((90, 90, 90))
    hand = start(vk.Volume(np.stack([data // 2, data]), axes="tzyx"), memory="1M", mode="mip")
    bright, look = hand.picture(), hand.session.lasting_scene.layers
    hand.keys("<")
    assert hand.picture()[..., 0].sum() < 0.6 * bright[..., 0].sum()
    assert hand.session.lasting_scene.layers == look
    assert hand.caption().count("level 1:") == 1
