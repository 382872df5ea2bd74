"""Runs, measures and ends process trees, each of which is a process with all its descendants."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from tempfile import TemporaryFile

import psutil

_POLL_SECONDS = 0.05


def run(command: Sequence[object], tracks_memory: bool, **variables: str) -> tuple[str, float]:
    """Runs a command with this process's module path and the given environment variables.

    It returns the output and the tree's peak memory in bytes, which is 0 unless `tracks_memory`, since
    tracking slows the command. If the command fails, it raises `OSError` with the command's error line.
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, env=environment)
        peak = 0.0
        try:
            while tracks_memory and process.poll() is None:
                with suppress(psutil.Error):
                    peak = max(peak, resident_bytes(process.pid))
                time.sleep(_POLL_SECONDS)
            process.wait()
        finally:
            if process.poll() is None:
                terminate(process.pid)
        for file in (output, errors):
            file.seek(0)
        if process.returncode:
            # A launcher such as mpiexec prints lines of its own after the program's error.
            lines = errors.read().strip().splitlines() or ["It ended without a word."]
            raise OSError(next((line for line in reversed(lines) if "Error" in line), lines[-1]))
        return output.read(), peak


def cpu_load(pid: int, seconds: float) -> float:
    """Waits for `seconds`, and returns how many cores the process tree used meanwhile."""

    def seconds_used() -> float:
        return _sum_over_tree(pid, lambda process: sum(process.cpu_times()[:2]))

    before = seconds_used()
    time.sleep(seconds)
    return (seconds_used() - before) / seconds


def resident_bytes(pid: int) -> float:
    """Returns the resident memory of the process tree, in bytes."""
    return _sum_over_tree(pid, lambda process: process.memory_info().rss)


def terminate(pid: int) -> None:
    """Terminates the process tree, and kills whatever is left of it after two seconds."""
    with suppress(psutil.Error):
        for process in (members := _tree(pid)):
            with suppress(psutil.Error):
                process.terminate()
        for process in psutil.wait_procs(members, 2)[1]:
            process.kill()


def _tree(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def _sum_over_tree(pid: int, measure: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in _tree(pid):
        with suppress(psutil.Error):
            total += measure(process)
    return total
