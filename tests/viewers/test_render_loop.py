import queue

import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.rendering.shapes import blobs, difference
from volkit.rendering.renderer import make_engine
from volkit.viewers.document.render_loop import RenderLoop, RenderRequest


@pytest.fixture(scope="module")
def engine():
    return make_engine(blobs(), machine.fake_device("cpu"), "auto")


@pytest.fixture
def loop():
    shown = queue.Queue()
    frames = RenderLoop(shown.put)
    yield frames, shown
    frames.close()
    frames.join()


def test_a_slow_device_shows_a_coarse_frame_then_the_true_one_then_rests(loop, engine):
    frames, shown = loop
    frames.request(RenderRequest(engine, vk.Scene(), (160, 120)))
    coarse, refined = shown.get(timeout=machine.TIMEOUT_SECONDS), shown.get(timeout=machine.TIMEOUT_SECONDS)
    assert (coarse.refined, refined.refined) == (False, True)
    assert coarse.frame.size < refined.frame.size
    np.testing.assert_array_equal(refined.frame, vk.render(blobs(), size=(160, 120), device=engine.device))
    frames.request(RenderRequest(engine, vk.Scene(), (160, 120)))
    with pytest.raises(queue.Empty):
        shown.get(timeout=0.5)


def test_at_rest_each_frame_has_more_rays_a_pixel(loop, engine):
    frames, shown = loop
    frames.request(RenderRequest(engine, vk.Scene(samples=8), (80, 60)))
    _, *steps = (shown.get(timeout=machine.TIMEOUT_SECONDS) for _ in range(5))
    assert [step.refined for step in steps] == [False, False, False, True]
    last = vk.render(blobs(), size=(80, 60), samples=8, device=engine.device)
    errors = [difference(step.frame, last).sum() for step in steps]
    assert errors[0] > errors[2] > errors[3] == 0


@pytest.mark.parametrize(("layout", "position"), [("rows", (0, 0)), ("columns", (1, 0)), ("checker", (0, 1))])
def test_a_coarse_interlaced_frame_has_each_eye_in_its_own_pixels(loop, layout, position):
    frames, shown = loop
    engine = make_engine([np.ones((8, 8, 8), np.float32)] * 2, machine.fake_device("cpu"), "auto")
    layers = [
        vk.Layer(eye=eye, cmap=colour, clim=(0, 1)) for eye, colour in (("left", "red"), ("right", "lime"))
    ]
    frames.request(
        RenderRequest(engine, vk.Scene(mode="mip", layers=layers, stereo=layout), (160, 120), position)
    )
    coarse, exact = shown.get(timeout=machine.TIMEOUT_SECONDS), shown.get(timeout=machine.TIMEOUT_SECONDS)
    assert not coarse.refined
    assert (coarse.frame != exact.frame).any()
    assert (
        exact.frame[60, 80, :3].tolist()
        != exact.frame[61 - (layout == "columns"), 80 + (layout == "columns"), :3].tolist()
    )
    np.testing.assert_array_equal(coarse.frame[50:70, 70:90], exact.frame[50:70, 70:90])


def test_a_frame_that_is_no_longer_wanted_is_cancelled():
    engine = make_engine(blobs(), machine.fake_device(operations_per_second=1e6), "auto")
    assert not list(engine.progressive_frames(vk.Scene(), (160, 120), (0, 0), lambda: True))


def test_slow_playback_draws_time_points_at_full_size(engine):
    shown = queue.Queue()
    frames = RenderLoop(shown.put, next_data=lambda: 3600)
    frames.target_seconds = 1e-9  # in motion, no frame is quick enough
    frames.request(RenderRequest(engine, vk.Scene(), (160, 120)))
    assert shown.get(timeout=machine.TIMEOUT_SECONDS).frame.shape[:2] == (30, 40)
    assert shown.get(timeout=machine.TIMEOUT_SECONDS).refined
    frames.request(RenderRequest(engine, vk.Scene(), (160, 120), time_version=1))
    quick = shown.get(timeout=machine.TIMEOUT_SECONDS)
    frames.close()
    frames.join()
    assert (quick.refined, quick.frame.shape[:2]) == (False, (120, 160))
