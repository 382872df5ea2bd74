"""Passes a program's updates to an engine, no faster than they can be shown."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from volkit.datasets.volume import Volume
from volkit.errors import VolkitError
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.field import Field, Hold
from volkit.rendering.engine import Engine

_log = logging.getLogger("volkit")

_FRAME_SECONDS = 1 / 31
_CPU_SHARE = 0.4  # of the time, for frames; the program needs the same cores


class Feed:
    """An update that comes too soon waits, and gives way to a newer one. `changed` follows each taken."""

    def __init__(self, engine: Engine, changed: Callable[[], None]) -> None:
        self.version = 0
        self._engine, self._changed = engine, changed
        self._lock = threading.Lock()
        self._shown_version = 0
        self._taken_at = self._due = 0.0
        self._waiting: list[Any] | None = None
        self._timer: threading.Timer | None = None
        self._closed = False
        runtime_of(engine.device).pacer.watchers.add(self)

    def offer(self, data: Any) -> None:
        voxels = self._engine.matching_voxels(data)
        with self._lock:
            self._waiting = None
            if self._shown_version == self.version and time.monotonic() >= self._due:
                self._take(voxels)
            else:
                self._waiting = list(map(_snapshot, voxels))
                self._set_timer()

    def is_live(self) -> bool:
        return self._waiting is not None

    def shown(self, version: int) -> None:
        with self._lock:
            if version == self.version != self._shown_version:
                self._shown_version = version
                if self._engine.device.kind == "cpu":
                    self._due = max(
                        self._due, self._taken_at + (time.monotonic() - self._taken_at) / _CPU_SHARE
                    )
                self._set_timer()

    def close(self) -> None:
        with self._lock:
            self._closed, self._waiting = True, None
            runtime_of(self._engine.device).pacer.watchers.discard(self)

    def _take(self, voxels: list[Any]) -> None:
        self._taken_at = time.monotonic()
        self._engine.set_data(voxels)
        self._due = max(self._due + _FRAME_SECONDS, self._taken_at + _FRAME_SECONDS / 2)
        self.version += 1
        self._changed()

    def _set_timer(self) -> None:
        if self._timer is None and self._waiting is not None and self._shown_version == self.version:
            # A little late, so that a running program's next update comes first.
            self._timer = threading.Timer(
                max(self._due - time.monotonic(), 0) + _FRAME_SECONDS, self._take_waiting
            )
            self._timer.daemon = True
            self._timer.start()

    def _take_waiting(self) -> None:
        with self._lock:
            self._timer = None
            if self._closed or self._shown_version != self.version or time.monotonic() < self._due:
                self._set_timer()
                return
            waiting, self._waiting = self._waiting, None
            try:
                voxels = [each.copy() if isinstance(each, Hold) else each for each in waiting or ()]
                if voxels and all(each is not None for each in voxels):
                    self._take(voxels)
            except VolkitError as error:
                _log.error("%s", error)


def _snapshot(voxels: Any) -> Any:
    """A `Volume` is one that is too large to copy."""
    if isinstance(voxels, Field):
        return Hold(voxels)
    return voxels if isinstance(voxels, Volume) else np.array(voxels)
