"""The CPU cores that this process may use. A cluster's job gets fewer than its node has."""

import os
from contextlib import suppress
from pathlib import Path


def usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def core_count(most: int) -> int:
    return min(len(usable_cores()), most)


_CONTAINER = Path("/sys/fs/cgroup")


def available_memory(with_swap: bool = False) -> int:
    import psutil

    left = int(psutil.virtual_memory().available) + (int(psutil.swap_memory().free) if with_swap else 0)
    # A container's own limit. Its cache of files would make way, so only the rest counts as used.
    with suppress(OSError, ValueError, KeyError):
        limit = int((_CONTAINER / "memory.max").read_text())
        used = dict(line.split() for line in (_CONTAINER / "memory.stat").read_text().splitlines())
        left = min(left, max(limit - int(used["anon"]), 0))
    return left
