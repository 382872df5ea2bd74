"""Tests the plain window's event loop as it runs on macOS, where only the main thread may call glfw."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import volkit as vk
from volkit.viewers.frontends.glfw.event_loop import EventLoop


class Glfw:
    def __init__(self):
        self.callers = set()

    def __getattr__(self, name):
        return lambda *given: self.callers.add(threading.current_thread())


def on_another_thread(job):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(job).result(30)


@pytest.fixture(autouse=True)
def glfw(monkeypatch):
    here, glfw = threading.current_thread(), Glfw()
    monkeypatch.setattr(threading, "main_thread", lambda: here)
    monkeypatch.setattr(EventLoop, "_start", lambda self: setattr(self, "_glfw", glfw))
    return glfw


def test_other_threads_update_wait_and_close_without_glfw(glfw):
    event_loop, closed = EventLoop(threaded=False), threading.Event()
    window = SimpleNamespace(close=lambda: (glfw.destroy_window(), closed.set()))
    for job in (event_loop.wake, event_loop.run_once, lambda: event_loop.close(window)):
        on_another_thread(job)
    waiter = threading.Thread(target=event_loop.wait, args=(closed,))
    waiter.start()
    assert not glfw.callers
    event_loop.wait(closed)
    waiter.join()
    assert glfw.callers == {threading.current_thread()}


def test_another_thread_cannot_open_a_window(glfw):
    event_loop = EventLoop(threaded=False)
    for job in (lambda: EventLoop(threaded=False), lambda: event_loop.call(glfw.create_window)):
        with pytest.raises(vk.VolkitError, match="main thread"):
            on_another_thread(job)
    assert not glfw.callers
