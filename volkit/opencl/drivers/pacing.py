"""Keeps launches short and the queue shallow, so that display watchdogs stay quiet and Ctrl-C answers.

Python sees a signal only between driver calls, so no single wait may cover much work.
"""

import atexit
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from volkit.opencl.drivers import driver
from volkit.rounding import divide_up

LAUNCH_SECONDS = 0.2
_MAX_MILESTONES = 8
_WATCHED_STRETCH_SECONDS, _WATCHED_MILESTONES = 0.02, 2


_this_thread = threading.local()


def cancel_thread_on(event: threading.Event) -> None:
    """Ctrl-C reaches only the main thread. Once `event` is set, this one's long work raises instead."""
    _this_thread.cancellation = event


def spans(count: int, seconds: float, multiple: int = 1) -> Iterator[tuple[int, int]]:
    """Cuts `count` units of work, expected to take `seconds` in all, into (first, end) for each launch."""
    launches = int(seconds / LAUNCH_SECONDS) + 1
    length = divide_up(count, launches * multiple) * multiple
    for first in range(0, count, length):
        yield first, min(first + length, count)


class Pacer:
    """Remembers an event for each stretch of queued work, and waits for them one at a time."""

    def __init__(self, queue: Any) -> None:
        self._queue = queue
        self._milestones: deque[Any] = deque()
        self._seconds_since_milestone = 0.0
        # Live viewers, whose frames wait behind whatever is queued.
        self.watchers: weakref.WeakSet[object] = weakref.WeakSet()
        _pacers.add(self)

    def launched(self, event: Any, seconds: float) -> None:
        if driver.journal is not None:
            driver.journal.append(event)
        self._seconds_since_milestone += seconds
        if self._seconds_since_milestone < _WATCHED_STRETCH_SECONDS:
            return
        if self.watchers or self._seconds_since_milestone >= LAUNCH_SECONDS / 2:
            self._seconds_since_milestone = 0.0
            self._milestones.append(event)
            # Watchdogs time whole submissions, so each stretch is submitted by itself.
            driver.enqueue(self._queue.flush)
            self.drain(keep=_WATCHED_MILESTONES if self.watchers else _MAX_MILESTONES)
            if (cancellation := getattr(_this_thread, "cancellation", None)) and cancellation.is_set():
                raise CancelledError

    def drain(self, keep: int = 0) -> None:
        driver.check_not_inherited()
        # Another thread may be adding to them, or waiting for them too.
        with suppress(IndexError):
            for _ in range(len(self._milestones) - keep):
                self._milestones.popleft().wait()

    def finish(self) -> None:
        self.drain()
        # Only for what is queued so far: another thread may keep adding more.
        driver.enqueue(driver.cl.enqueue_marker, self._queue).wait()


_pacers: weakref.WeakSet[Pacer] = weakref.WeakSet()


@atexit.register
def _finish_all() -> None:
    # PoCL crashes if the process ends under a running kernel.
    for pacer in [] if driver.is_inherited() else list(_pacers):
        pacer.finish()
