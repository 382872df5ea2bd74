"""A process with all that it started: running them, what they use, and ending them."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any

import psutil

_POLL_SECONDS = 0.05


def run(command: Sequence[object], is_watched: bool, **variables: str) -> tuple[str, float]:
    """Its output, and its peak memory if it `is_watched`, which slows it. It finds this one's modules."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, env=environment)
        peak = 0.0
        try:
            while is_watched and process.poll() is None:
                with suppress(psutil.Error):
                    peak = max(peak, memory(process.pid))
                time.sleep(_POLL_SECONDS)
            process.wait()
        finally:
            if process.poll() is None:
                end(process.pid)
        for file in (output, errors):
            file.seek(0)
        if process.returncode:
            # A launcher adds words of its own after the program's.
            lines = errors.read().strip().splitlines() or ["It ended without a word."]
            raise OSError(next((line for line in reversed(lines) if "Error" in line), lines[-1]))
        return output.read(), peak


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
