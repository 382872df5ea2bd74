"""Ctrl-C: held back while a step is half queued, and never lost while a file is written."""

import _signal as signal  # type: ignore[import-not-found]  # the public wrapper costs more than a launch
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM

_raised: list[BaseException] = []  # by signal handlers, within `never_lost`


def _is_main_thread() -> bool:
    """No other thread is ever interrupted."""
    return threading.current_thread() is threading.main_thread()


class HeldInterrupt:
    """Within `with`, Ctrl-C only sets `pressed`. On leaving, the program's own handler gets it."""

    def __enter__(self) -> "HeldInterrupt":
        self.pressed = False
        self._handler: Any = None
        if _is_main_thread() and callable(signal.getsignal(signal.SIGINT)):
            self._handler = signal.signal(signal.SIGINT, self._note)
        return self

    def _note(self, number: int, frame: object) -> None:
        self.pressed = True

    def __exit__(self, *exception: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
            if self.pressed:
                self._handler(signal.SIGINT, None)


@contextmanager
def never_lost() -> Iterator[None]:
    """Raises again what a signal's handler has raised, if Python has dropped it.

    It drops an exception that strikes in a finaliser, and h5py runs one for each object that is freed.
    Use this as a decorator, so that the function's own variables are freed within it too.
    """
    if not _is_main_thread():
        yield
        return
    handlers = {number: each for number in _ENDING_SIGNALS if callable(each := signal.getsignal(number))}
    report, earlier = sys.unraisablehook, len(_raised)

    def handle(number: int, frame: object) -> None:
        try:
            handlers[number](number, frame)
        except BaseException as error:
            _raised.append(error)
            raise

    try:
        sys.unraisablehook = lambda dropped: None if dropped.exc_value in _raised else report(dropped)
        for number in handlers:
            signal.signal(number, handle)
        yield
    finally:
        try:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        finally:
            sys.unraisablehook, own, _raised[earlier:] = report, _raised[earlier:], []
        if own:
            raise own[0]


def raise_lost() -> None:
    """Lets long work within `never_lost` end now, if it has been interrupted."""
    if _raised and _is_main_thread():
        raise _raised[-1]
