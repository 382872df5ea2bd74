"""`Sender`: passes a session's updates to one front, no faster than it takes them."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from volkit.viewers.session import Session
from volkit.viewers.transport.updates import TOPICS, Updates

_log = logging.getLogger("volkit")


class Sender:
    """A topic sends again only once its last update is acknowledged, so a frame never waits in a queue.

    `send` and `finish` are called on its thread; `finish` when the session closes.
    """

    def __init__(
        self, session: Session, send: Callable[[str, dict[str, Any]], None], finish: Callable[[], None]
    ) -> None:
        self._session, self._send, self._finish = session, send, finish
        self._unacknowledged: set[str] = set()
        self._woken, self._is_stopped = threading.Event(), False
        self._woken.set()
        session.listeners.append(self._woken.set)
        self._thread = threading.Thread(target=self._run, name="volkit updates", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def acknowledge(self, topic: str) -> None:
        self._unacknowledged.discard(topic)
        self._woken.set()

    def stop(self) -> None:
        self._is_stopped = True
        self._woken.set()

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        updates = Updates(self._session)
        while self._woken.wait():
            self._woken.clear()
            if self._is_stopped or self._session.is_closing:
                break
            for topic in TOPICS:
                try:
                    if topic not in self._unacknowledged and (parts := updates.take(topic)):
                        self._unacknowledged.add(topic)
                        self._send(topic, parts)
                except Exception:
                    _log.exception("The viewer could not be updated.")
                    self._unacknowledged.discard(topic)
        self._session.listeners.remove(self._woken.set)
        if not self._is_stopped:
            self._finish()
