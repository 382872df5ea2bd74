"""Lets a command or a viewer say that it is waiting for the compiler."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Notice = Callable[[], AbstractContextManager[object]]

_notice: ContextVar[Notice] = ContextVar("build notice", default=nullcontext)


@contextmanager
def announced_by(notice: Notice) -> Iterator[None]:
    """Makes this thread enter `notice()` for each of its waits within `with`. Such waits may nest."""
    token = _notice.set(notice)
    try:
        yield
    finally:
        _notice.reset(token)


def building() -> AbstractContextManager[object]:
    """Marks a wait for the compiler."""
    return _notice.get()()
