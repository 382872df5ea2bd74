"""Keeps launches short and the queue shallow, so that display watchdogs never fire and Ctrl-C responds.

Python sees a signal only between driver calls, so no single wait may cover much work.
"""

import atexit
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress

from volkit.opencl.drivers import driver
from volkit.opencl.drivers.driver import cl
from volkit.rounding import divide_up

LAUNCH_SECONDS = 0.2
_MAX_BATCHES = 8
# A live viewer's frames wait behind whatever is queued, so batches are shorter and fewer while one is open.
_LIVE_BATCH_SECONDS, _MAX_LIVE_BATCHES = 0.02, 2


_this_thread = threading.local()


def cancel_thread_on(event: threading.Event) -> None:
    """Makes this thread's long work raise `CancelledError` once `event` is set.

    That stands in for Ctrl-C, which reaches only the main thread.
    """
    _this_thread.cancellation = event


def launch_ranges(count: int, seconds: float, multiple: int = 1) -> Iterator[tuple[int, int]]:
    """Cuts `count` units of work into short launches, and yields (first, end) for each.

    `seconds` is the expected time for all of the work. Each launch starts at a multiple of `multiple`.
    """
    launches = int(seconds / LAUNCH_SECONDS) + 1
    length = divide_up(count, launches * multiple) * multiple
    for first in range(0, count, length):
        yield first, min(first + length, count)


class Pacer:
    """Groups a queue's launches into batches by their expected time, and waits for one batch at a time."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        self._queue = queue
        self._batch_ends: deque[cl.Event] = deque()
        self._batch_seconds = 0.0
        # A viewer adds itself here while it shows live data from this queue.
        self.live_viewers: weakref.WeakSet[object] = weakref.WeakSet()
        _pacers.add(self)

    def launched(self, event: cl.Event, seconds: float) -> None:
        """Records a launch that is expected to take `seconds`, and waits if too many batches are queued."""
        if driver.recorded_events is not None:
            driver.recorded_events.append(event)
        self._batch_seconds += seconds
        if self._batch_seconds < _LIVE_BATCH_SECONDS:
            return
        if self.live_viewers or self._batch_seconds >= LAUNCH_SECONDS / 2:
            self._batch_seconds = 0.0
            self._batch_ends.append(event)
            # Watchdogs time whole submissions, so each batch is submitted by itself.
            driver.enqueue(self._queue.flush)
            self.drain(keep=_MAX_LIVE_BATCHES if self.live_viewers else _MAX_BATCHES)
            if (cancellation := getattr(_this_thread, "cancellation", None)) and cancellation.is_set():
                raise CancelledError

    def drain(self, keep: int = 0) -> None:
        """Waits until at most `keep` whole batches are unfinished."""
        driver.check_not_forked()
        # Another thread may be adding batches, or waiting for them too.
        with suppress(IndexError):
            for _ in range(len(self._batch_ends) - keep):
                self._batch_ends.popleft().wait()

    def finish(self) -> None:
        """Waits for all the work that is queued so far."""
        self.drain()
        # A marker covers only what is queued so far. Another thread may keep adding more.
        driver.enqueue(cl.enqueue_marker, self._queue).wait()


_pacers: weakref.WeakSet[Pacer] = weakref.WeakSet()


@atexit.register
def _finish_all() -> None:
    # PoCL crashes if the process ends under a running kernel.
    for pacer in [] if driver.is_forked_child() else list(_pacers):
        pacer.finish()
