"""Says so when a command has spent a second on building kernels."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_log = logging.getLogger("volkit")

_PATIENCE_SECONDS = 1.0


class BuildNotice:
    """Adds up one command's waits for the compiler, and logs one line when they come to too much."""

    def __init__(self) -> None:
        self._left, self._has_spoken = _PATIENCE_SECONDS, False

    @contextmanager
    def waiting(self) -> Iterator[None]:
        deadline = time.monotonic() + self._left
        timer = threading.Timer(self._left, self._speak)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            self._left = max(deadline - time.monotonic(), 0)

    def _speak(self) -> None:
        if not self._has_spoken:
            self._has_spoken = True
            _log.info("Building kernels for this device. They are kept for the next time.")
