"""A parallel map on threads that also works while the interpreter shuts down."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def mapped(function: Callable[[T], R], items: Iterable[T], threads: int) -> list[R]:
    """Returns `function` of each item, in order.

    After an error, the items that have not begun are dropped.
    """
    items, pool = list(items), ThreadPoolExecutor(threads, "volkit")
    try:
        try:
            results = pool.map(function, items)
        except RuntimeError:  # the main thread has ended, as in atexit
            results = map(function, items)
        return list(results)
    finally:
        pool.shutdown(cancel_futures=True)
