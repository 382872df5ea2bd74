"""Pipes to other processes."""

import sys
from contextlib import suppress
from typing import IO

_WIDE_BYTES = 1 << 20


def widen(pipe: IO[bytes]) -> None:
    """So that an array passes in a few writes. Only Linux can."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _WIDE_BYTES)
