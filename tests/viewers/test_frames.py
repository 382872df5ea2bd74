import queue

import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.rendering.shapes import blobs, difference
from volkit.rendering.engine import Engine
from volkit.viewers.frames import FrameLoop, Request


@pytest.fixture
def loop():
    shown = queue.Queue()
    frames = FrameLoop(Engine(blobs(), machine.pretend("cpu"), "auto"), shown.put)
    yield frames, shown
    frames.close()
    frames.join()


def test_a_slow_device_shows_a_coarse_frame_then_the_true_one_then_rests(loop):
    frames, shown = loop
    frames.request(Request(vk.Scene(), (160, 120)))
    coarse, refined = shown.get(timeout=120), shown.get(timeout=120)
    assert (coarse.refined, refined.refined) == (False, True)
    assert coarse.frame.size < refined.frame.size
    np.testing.assert_array_equal(
        refined.frame, vk.render(blobs(), size=(160, 120), device=frames._engine.device)
    )
    frames.request(Request(vk.Scene(), (160, 120)))
    with pytest.raises(queue.Empty):
        shown.get(timeout=0.5)


def test_at_rest_each_frame_has_more_rays_a_pixel(loop):
    frames, shown = loop
    frames.request(Request(vk.Scene(samples=8), (80, 60)))
    _, *steps = (shown.get(timeout=120) for _ in range(5))
    assert [step.refined for step in steps] == [False, False, False, True]
    last = vk.render(blobs(), size=(80, 60), samples=8, device=frames._engine.device)
    errors = [difference(step.frame, last).sum() for step in steps]
    assert errors[0] > errors[2] > errors[3] == 0


def test_an_interlaced_frame_is_never_scaled(loop):
    frames, shown = loop
    frames.request(Request(vk.Scene(stereo="rows"), (160, 120)))
    assert shown.get(timeout=120).frame.shape == (120, 160, 4)


def test_a_frame_that_is_no_longer_wanted_is_given_up():
    engine = Engine(blobs(), machine.pretend(operations_per_second=1e6), "auto")
    assert not list(engine.refinements(vk.Scene(), (160, 120), (0, 0), lambda: True))
