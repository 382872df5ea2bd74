"""Enlarges the pipes that lead to other processes."""

import sys
from contextlib import suppress
from typing import IO

_PIPE_BYTES = 1 << 20


def enlarge_buffer(pipe: IO[bytes]) -> None:
    """Enlarges a pipe's buffer, so that an array passes in a few writes. Only Linux allows that."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
