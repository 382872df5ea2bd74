"""How much of the computer's memory is left."""

from contextlib import suppress
from pathlib import Path

_CONTAINER = Path("/sys/fs/cgroup")


def available(with_swap: bool = False) -> int:
    import psutil

    left = int(psutil.virtual_memory().available) + (int(psutil.swap_memory().free) if with_swap else 0)
    # A container's own limit. Its cache of files would make way, so only the rest counts as used.
    with suppress(OSError, ValueError, KeyError):
        limit = int((_CONTAINER / "memory.max").read_text())
        used = dict(line.split() for line in (_CONTAINER / "memory.stat").read_text().splitlines())
        left = min(left, max(limit - int(used["anon"]), 0))
    return left
