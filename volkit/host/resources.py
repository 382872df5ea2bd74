"""Counts the cores and memory that this process may use. A cluster's job gets less than its node has."""

import os
from contextlib import suppress
from pathlib import Path


def usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def core_count(most: int) -> int:
    """Returns the number of usable cores, up to `most`."""
    return min(len(usable_cores()), most)


_CGROUP = Path("/sys/fs/cgroup")


def available_memory(with_swap: bool = False) -> int:
    """Returns how many more bytes this process can use, within the host's and the container's limits."""
    import psutil

    left = int(psutil.virtual_memory().available) + (int(psutil.swap_memory().free) if with_swap else 0)
    # A container has a limit of its own. Its page cache can be evicted, so only the rest counts as used.
    with suppress(OSError, ValueError, KeyError):
        limit = int((_CGROUP / "memory.max").read_text())
        used = dict(line.split() for line in (_CGROUP / "memory.stat").read_text().splitlines())
        left = min(left, max(limit - int(used["anon"]), 0))
    return left
