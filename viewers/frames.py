"""Renders in the background: coarse while things move, refined at rest, and nothing when idle."""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from volkit.errors import VolkitError
from volkit.rendering.engine import Engine
from volkit.rendering.scene import Scene
from volkit.rendering.stereo import Frame, Size, arrange

_log = logging.getLogger("volkit")

_MOVING_SECONDS = 0.05  # for a frame, while things move
_REST_SECONDS = 0.15  # of stillness, before refining
_SETTLED_SECONDS = 1.0  # without new data, before more rays a pixel; the program needs the device too
_COARSEST = 8.0


class Request(NamedTuple):
    scene: Scene
    size: Size
    screen_position: Size = (0, 0)
    data_version: int = 0
    is_quad: bool = False  # the scene is side by side, for the two back buffers


class Shown(NamedTuple):
    request: Request
    frame: Frame  # smaller than the request's size if coarse
    refined: bool


class FrameLoop:
    """Only the newest request counts. `deliver` is called, from the loop's thread, with each frame.

    Nothing is refined while `is_live`: new data is on its way.
    """

    def __init__(
        self, engine: Engine, deliver: Callable[[Shown], None], is_live: Callable[[], bool] = bool
    ) -> None:
        self._is_live = is_live
        self._engine = engine
        self._deliver = deliver
        self._changed = threading.Condition()
        self._wanted: Request | None = None
        self._closed = False
        self._coarseness = 4.0 if engine.device.kind == "cpu" else 1.0
        self._thread = threading.Thread(target=self._run, name="volkit frames", daemon=True)
        self._thread.start()

    def request(self, request: Request) -> None:
        with self._changed:
            self._wanted = request
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def join(self) -> None:
        self._thread.join()

    def _superseded(self, request: Request | None) -> bool:
        return self._closed or self._wanted != request

    def _wait_for_change(self, request: Request | None, timeout: float | None = None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._superseded(request), timeout)

    def _run(self) -> None:
        settled = None
        while self._wait_for_change(settled) and not self._closed:
            request = self._wanted
            assert request is not None
            try:
                settled = request if self._show_at_once(request) or self._refine(request) else None
            except VolkitError as error:
                _log.error("%s", error)
                settled = request

    def _show_at_once(self, request: Request) -> bool:
        """True if the device is so fast that this frame could be the refined one."""
        scene, size = _coarse(self._engine, request, self._coarseness)
        refined, start = self._coarseness == 1 and scene.samples in (None, 1), time.perf_counter()
        frame = self._engine.frame(scene.replace(samples=1), size, request.screen_position)
        self._deliver(Shown(request, frame, refined))
        # One slow frame, such as the one that builds a kernel, counts only so much.
        slowness = min((time.perf_counter() - start) / _MOVING_SECONDS, 3)
        self._coarseness = min(max(self._coarseness * slowness ** (1 / 3), 1), _COARSEST)
        return refined

    def _refine(self, request: Request) -> bool:
        if self._wait_for_change(request, _REST_SECONDS):
            return False
        while self._is_live():
            if self._wait_for_change(request, _REST_SECONDS):
                return False
        scene, size, position = request[:3]
        pause = _SETTLED_SECONDS if request.data_version else 0
        for frame, is_last in self._engine.refinements(
            scene, size, position, lambda: self._superseded(request)
        ):
            self._deliver(Shown(request, frame, is_last))
            if is_last or self._wait_for_change(request, pause):
                return is_last
            pause = 0
        return False


def _coarse(engine: Engine, request: Request, coarseness: float) -> tuple[Scene, Size]:
    """A cheaper scene and size for the same view."""
    scene, (width, height) = request.scene, request.size
    if coarseness == 1:
        return scene, request.size
    step = engine.step(scene)
    # An interlaced frame cannot be scaled, so it saves on samples alone.
    if any(arrange(scene.stereo, request.size).weave):
        return scene.replace(step=max(step, min(step * coarseness**2, 4.0))), request.size
    size = 2 * math.ceil(width / coarseness / 2), 2 * math.ceil(height / coarseness / 2)
    return scene.replace(step=max(step, min(step * coarseness, 1.0))), size
