"""The CPU cores that this process may use. A cluster's job gets fewer than its node has."""

import os


def allowed() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def count(most: int) -> int:
    return min(len(allowed()), most)
