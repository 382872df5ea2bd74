"""`Desk`: a virtual X screen whose pixels can be read at no cost to it, with a mouse and keys."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from volkit.bench.harness import processes

T = TypeVar("T")

PROGRAMS = "Xvfb", "xdotool"

_WIDTH, _HEIGHT = 2200, 1200
_TIMEOUT_SECONDS = 180


class VirtualDisplay:
    """`stack` ends all that is started on it."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self.folder, self._stack = folder, stack
        self._variables = {name: value for name, value in os.environ.items() if name != "WAYLAND_DISPLAY"}
        screen = "-screen", "0", f"{_WIDTH}x{_HEIGHT}x24", "-fbdir", str(folder)
        server = self.start(
            "Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", *screen, stdout=subprocess.PIPE
        )
        self._variables["DISPLAY"] = f":{server.stdout.readline().strip()}"
        self._input = self.start("xdotool", "-", stdin=subprocess.PIPE).stdin
        # The pixels end the file, after a header of X's.
        words = np.memmap(folder / "Xvfb_screen0", np.uint8, "r")[-4 * _WIDTH * _HEIGHT :].view(np.uint32)
        self.pixels = np.asarray(words).reshape(_HEIGHT, _WIDTH)

    def start(self, *command: str, **pipes: Any) -> Any:
        options: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | pipes
        process = subprocess.Popen(command, env=self._variables, cwd=self.folder, text=True, **options)
        self._stack.enter_context(process)
        self._stack.callback(processes.end, process.pid)
        return process

    def xdotool(self, *words: object) -> None:
        """A command of xdotool's."""
        print(*words, file=self._input, flush=True)

    def wait_until(self, condition: Callable[[], T | None], pause: float = 0.1) -> T:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not (outcome := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError("The viewer did not answer.")
            time.sleep(pause)
        return outcome
