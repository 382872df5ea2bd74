"""Copies between arrays on several cores. One core reaches only a fifth of what a GPU's bus can carry."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache

import numpy as np

from volkit.host import resources

THREADS = resources.core_count(most=16)

_MIN_BYTES_PER_THREAD = 2 << 20


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, "volkit-copy")


def copy(target: np.ndarray, source: np.ndarray) -> None:
    """Copies `source` into a `target` of the same shape, casting its values as `astype` does."""
    count = min(THREADS, target.nbytes // _MIN_BYTES_PER_THREAD)
    if count > 1:
        axis = next((axis for axis, size in enumerate(target.shape) if size >= 2 * count), -1)
        parts = (np.array_split(each, count, axis) for each in (target, source))
        # The pool refuses work once Python is exiting.
        with suppress(RuntimeError):
            copies = [_pool().submit(np.copyto, to, part, "unsafe") for to, part in zip(*parts, strict=True)]
            try:
                for each in copies:
                    each.result()
            finally:
                wait(copies)
            return
    np.copyto(target, source, casting="unsafe")
