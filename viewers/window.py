"""A vispy window on glfw that shows frames and passes input to the controls."""

import logging
import threading
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import glfw
import numpy as np
from vispy import gloo

from volkit.errors import VolkitError
from volkit.rendering.engine import Engine
from volkit.rendering.png import write_png
from volkit.rendering.scene import Scene
from volkit.rendering.stereo import MAX_PICTURE_EDGE, QUAD, Size, arrange
from volkit.viewers import quad_buffer
from volkit.viewers.captions import caption_layer
from volkit.viewers.controls import Controls
from volkit.viewers.desktop import Desktop
from volkit.viewers.feed import Feed
from volkit.viewers.frames import FrameLoop, Request, Shown

_log = logging.getLogger("volkit")

_MESSAGE_SECONDS = 2.5

_VERTEX = """
attribute vec2 corner;
uniform vec2 part;
varying vec2 place;
void main() {
    place = vec2(part.x + part.y * corner.x, 1.0 - corner.y);
    gl_Position = vec4(2.0 * corner - 1.0, 0.0, 1.0);
}"""

_FRAGMENT = """
uniform sampler2D frame;
uniform sampler2D captions;
varying vec2 place;
void main() {
    vec4 picture = texture2D(frame, place), caption = texture2D(captions, place);
    gl_FragColor = vec4(mix(picture.rgb * picture.a, caption.rgb, caption.a), 1.0);
}"""

_CLEAR = np.zeros((1, 1, 4), np.uint8)


class Window:
    """Made and used on the desktop's thread, but for `closed` and `feed`."""

    def __init__(self, desktop: Desktop, engine: Engine, scene: Scene, size: Size, title: str) -> None:
        self.closed = threading.Event()
        self._desktop, self._engine, self._title = desktop, engine, title
        open_canvas, wants_quad = (
            partial(desktop.open_canvas, title=title, size=size, show=True),
            quad_buffer.is_wanted(scene),
        )
        self._canvas, self._has_quad = (
            quad_buffer.open_canvas(open_canvas) if wants_quad else (open_canvas(), False)
        )
        if wants_quad and not self._has_quad:
            scene = quad_buffer.side_by_side(scene)
        self.controls = Controls(engine, scene, size, self._has_quad)
        self._handle = glfw.get_current_context()
        self._program = gloo.Program(_VERTEX, _FRAGMENT)
        self._program["corner"] = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.float32)
        for name in ("frame", "captions"):
            self._program[name] = gloo.Texture2D(_CLEAR, interpolation="linear")
        self._shown: Shown | None = None
        self._drawn: Shown | None = None
        self._captioned: object = None
        self.feed = Feed(engine, desktop.wake)
        self._windowed: tuple[int, ...] | None = None  # place and size, while full screen
        self._errands: list[threading.Thread] = []
        self._say("press h for help")
        self._connect()
        self.frames = FrameLoop(engine, self._receive, self.feed.is_live)
        desktop.tenants.append(self)

    def _connect(self) -> None:
        events, controls = self._canvas.events, self.controls
        events.draw.connect(lambda event: self._draw())
        events.mouse_press.connect(self._on_press)
        events.mouse_move.connect(lambda event: controls.move(*event.pos))
        events.mouse_release.connect(lambda event: controls.release())
        events.mouse_wheel.connect(lambda event: controls.scroll(event.delta[1]))
        events.key_press.connect(self._on_named_key)
        # vispy drops repeated characters, and would destroy the window inside one of glfw's callbacks.
        glfw.set_char_callback(self._handle, lambda handle, code: self._key(chr(code)))
        glfw.set_window_close_callback(self._handle, None)

    def _on_press(self, event: Any) -> None:
        x, y = event.pos
        self.controls.press(x, y, pans=event.button != 1 or "Shift" in event.modifiers)

    def _on_named_key(self, event: Any) -> None:
        if event.key and not event.text:
            self._key(event.key.name.lower())

    def close(self) -> None:
        if self.closed.is_set():
            return
        self._desktop.tenants.remove(self)
        self.feed.close()
        self.frames.close()
        self._canvas.close()
        self.frames.join()
        for thread in self._errands:
            thread.join()
        self.closed.set()

    def tend(self) -> float | None:
        if glfw.window_should_close(self._handle):
            self.close()
            return None
        request = self._request()
        if request is None:
            return None
        self.controls.size = tuple(max(edge, 2) for edge in self._canvas.size)  # type: ignore[assignment]
        self.frames.request(request)
        remaining = self._message_until - time.monotonic()
        caption = (
            request.size,
            request.scene.stereo,
            self._message if remaining > 0 else "",
            self.controls.shows_help,
        )
        shown = self._shown
        if caption != self._captioned or shown is not self._drawn:
            self._canvas.set_current()
            if caption != self._captioned:
                self._program["captions"].set_data(caption_layer(*caption) if any(caption[2:]) else _CLEAR)
            if shown is not None and shown is not self._drawn:
                self._program["frame"].set_data(shown.frame)
                self._retitle(shown)
            self._captioned, self._drawn = caption, shown
            self._canvas.events.draw(region=None)
            # Drawing may have read events, and wake-ups, that waiting would then miss.
            return 0
        return remaining if remaining > 0 else None

    def _request(self) -> Request | None:
        """In device pixels, so that a frame is never scaled. None while the window is minimised."""
        width, height = (min(edge, MAX_PICTURE_EDGE) for edge in glfw.get_framebuffer_size(self._handle))
        if min(width, height) < 2:
            return None
        scene, position = self.controls.scene, (0, 0)
        if quad_buffer.is_wanted(scene):
            scene, width = quad_buffer.side_by_side(scene), min(2 * width, MAX_PICTURE_EDGE)
        if any(arrange(scene.stereo, (width, height)).weave):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", glfw.GLFWError)  # Wayland reports no position
                x, y = (
                    round(edge * self._canvas.pixel_scale) % 2 for edge in glfw.get_window_pos(self._handle)
                )
            position = x, y
        return Request(scene, (width, height), position, self.feed.version, scene is not self.controls.scene)

    def _receive(self, shown: Shown) -> None:
        self._shown = shown
        self.feed.shown(shown.request.data_version)
        self._desktop.wake()

    def _draw(self) -> None:
        gloo.set_viewport(0, 0, *glfw.get_framebuffer_size(self._handle))
        if self._has_quad:
            quad_buffer.draw(self._draw_part, self._drawn is not None and self._drawn.request.is_quad)
        else:
            self._draw_part(quad_buffer.WHOLE)

    def _draw_part(self, part: tuple[float, float]) -> None:
        self._program["part"] = part
        self._program.draw("triangle_strip")

    def _retitle(self, shown: Shown) -> None:
        scene = shown.request.scene
        layout = f", {QUAD if shown.request.is_quad else scene.stereo.layout}" if scene.stereo else ""
        title = f"{self._title} - {scene.mode}{layout}{'' if shown.refined else ' (refining)'}"
        if title != self._canvas.title:
            self._canvas.title = title

    def _say(self, message: str, seconds: float = _MESSAGE_SECONDS) -> None:
        self._message, self._message_until = message, time.monotonic() + seconds

    def _key(self, key: str) -> None:
        wish = self.controls.key(key)
        self._say(self.controls.message)
        if wish == "full screen" or (wish == "escape" and self._windowed):
            self._toggle_full_screen()
        elif wish in ("close", "escape"):
            glfw.set_window_should_close(self._handle, True)
        elif wish == "screenshot" and (request := self._request()):
            self._run_errand(partial(self._save_screenshot, request))
        elif wish == "pick" and (request := self._request()):
            x, y = (int(at * self._canvas.pixel_scale) for at in glfw.get_cursor_pos(self._handle))
            self._run_errand(partial(self._tell_value, request, (x, y)))
        elif wish == "save scene":
            self._run_errand(partial(self._save, ".json", self.controls.scene.save))

    def _run_errand(self, errand: Callable[[], None]) -> None:
        """On a thread of its own, so that the window keeps answering."""

        def run() -> None:
            try:
                errand()
            except VolkitError as error:
                _log.error("%s", error)
                self._say(str(error))
            self._desktop.wake()

        self._errands = [*filter(threading.Thread.is_alive, self._errands), threading.Thread(target=run)]
        self._errands[-1].start()

    def _tell_value(self, request: Request, pixel: Size) -> None:
        pick = self._engine.pick(request.scene, request.size, pixel, request.screen_position)
        self._say(self.controls.describe(pick), 4 * _MESSAGE_SECONDS)

    def _toggle_full_screen(self) -> None:
        if self._windowed:
            glfw.set_window_monitor(self._handle, None, *self._windowed, glfw.DONT_CARE)
            self._windowed = None
            return
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", glfw.GLFWError)
            x, y, width, height = self._windowed = (*glfw.get_window_pos(self._handle), *self._canvas.size)
        monitor = _monitor_at(x + width // 2, y + height // 2)
        mode = glfw.get_video_mode(monitor)
        glfw.set_window_monitor(self._handle, monitor, 0, 0, *mode.size, mode.refresh_rate or glfw.DONT_CARE)

    def _save_screenshot(self, request: Request) -> None:
        """The refined picture, without captions."""
        self._save(".png", lambda path: write_png(path, self._engine.frame(request.scene, request.size)))

    def _save(self, suffix: str, write: Callable[[Path], None]) -> None:
        """Under the first free name in the working folder."""
        with _naming[suffix]:
            path = next(path for n in count(1) if not (path := Path(f"volkit-{n:03}{suffix}")).exists())
            write(path)
        self._say(f"saved {path}")


_naming = {suffix: threading.Lock() for suffix in (".png", ".json")}


def _monitor_at(x: int, y: int) -> Any:
    for monitor in glfw.get_monitors():
        (left, top), (width, height) = glfw.get_monitor_pos(monitor), glfw.get_video_mode(monitor).size
        if left <= x < left + width and top <= y < top + height:
            return monitor
    return glfw.get_primary_monitor()
