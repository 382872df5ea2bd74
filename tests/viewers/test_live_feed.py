import queue

import numpy as np
import pytest

import volkit as vk
from tests import machine
from volkit.rendering.renderer import make_engine
from volkit.viewers.document.live_feed import LiveFeed

SCENE = vk.Scene(mode="mip", clim=(0, 255))


def flat(value):
    return np.full((3, 4, 8), value, np.float32)


@pytest.fixture
def busy_feed():
    """Yields a feed whose first update is still being shown, and a function that lets the next through."""
    engine, changes = make_engine(flat(1), None, "auto"), queue.Queue()
    feed = LiveFeed(engine, lambda: changes.put(None))
    feed.offer(flat(2))
    changes.get_nowait()

    def next_value():
        feed.acknowledge(feed.version)
        changes.get(timeout=machine.TIMEOUT_SECONDS)
        return engine.frame(SCENE, (1, 1))[0, 0, 0]

    yield feed, next_value
    feed.close()


def test_updates_that_come_too_soon_are_dropped_but_for_the_last(busy_feed):
    feed, next_value = busy_feed
    for value in range(10, 20):
        feed.offer(vk.Field(flat(value)))
    assert feed.version == 1
    assert (next_value(), feed.version) == (19, 2)


@pytest.mark.parametrize("change", ["set", "out", "array", "shared"])
def test_a_waiting_update_keeps_the_values_of_its_call(busy_feed, change):
    feed, next_value = busy_feed
    data = flat(50) if change == "array" else vk.Field(flat(50))
    theirs = data.to_pyopencl() if change == "shared" else None
    feed.offer(data)
    if change == "set":
        data.set(flat(99))
    elif change == "shared":
        theirs.set(flat(99))
    else:
        vk.stencil(lambda u: u)(flat(99), out=data)
    assert (next_value(), np.asarray(data).max()) == (50, 99)


def test_a_simulation_that_moves_on_is_never_shown_half_way(busy_feed):
    feed, _ = busy_feed
    simulation = vk.Simulation(vk.stencil(lambda u: u + 1), {"u": flat(50)})
    feed.offer(simulation["u"])
    simulation.step()
    assert feed._waiting[0].copy() is None


def test_another_shape_is_refused_at_once(busy_feed):
    with pytest.raises(vk.VolkitError, match="shape"):
        busy_feed[0].offer(np.zeros((2, 2, 2)))


@pytest.mark.parametrize("shape", [(4, 8), (8,)])
def test_a_field_of_fewer_axes_is_shown_with_the_values_of_its_call(shape):
    field, changes = vk.Field(np.full(shape, 1, np.float32)), queue.Queue()
    engine = make_engine(field, None, "auto")
    feed = LiveFeed(engine, lambda: changes.put(None))
    feed.offer(field)
    changes.get_nowait()
    field.set(np.full(shape, 50))
    feed.offer(field)
    field.set(np.full(shape, 99))
    feed.acknowledge(feed.version)
    changes.get(timeout=machine.TIMEOUT_SECONDS)
    feed.close()
    assert engine.frame(SCENE, (1, 1))[0, 0, 0] == 50
