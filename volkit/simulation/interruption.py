"""Holds Ctrl-C back while a step is half queued."""

import _signal as signal  # type: ignore[import-not-found]  # the public wrapper costs more than a launch
import threading
from typing import Any


class HeldInterrupt:
    """Within `with`, Ctrl-C only sets `pressed`. On leaving, the program's own handler gets it."""

    def __enter__(self) -> "HeldInterrupt":
        self.pressed = False
        self._handler: Any = None
        # Only the main thread is ever interrupted.
        if threading.current_thread() is threading.main_thread() and callable(
            signal.getsignal(signal.SIGINT)
        ):
            self._handler = signal.signal(signal.SIGINT, self._note)
        return self

    def _note(self, number: int, frame: object) -> None:
        self.pressed = True

    def __exit__(self, *exception: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
            if self.pressed:
                self._handler(signal.SIGINT, None)
