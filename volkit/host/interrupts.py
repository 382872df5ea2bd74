"""Defers Ctrl-C while a step is half queued, and keeps it from being lost while a file is written."""

# The public module `signal` wraps this one, and its calls cost more than a kernel launch.
import _signal as signal  # type: ignore[import-not-found]  # noqa: PLC2701
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM

# These exceptions have been raised by signal handlers within `reraise_dropped`.
_raised: list[BaseException] = []


def _is_main_thread() -> bool:
    """Returns whether this is the main thread, which is the only one that signals interrupt."""
    return threading.current_thread() is threading.main_thread()


class DeferredInterrupt:
    """Defers Ctrl-C: within `with` it only sets `pressed`, and the program's handler gets it on exit."""

    def __enter__(self) -> "DeferredInterrupt":
        self.pressed = False
        self._handler: Callable[[int, None], object] | None = None
        if _is_main_thread() and callable(signal.getsignal(signal.SIGINT)):
            self._handler = signal.signal(signal.SIGINT, self._record_press)
        return self

    def _record_press(self, number: int, frame: object) -> None:
        self.pressed = True

    def __exit__(self, *exception: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
            if self.pressed:
                self._handler(signal.SIGINT, None)


@contextmanager
def reraise_dropped() -> Iterator[None]:
    """Raises again an exception from a signal handler, if Python has dropped it.

    Python drops an exception that is raised in a finaliser, and h5py runs one for each object that is freed.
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


def raise_if_dropped() -> None:
    """Raises a dropped interrupt at once, so that long work within `reraise_dropped` ends early."""
    if _raised and _is_main_thread():
        raise _raised[-1]
