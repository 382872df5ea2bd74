"""`EventLoop`: the one glfw event loop of all plain windows, which sleeps until there is something to do.

It has a thread of its own, so that windows respond while the user's program computes. macOS allows windows
only on the main thread; there the loop runs inside `Viewer.wait` and `Viewer.update`, and no other thread
calls glfw.
"""

import atexit
import logging
import queue
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from volkit.errors import DisplayError

if TYPE_CHECKING:
    from vispy.app import Canvas

T = TypeVar("T")

_log = logging.getLogger("volkit")

_ALTERNATIVES = "Without a window, there are volkit view --web and volkit render FILE -o picture.png"
_LIBRARIES = "On Debian and Ubuntu: sudo apt-get install libgl1 libglx-mesa0 libgl1-mesa-dri"
_POLL_SECONDS = 1 / 120  # the longest sleep of a loop that other threads cannot wake


class LoopWindow(Protocol):
    """A window that the event loop serves."""

    def service(self) -> float | None:
        """Does what is due. Returns the seconds until the next call is needed, or None if none is."""

    def close(self) -> None: ...


class EventLoop:
    """Serves `windows`, on its own thread if it is `threaded`, and else when the main thread calls it."""

    def __init__(self, threaded: bool) -> None:
        self.windows: list[LoopWindow] = []
        self._tasks: queue.SimpleQueue[tuple[Callable[[], object], Future[Any]]] = queue.SimpleQueue()
        self._stopped = False
        self._thread = None
        if threaded:
            started: Future[None] = Future()
            self._thread = threading.Thread(
                target=self._run, args=(started,), name="volkit windows", daemon=True
            )
            self._thread.start()
            started.result()
        else:
            _check_main_thread()
            self._start()
        atexit.register(self._stop)

    def call(self, task: Callable[[], T]) -> T:
        """Runs `task` on the loop's thread, and returns its result."""
        if self._is_loop_thread or self._stopped:
            return task()
        if self._thread is None:
            _check_main_thread()
        outcome: Future[T] = Future()
        self._tasks.put((task, outcome))
        self.wake()
        return outcome.result()

    def close(self, window: LoopWindow) -> None:
        """Closes a window. If only the main thread may, that is queued: it may be waiting for the caller."""
        if self._thread or self._is_loop_thread:
            self.call(window.close)
        else:
            self._tasks.put((window.close, Future()))

    def wake(self) -> None:
        if self._thread and not self._stopped:
            self._glfw.post_empty_event()

    def wait(self, event: threading.Event) -> None:
        """Waits for `event`, and meanwhile runs the loop if that is left to this thread."""
        # Short waits let Ctrl-C through on every platform.
        while not event.wait(0 if self._is_loop_thread else 0.25):
            self.run_once(_POLL_SECONDS)

    def run_once(self, longest_sleep: float = 0) -> None:
        """Runs one iteration, if the loop has no thread of its own and this is the main thread."""
        if self._thread is None and self._is_loop_thread:
            self._iterate(longest_sleep)

    @property
    def _is_loop_thread(self) -> bool:
        return threading.current_thread() is (self._thread or threading.main_thread())

    def _start(self) -> None:
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                import glfw
                from vispy import app

                self._glfw, self.application = glfw, app.Application("glfw")
                self.application.create()
        except (ImportError, OSError, RuntimeError) as error:
            cause = caught[-1].message if caught else error
            raise DisplayError(
                f"Cannot use the display: {' '.join(str(cause).split())}\n{_ALTERNATIVES}"
            ) from error

    def open_canvas(self, **options: object) -> "Canvas":
        from vispy import app

        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", self._glfw.GLFWError)
                return app.Canvas(app=self.application, **options)
        except (OSError, RuntimeError) as error:
            raise DisplayError(
                f"Cannot open an OpenGL window: {error}. {_LIBRARIES}\n{_ALTERNATIVES}"
            ) from error

    def _run(self, started: Future[None]) -> None:
        _run_into(started, self._start)
        while not started.exception() and not self._stopped:
            self._iterate(None)

    def _iterate(self, longest_sleep: float | None) -> None:
        """Runs the queued tasks, serves the windows, and then sleeps until an event or a deadline."""
        while not self._tasks.empty():
            task, outcome = self._tasks.get()
            _run_into(outcome, task)
        if self._stopped:
            return
        self._glfw.poll_events()
        limits = [limit for limit in (longest_sleep, *map(_service, self.windows[:])) if limit is not None]
        # Polling may have swallowed the wake-up of a task.
        if not self._tasks.empty():
            return
        if limits:
            self._glfw.wait_events_timeout(max(min(limits), 0))
        else:
            self._glfw.wait_events()

    def _stop(self) -> None:
        def close_all() -> None:
            for window in self.windows[:]:
                window.close()
            self._stopped = True

        self.call(close_all)


def _check_main_thread() -> None:
    if threading.current_thread() is not threading.main_thread():
        raise DisplayError(f"On macOS only the main thread can open a window.\n{_ALTERNATIVES}")


def _service(window: LoopWindow) -> float | None:
    try:
        return window.service()
    except Exception:
        # The loop must survive an error, or whoever waits for the window would wait for ever.
        _log.exception("The window failed, and was closed.")
        window.close()
        return None


def _run_into(outcome: Future[T], task: Callable[[], T]) -> None:
    """Runs a task, and puts its result or its error into `outcome`."""
    try:
        outcome.set_result(task())
    except Exception as error:
        outcome.set_exception(error)


@cache
def shared_event_loop() -> EventLoop:
    return EventLoop(threaded=sys.platform != "darwin")
