"""Copies between arrays on several cores. One core reaches only a fifth of what a GPU's bus can carry."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.host import resources

THREADS = resources.core_count(most=16)

_LEAST_BYTES_A_THREAD = 2 << 20


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, "volkit-copy")


def copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    """The shapes are equal. Values are cast as by `astype`."""
    count = min(THREADS, target.nbytes // _LEAST_BYTES_A_THREAD)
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
