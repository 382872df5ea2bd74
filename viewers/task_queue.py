"""Slow work, done on threads so that a front keeps answering. Its notices and errors reach the window."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar

from volkit.errors import VolkitError
from volkit.viewers.drawing.captions import TO_READ, Captions

_log = logging.getLogger("volkit")

_audience: ContextVar[Captions | None] = ContextVar("audience", default=None)


def _overhear(record: logging.LogRecord) -> bool:
    if record.levelno == logging.WARNING and (captions := _audience.get()):
        captions.say(record.getMessage(), TO_READ)
    return True


_log.addFilter(_overhear)


@contextmanager
def overheard(captions: Captions) -> Iterator[None]:
    """This thread's notices are shown too."""
    token = _audience.set(captions)
    try:
        yield
    finally:
        _audience.reset(token)


@contextmanager
def reported(captions: Captions) -> Iterator[None]:
    """Errors end here, so that a viewer outlives them."""
    try:
        with overheard(captions):
            yield
    except CancelledError:
        pass
    except (VolkitError, MemoryError) as error:
        _log.error("%s", words := str(error) or "Out of memory.")
        captions.fail(words)
    except Exception as error:
        _log.exception("The viewer met a fault.")
        captions.fail(f"A fault in volkit: {error!r}")


class TaskQueue:
    """Each lane does its jobs in turn, on a thread that ends when they do."""

    def __init__(self, captions: Captions) -> None:
        self._captions = captions
        self._changed = threading.Condition()
        self._lanes: dict[str, deque[Callable[[], object]]] = {}

    def queue(self, lane: str, job: Callable[[], object]) -> None:
        with self._changed:
            if lane not in self._lanes:
                self._lanes[lane] = deque()
                threading.Thread(target=self._run, args=(lane,), name=f"volkit {lane}", daemon=True).start()
            self._lanes[lane].append(job)

    def latest(self, lane: str, job: Callable[[], object]) -> None:
        """In place of any that still waits."""
        with self._changed:
            self._lanes.get(lane, deque()).clear()
            self.queue(lane, job)

    def join(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._lanes)

    def _run(self, lane: str) -> None:
        while job := self._next(lane):
            with reported(self._captions):
                job()

    def _next(self, lane: str) -> Callable[[], object] | None:
        with self._changed:
            if self._lanes[lane]:
                return self._lanes[lane].popleft()
            del self._lanes[lane]
            self._changed.notify_all()
            return None
