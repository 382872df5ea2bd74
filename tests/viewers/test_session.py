"""Tests the session, with a fake frontend in place of any toolkit."""

import random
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
from tests.viewers.fake_frontend import SIZES
from tests.viewers.screens import until
from volkit.viewers.actions import exports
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


def test_a_vr180_scene_is_shown_side_by_side_with_a_notice(start):
    frontend = start(blobs(), mode="mip", stereo="vr180")
    np.testing.assert_array_equal(frontend.picture(), vk.render(blobs(), size=SIZE, mode="mip", stereo="sbs"))
    assert "vr180 is for the files" in frontend.caption()


def test_a_files_datasets_and_labels_are_chosen_in_the_panel(start, scans):
    frontend = start(f"{scans}:/raw", mode="mip")
    assert frontend.row("dataset")["options"] == ["/<b>other", "/mask", "/raw"]
    frontend.choose("labels", "/mask")
    with_labels = vk.render(blobs(), size=SIZE, mode="mip", labels=(blobs() > 0.3).astype("u1"))
    np.testing.assert_array_equal(frontend.picture(), with_labels)
    row = frontend.row("labels")
    frontend.choose("labels", "/<b>other")
    np.testing.assert_array_equal(frontend.picture(), with_labels)
    assert "labels have shape" in frontend.caption()
    assert frontend.row("labels") == row | {"answers": 2}
    frontend.keys("left")
    frontend.picture()
    assert not frontend.caption()
    frontend.choose("dataset", "/<b>other")
    np.testing.assert_array_equal(frontend.picture(), vk.render(blobs((9, 10, 11)), size=SIZE))


def test_a_file_that_does_not_open_leaves_all_as_it_was(start):
    frontend = start(blobs())
    before = frontend.picture()
    Path("notes.txt").write_text("no volume")
    frontend.session.open_path("notes.txt")
    np.testing.assert_array_equal(frontend.picture(), before)
    assert "notes.txt" in frontend.caption()
    vk.Scene(mode="mip").save("look.json")
    frontend.session.open_path("look.json")
    np.testing.assert_array_equal(frontend.picture(), vk.render(blobs(), size=SIZE, mode="mip"))
    assert not frontend.caption()


def test_events_are_answered_while_a_file_is_read(start):
    may_go_on = threading.Event()

    class Slow:
        shape, dtype = (2, *blobs().shape), blobs().dtype

        def __getitem__(self, where):
            assert where[0] == 1 or may_go_on.wait(machine.TIMEOUT_SECONDS)
            return np.stack([blobs()[::-1], blobs()])[where]

    frontend = start(vk.Volume(Slow(), axes="tzyx"))
    frontend.set("time", 0)
    frontend.keys("left")
    turned = vk.render(blobs(), size=SIZE, camera=vk.Camera(35))
    until(lambda: frontend["view"] and np.array_equal(frontend["view"].frame, turned))
    may_go_on.set()
    assert (frontend.picture() != turned).any()


def test_any_four_of_many_channels_are_shown(start):
    channels = [np.roll(blobs(), 3 * c, 2) for c in range(6)]
    frontend = start(vk.Volume(np.stack(channels), axes="czyx"), mode="mip")
    frontend.choose("slot 1", "channel 5")
    frontend.picture()
    frontend.click("ch 2")
    layers = [vk.Layer(visible=slot != 2) for slot in range(4)]
    wanted = vk.render([channels[c] for c in (0, 5, 2, 3)], size=SIZE, mode="mip", layers=layers)
    np.testing.assert_array_equal(frontend.picture(), wanted)


def test_choosing_labels_or_channels_keeps_undo_home_and_time(start, scans):
    frontend = start(f"{scans}:/raw", mode="mip")
    frontend.keys("left", "]")
    frontend.choose("labels", "/mask")
    frontend.picture()
    frontend.click("Undo", "Undo")
    assert frontend.scene == vk.Scene(mode="mip", camera=vk.Camera(35))
    frontend.click("Reset view")
    np.testing.assert_array_equal(frontend.picture(), vk.render(blobs(), size=SIZE, mode="mip"))

    voxels = np.stack([[np.roll(blobs(), (t, 3 * c), (1, 2)) for c in range(5)] for t in range(3)])
    frontend = start(vk.Volume(voxels, axes="tczyx"), mode="mip")
    frontend.set("time", 2)
    frontend.choose("slot 0", "channel 4")
    np.testing.assert_array_equal(
        frontend.picture(), vk.render([*voxels[2, [4, 1, 2, 3]]], size=SIZE, mode="mip")
    )


def test_another_channel_of_a_running_program_is_its_newest(start):
    first, newest = ([np.roll(blobs(), (t, 3 * c), (1, 2)) for c in range(5)] for t in (0, 5))
    frontend = start(first, mode="mip")
    frontend.session.update(newest)
    frontend.choose("slot 0", "channel 4")
    np.testing.assert_array_equal(
        frontend.picture(), vk.render([newest[4], *newest[1:4]], size=SIZE, mode="mip")
    )


def test_a_running_programs_vector_is_shown_by_its_magnitude(start):
    first, newest = (np.stack([3 * each, 0 * each, -4 * each]) for each in (blobs(), blobs()[::-1]))
    frontend = start(tuple(map(vk.Field, first)), mode="mip", clim=(0, 5))
    frontend.picture()
    frontend.session.update(tuple(map(vk.Field, newest)))
    expected = vk.render(5 * blobs()[::-1], size=SIZE, mode="mip", clim=(0, 5))
    np.testing.assert_allclose(frontend.picture().astype(int), expected, atol=1)


def test_a_series_of_named_fields_opens_at_its_first(start):
    series = vk.SeriesWriter("run.h5")
    for each in (blobs(), blobs()[::-1]):
        series.append({"velocity": (3 * each, 0 * each, -4 * each), "density": each})
    frontend = start("run.h5", mode="mip", clim=(0, 5))
    expected = vk.render(5 * blobs()[::-1], size=SIZE, mode="mip", clim=(0, 5))
    np.testing.assert_allclose(frontend.picture().astype(int), expected, atol=1)
    frontend.choose("dataset", "/fields/density")
    np.testing.assert_array_equal(frontend.picture(), vk.render(blobs()[::-1], frontend.scene, SIZE))
    frontend.choose("dataset", "/fields/velocity")
    np.testing.assert_allclose(frontend.picture().astype(int), expected, atol=1)


def test_updates_from_xarray_go_by_their_dims_and_repeat_no_notice(start, caplog):
    xr = pytest.importorskip("xarray")
    lon = "lon", range(blobs().shape[2]), {"units": "degrees_east"}
    array = xr.DataArray(blobs(), {"lon": lon}, ["depth", "lat", "lon"])
    frontend = start(array, mode="mip", clim=(0, 1))
    frontend.picture()
    frontend.session.update(array.T.assign_coords(depth=np.arange(len(array)) ** 2) / 2)
    np.testing.assert_array_equal(frontend.picture(), vk.render(blobs() / 2, frontend.scene, SIZE))
    assert caplog.text.count("Not every axis is a length") == 1


@pytest.mark.parametrize("other", ["/mask", "/<b>other"])
def test_a_dataset_keeps_its_transfer_function_while_another_is_shown(start, scans, other):
    frontend = start(f"{scans}:/raw", mode="mip")
    frontend.keys("x")
    frontend.choose("colours", "viridis")
    edited = frontend.scene
    frontend.choose("dataset", other)
    frontend.picture()
    assert frontend.scene.layers == (vk.Layer(),)
    frontend.choose("dataset", "/raw")
    frontend.picture()
    assert frontend.scene == edited
    frontend.keys("u", "u")
    assert frontend.scene == vk.Scene(mode="mip")


@pytest.mark.parametrize("settings", [{"denoise": 0.1, "mode": "mip"}, {"preset": "mri", "slices": "z"}])
def test_the_scene_of_changing_data_gives_its_picture(start, settings):
    noisy = blobs() + np.random.default_rng(0).normal(0, 0.05, blobs().shape).astype(np.float32)
    frontend = start(noisy, **settings)
    frontend.picture()
    frontend.session.update(3 * noisy)
    np.testing.assert_array_equal(
        frontend.picture(), vk.render(3 * noisy, frontend.session.reproducible_scene, SIZE)
    )
    frontend.session.set_scene(frontend.session.reproducible_scene.replace(shading=False))
    assert frontend.scene == vk.Scene(shading=False).replace(**settings)


def test_shadows_leave_the_light_as_they_found_it(start):
    frontend = start(blobs())
    frontend.keys("a", "a")
    assert frontend.scene.light is None
    frontend.click("Light")
    frontend.set("azimuth", 120)
    frontend.keys("a", "a")
    assert frontend.scene.light[0] == 120


def test_time_keeps_the_middles_range_until_told_not_to(start):
    frontend, last = start(series(), mode="mip"), series().read(4)
    clim = frontend.session.state.document.editor.transfer_function.clim
    assert clim[1] == pytest.approx(3 * blobs().max(), rel=0.15)
    frontend.set("time", 4)
    np.testing.assert_array_equal(frontend.picture(), vk.render(last, size=SIZE, mode="mip", clim=clim))
    frontend.session.exports.save("scene")
    np.testing.assert_array_equal(frontend.picture(), vk.render(last, vk.Scene.load("volkit-001.json"), SIZE))
    frontend.set("fixed range", False)
    np.testing.assert_array_equal(frontend.picture(), vk.render(last, size=SIZE, mode="mip"))


def test_playing_shows_every_time_point_in_turn_and_reads_ahead(start):
    read = []

    class Watched:
        shape, dtype = (9, *blobs().shape), blobs().dtype

        def __getitem__(self, where):
            read.append(where[0])
            return np.broadcast_to(blobs(), self.shape)[where]

    frontend, seen = start(vk.Volume(Watched(), axes="tzyx"), mode="mip"), {}
    frontend.picture()
    frontend.click("Next")
    until(lambda: {6, 7, 8, 0} <= {*read})
    frontend.picture()
    session = frontend.session
    session.listeners.append(lambda: seen.setdefault(session.state.shown.request.time_version))
    frontend.choose("rate", "30 a second")
    frontend.click("Play")
    until(lambda: len(seen) > 10)
    frontend.click("Play")
    frontend.picture()
    assert [*seen] == list(range(1, len(seen) + 1))
    assert frontend.row("time")["value"] == (4 + len(seen)) % 9


def test_filters_are_applied_and_undone(start):
    noisy = blobs() + (np.random.default_rng(0).random(blobs().shape) > 0.99).astype(np.float32)
    frontend = start(noisy, mode="mip", clim=(0, 1))
    before = frontend.picture()
    frontend.click("Filter")
    frontend.choose("median", "3 voxels a side")
    for sigma in (0.5, 1.0):
        frontend.set("smooth", sigma)
    filtered = ndimage.gaussian_filter(ndimage.median_filter(noisy, 3), 1)
    assert difference(frontend.picture(), vk.render(filtered, size=SIZE, mode="mip", clim=(0, 1))).max() <= 1
    frontend.keys("u", "u")
    np.testing.assert_array_equal(frontend.picture(), before)


def test_a_picture_is_saved_larger_and_clear_but_never_over_the_input(start):
    vk.save("scan.h5", blobs())
    Path("scan.png").symlink_to("scan.h5")
    frontend = start("scan.h5")
    frontend.click("Save")
    frontend.choose("background", "transparent")
    frontend.set("size", 1)
    assert frontend.keys("p", "w", "f", "q") == ["picture", "scene", "full screen", "close"]
    for name in ("figure.png", "scan.png"):
        frontend.session.exports.save("picture", Path(name))
    assert frontend.picture()[0, 0].tolist() == [255] * 4
    np.testing.assert_array_equal(
        Image.open("figure.png"), vk.render(blobs(), size=(400, 320), background="transparent")
    )
    assert "holds the input" in frontend.caption()


def test_a_movie_is_written_or_stopped_without_a_trace(start, monkeypatch):
    av = pytest.importorskip("av")
    frontend = start(series(), mode="mip")
    frontend.session.exports.save_movie(Path("run.mkv"))
    middle = frontend.picture()
    with av.open("run.mkv") as movie:
        frames = [frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)]
    assert len(frames) == 5
    assert np.argmin([difference(frame, middle[..., :3]).mean() for frame in frames]) == 2

    still, stopped, turn = start(blobs(), mode="mip"), threading.Event(), exports._orbit_frames

    def held_turn(*arguments):
        for frame in turn(*arguments):
            yield frame
            assert stopped.wait(machine.TIMEOUT_SECONDS)

    monkeypatch.setattr(exports, "_orbit_frames", held_turn)
    still.session.exports.save_movie(Path("turn.mp4"))
    assert still.keys("q") == [None]
    still.session.exports.stop_movie()
    stopped.set()
    still.picture()
    assert [path.name for path in Path().iterdir()] == ["run.mkv"]


@pytest.mark.parametrize(("layout", "axis"), [("sbs", 1), ("sbs-half", 1), ("tb", 0)])
def test_text_is_in_both_eyes_at_zero_disparity(start, layout, axis):
    frontend = start(blobs(), stereo=layout)
    frontend.picture()
    frontend.keys("h", ".")
    first, second = np.split(
        np.asarray(painting.paint_marks(frontend["view marks"], SIZE, (400, 320))), 2, axis
    )
    assert first.any()
    np.testing.assert_array_equal(first, second)


@pytest.mark.slow
def test_random_input_causes_no_internal_error(start, caplog, monkeypatch):
    frontend, rng = start([blobs(), blobs()[::-1]], labels=(blobs() > 0.3).astype("u1")), random.Random(0)
    # Each mix of features would build a kernel.
    monkeypatch.setattr(frontend.session.render_loop, "request", lambda request: None)
    monkeypatch.setattr(frontend.session, "_request_slices", lambda document: None)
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
        row, pane = rng.choice(frontend["rows"]), rng.choice(list(SIZES))
        # A load in the background may have taken the row away by now, which `set` would not allow.
        frontend.send("set", name=row["name"], value=rng.choice([*junk, *range(7), *range(7)]))
        places = [(rng.uniform(-20, 380), rng.uniform(-20, 200)) for _ in range(2)]
        frontend.drag(pane, *places, button=rng.choice(["left", "left", "middle", "right"]))
        frontend.keys(rng.choice("mtsSe,.[]90lakx1235gvbcouUrd <>"))
    assert not [record.getMessage() for record in caplog.records if record.exc_info]


@pytest.mark.slow
def test_a_large_scan_is_refined_in_the_background_and_where_it_is_zoomed(start):
    data, may_read = specimen((160, 176, 192)), threading.Event()

    class Slow(Counted):
        def __getitem__(self, where):
            # A plane is read to tell labels from scans, and a subsample for the preview.
            is_glance = data[where].shape[0] == 1 or where[0].step > 1
            assert is_glance or may_read.wait(machine.TIMEOUT_SECONDS)
            return super().__getitem__(where)

    frontend = start(Slow(data, (16, 16, 16)), memory="8M", mode="mip", clim=(0, 3000))
    until(lambda: frontend["view"] and "preview · Sharpening: 0%" in frontend.caption())
    assert frontend["status"]["activity"] == "Sharpening: 0%…"
    assert frontend["view"].frame[..., :3].any()
    may_read.set()
    assert difference(frontend.picture(), vk.render(data, frontend.scene, SIZE)).mean() < 3
    assert "level 1:4" in frontend.caption()

    frontend.session.set_scene(
        frontend.scene.replace(crop=[(60, 90)] * 3, camera=vk.Camera(zoom=4, target=(75, 75, 75)))
    )
    assert np.mean(difference(frontend.picture(), vk.render(data, frontend.scene, SIZE)) > 1) < 0.002
    assert "level 1:4, 1:1 in focus" in frontend.caption()
    assert frontend.session.state.document.engine.values_at((3, 4, 5)).value == data[3, 4, 5]


@pytest.mark.slow
def test_a_large_series_plays_with_one_transfer_function(start):
    data = specimen((90, 90, 90))
    frontend = start(vk.Volume(np.stack([data // 2, data]), axes="tzyx"), memory="1M", mode="mip")
    bright, layers = frontend.picture(), frontend.session.reproducible_scene.layers
    frontend.keys("<")
    assert frontend.picture()[..., 0].sum() < 0.6 * bright[..., 0].sum()
    assert frontend.session.reproducible_scene.layers == layers
    assert frontend.caption().count("level 1:") == 1
