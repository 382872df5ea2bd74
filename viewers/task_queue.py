"""Runs slow tasks on threads, so that a frontend stays responsive, and shows their warnings and errors."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar

from volkit.errors import VolkitError
from volkit.host import build_notices
from volkit.viewers.drawing.captions import LONG_SECONDS, Captions

_log = logging.getLogger("volkit")

_current_captions: ContextVar[Captions | None] = ContextVar("captions", default=None)


def _show_warning(record: logging.LogRecord) -> bool:
    """A logging filter that lets every record pass, and copies warnings to the current captions."""
    if record.levelno == logging.WARNING and (captions := _current_captions.get()):
        captions.show_message(record.getMessage(), LONG_SECONDS)
    return True


_log.addFilter(_show_warning)


@contextmanager
def showing_warnings(captions: Captions) -> Iterator[None]:
    """Shows the warnings that this thread logs in the captions too."""
    token = _current_captions.set(captions)
    try:
        yield
    finally:
        _current_captions.reset(token)


@contextmanager
def showing_errors(captions: Captions) -> Iterator[None]:
    """Catches errors, logs them and shows them in the captions, so that the viewer survives them.

    The captions also show warnings, and waits for the compiler.
    """
    try:
        with showing_warnings(captions), build_notices.announced_by(captions.building):
            yield
    except CancelledError:
        pass
    except (VolkitError, MemoryError) as error:
        _log.error("%s", words := str(error) or "Out of memory.")
        captions.show_error(words)
    except Exception as error:
        _log.exception("The viewer met a fault.")
        captions.show_error(f"A fault in volkit: {error!r}")


class TaskQueue:
    """Named queues of tasks. Each runs its tasks in order, on a thread that ends when it is empty."""

    def __init__(self, captions: Captions) -> None:
        self._captions = captions
        self._changed = threading.Condition()
        self._queues: dict[str, deque[Callable[[], object]]] = {}

    def submit(self, name: str, task: Callable[[], object]) -> None:
        """Adds a task to the queue of that name."""
        with self._changed:
            if name not in self._queues:
                self._queues[name] = deque()
                threading.Thread(target=self._run, args=(name,), name=f"volkit {name}", daemon=True).start()
            self._queues[name].append(task)

    def submit_latest(self, name: str, task: Callable[[], object]) -> None:
        """Adds a task in place of any that are still waiting in that queue."""
        with self._changed:
            self._queues.get(name, deque()).clear()
            self.submit(name, task)

    def join(self) -> None:
        """Waits until every queue is empty."""
        with self._changed:
            self._changed.wait_for(lambda: not self._queues)

    def _run(self, name: str) -> None:
        while task := self._next(name):
            with showing_errors(self._captions):
                task()

    def _next(self, name: str) -> Callable[[], object] | None:
        """Returns the queue's next task, or removes the queue if it has none."""
        with self._changed:
            if self._queues[name]:
                return self._queues[name].popleft()
            del self._queues[name]
            self._changed.notify_all()
            return None
