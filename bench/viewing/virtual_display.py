"""`VirtualDisplay`: an Xvfb screen with a mouse and keys, whose pixels can be read without slowing it."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

import numpy as np

from volkit.bench.harness import processes

T = TypeVar("T")

PROGRAMS = "Xvfb", "xdotool"

_WIDTH, _HEIGHT = 2200, 1200
_TIMEOUT_SECONDS = 180


class VirtualDisplay:
    """A running X server. `pixels` maps its screen, and closing `stack` ends all that was started on it."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self.folder, self._stack = folder, stack
        self._variables = {name: value for name, value in os.environ.items() if name != "WAYLAND_DISPLAY"}
        screen = "-screen", "0", f"{_WIDTH}x{_HEIGHT}x24", "-fbdir", str(folder)
        server = self.start(
            "Xvfb", "-displayfd", "1", "-noreset", "-nolisten", "tcp", *screen, stdout=subprocess.PIPE
        )
        assert server.stdout
        self._variables["DISPLAY"] = f":{server.stdout.readline().strip()}"
        self._input = self.start("xdotool", "-", stdin=subprocess.PIPE).stdin
        # The pixels are at the end of the file, after X's header.
        words = np.memmap(folder / "Xvfb_screen0", np.uint8, "r")[-4 * _WIDTH * _HEIGHT :].view(np.uint32)
        self.pixels = np.asarray(words).reshape(_HEIGHT, _WIDTH)

    def start(
        self, *command: str, stdin: int | None = None, stdout: int = subprocess.DEVNULL
    ) -> subprocess.Popen[str]:
        """Starts a program on this display, in its folder."""
        process = subprocess.Popen(
            command,
            env=self._variables,
            cwd=self.folder,
            text=True,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.DEVNULL,
        )
        self._stack.enter_context(process)
        self._stack.callback(processes.terminate, process.pid)
        return process

    def xdotool(self, *words: object) -> None:
        """Sends a command to xdotool, without waiting for it."""
        print(*words, file=self._input, flush=True)

    def wait_until(self, condition: Callable[[], T | None], pause: float = 0.1) -> T:
        """Polls `condition` until its result is true, and returns that result."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while not (outcome := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError("The viewer did not answer.")
            time.sleep(pause)
        return outcome
