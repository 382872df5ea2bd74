"""A process with all that it started: what they use, and ending them."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil


def load(pid: int, seconds: float) -> float:
    """In cores, over the coming `seconds`."""

    def seconds_used() -> float:
        return _total(pid, lambda process: sum(process.cpu_times()[:2]))

    before = seconds_used()
    time.sleep(seconds)
    return (seconds_used() - before) / seconds


def memory(pid: int) -> float:
    return _total(pid, lambda process: process.memory_info().rss)


def end(pid: int) -> None:
    with suppress(psutil.Error):
        for process in (members := _family(pid)):
            with suppress(psutil.Error):
                process.terminate()
        for process in psutil.wait_procs(members, 2)[1]:
            process.kill()


def _family(pid: int) -> list[Any]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def _total(pid: int, of: Callable[[Any], float]) -> float:
    total = 0.0
    for process in _family(pid):
        with suppress(psutil.Error):
            total += of(process)
    return total
