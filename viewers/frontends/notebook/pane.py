"""`NotebookPane`: a jupyter_rfb widget that shows a picture with its marks, and passes on the input."""

import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from jupyter_rfb import RemoteFrameBuffer

from volkit.rendering.scene.stereo import Frame, Size
from volkit.viewers import events
from volkit.viewers.drawing import marks, painting
from volkit.viewers.transport import compression
from volkit.viewers.transport.updates import Parts

_KINDS = {
    "pointer_down": "press",
    "pointer_move": "move",
    "pointer_up": "release",
    "pointer_leave": "leave",
    "double_click": "double",
    "wheel": "wheel",
}
_BUTTONS = {2: "right", 3: "middle"}
BORDERS = 2  # the pixels that jupyter_rfb's border takes from the width and the height

_WHEEL_UNITS_PER_NOTCH = 100
# While a cell runs, the kernel may read no confirmations; frames then go at a pace that any network bears.
_UNCONFIRMED_SECONDS, _INTERACTIVE_SECONDS = 0.1, 2.0


class NotebookPane(RemoteFrameBuffer):  # type: ignore[misc]
    """One pane. Its marks are painted into the frame in Python, since the widget shows only pictures."""

    def __init__(
        self, name: str, size: Size, on_event: Callable[[events.Event], None], **traits: object
    ) -> None:
        super().__init__(css_height=f"{size[1] + BORDERS}px", **traits)
        self._name, self._on_event = name, on_event
        self._picture: marks.PanePicture | None = None
        self._groups: list[marks.MarkGroup] = []
        self._confirmed, self._last_input_at = threading.Condition(), 0.0
        self._pointer_at: marks.ScreenPoint | None = None
        self.observe(self._confirm, "_frame_feedback")
        # This size holds until the browser reports one, which it cannot do while the cell runs.
        on_event(geometry := events.Event("resize", name, size=size, pixels=size))
        self._geometry = geometry

    def get_frame(self) -> Frame:
        """Returns a lossless frame. jupyter_rfb calls this when a view appears or is resized."""
        self.quality = 100
        return self._painted()

    def show(self, parts: Parts) -> None:
        """Sends a new frame, if the update holds this pane's picture or marks."""
        if not parts.keys() & {self._name, f"{self._name} marks"}:
            return
        self._picture = picture = parts.get(self._name, self._picture)
        self._groups = parts.get(f"{self._name} marks", self._groups)
        self.quality = compression.QUALITY if picture and not compression.must_be_exact(picture) else 100
        self.send_frame(self._painted())

    def wait_for_browser(self) -> None:
        """Waits, for a limited time, until few enough frames are unconfirmed to send another.

        Jupyter's round trip is longer than a frame, so the next may leave before this one has arrived.
        """
        is_in_use = time.monotonic() - self._last_input_at < _INTERACTIVE_SECONDS
        with self._confirmed:
            self._confirmed.wait_for(
                self._has_room, _INTERACTIVE_SECONDS if is_in_use else _UNCONFIRMED_SECONDS
            )

    def _has_room(self) -> bool:
        # jupyter_rfb has no public count of frames in flight that another thread can wait for.
        return bool(self._rfb_frame_index - self._frame_feedback.get("index", 0) < self.max_buffered_frames)

    def _confirm(self, change: object) -> None:
        with self._confirmed:
            self._confirmed.notify()

    def _painted(self) -> Frame:
        return np.asarray(
            painting.paint_pane(self._picture, self._groups, self._geometry.size, self._geometry.pixels)
        )

    def handle_event(self, event: dict[str, Any]) -> None:
        """Translates one of jupyter_rfb's events for the session."""
        kind = event["event_type"]
        if kind == "resize" and min(event["width"], event["height"]) >= 2:
            size, pixels = (
                [round(event[name]) for name in names]
                for names in (("width", "height"), ("pwidth", "pheight"))
            )
            message = {
                "kind": "resize",
                "pane": self._name,
                "size": size,
                "pixels": pixels,
                "position": [0, 0],
            }
            self._geometry = events.parse(message)
            self._on_event(self._geometry)
        elif kind == "key_down" and "Alt" not in event["modifiers"]:
            key = event["key"] if len(event["key"]) == 1 else event["key"].lower().removeprefix("arrow")
            if {"Control", "Meta"} & {*event["modifiers"]}:
                key = events.control_key(key, "Shift" in event["modifiers"])
            self._last_input_at = time.monotonic()
            if key:
                self._on_event(events.Event("key", name=key))
        elif kind in _KINDS:
            button = (
                "middle" if "Shift" in event["modifiers"] else _BUTTONS.get(event.get("button", 1), "left")
            )
            is_pinch = kind == "wheel" and "Control" in event["modifiers"]
            at, notches = (event.get("x", 0), event.get("y", 0)), -event.get("dy", 0) / _WHEEL_UNITS_PER_NOTCH
            self._last_input_at = time.monotonic()
            if kind == "pointer_up" and at != self._pointer_at:
                # jupyter_rfb holds each move back for 20 ms, so a drag's last one may come after its release.
                self._on_event(events.Event("move", self._name, at))
            self._pointer_at = at
            self._on_event(
                events.Event("pinch" if is_pinch else _KINDS[kind], self._name, at, button, notches)
            )
