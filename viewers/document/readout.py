"""`Readout`: finds the value and position under the pointer, in the background."""

from collections.abc import Callable
from functools import partial

import numpy as np

from volkit.rendering.overlays.lettering import unit_sign
from volkit.rendering.raycasting.picking import Pick
from volkit.viewers.document.document import Document
from volkit.viewers.document.state import ViewerState
from volkit.viewers.drawing.captions import LONG_SECONDS, Captions
from volkit.viewers.events import Event
from volkit.viewers.task_queue import TaskQueue
from volkit.viewers.tools.controls import Controls


class Readout:
    """Picks what is under the pointer, for the status bar, for a caption, or to centre the view on it."""

    def __init__(
        self,
        state: ViewerState,
        tasks: TaskQueue,
        captions: Captions,
        refresh: Callable[[], None],
        notify: Callable[[], None],
    ) -> None:
        self.text = ""  # for the status bar
        self._state, self._tasks, self._captions = state, tasks, captions
        self._refresh, self._notify = refresh, notify
        self._last: Event | None = None  # the pointer's last event over a picture

    def follow(self, event: Event, reads: bool) -> None:
        """Tracks a pointer event. A double click centres the view; others update `text` if `reads` is set."""
        if event.kind == "release":
            return
        self._last = None if event.kind == "leave" or event.pane == "editor" else event
        if (event.pane, event.kind) == ("view", "double"):
            self._pick("centring", self._centre_on)
        elif reads and self._last:
            self._pick("readout", self._set_text)
        else:
            self.text = ""

    def show_as_caption(self) -> None:
        show = self._captions.show_message
        self._pick("caption", lambda document, pick: show(describe(document.controls, pick), LONG_SECONDS))

    def _set_text(self, document: Document, pick: Pick | None) -> None:
        self.text = describe(document.controls, pick) if pick and self._last else ""
        self._notify()

    def _centre_on(self, document: Document, pick: Pick | None) -> None:
        """Moves the slice views' point to the pick, and the camera's target too unless they are shown."""
        if pick:
            document.slices.move_to(pick.position)
            if not document.slices.are_shown:
                document.controls.change_camera(target=pick.position)
            self._refresh()

    def _pick(self, queue: str, then: Callable[[Document, Pick | None], None]) -> None:
        """Picks at the pointer's last position on that task queue, and passes the result to `then`."""
        event, document, shown = self._last, self._state.document, self._state.shown
        if not (event and document and shown and shown.request.engine is document.engine):
            return
        engine, scene, size, position = shown.request[:4]
        if event.pane == "slices":
            find: Callable[[], Pick | None] = partial(engine.values_at, document.slices.point_at(event.at))
        else:
            view = self._state.panes["view"]
            x, y = np.clip(np.multiply(event.at, view.pixels) // view.size, 0, np.subtract(size, 1)).tolist()
            find = partial(engine.pick, scene, size, (int(x), int(y)), position)

        def task() -> None:
            # Hovering must not make the engine drop the prepared scene that its frames use.
            if queue != "readout" or event.pane == "slices" or engine.is_prepared(scene):
                pick = find()
                with self._state.lock:
                    then(document, pick)

        self._tasks.submit_latest(queue, task)


def describe(controls: Controls, pick: Pick | None) -> str:
    """Returns a pick's values, label and physical position as one line of text."""
    if pick is None:
        return "nothing there"
    found = [*map(_every_digit, pick.values), *[f"label {pick.label}"] * (pick.label is not None)]
    place = ", ".join(f"{axis} {at:.5g}" for axis, at in zip("zyx", pick.position, strict=True))
    return f"{', '.join(found)} at {place} {unit_sign(controls.engine.placement.unit_name or '')}".strip()


def _every_digit(value: float) -> str:
    """Returns the shortest text that tells the value from every other number of its type."""
    if isinstance(value, int) or (value.is_integer() and abs(value) <= 2**53):
        return str(int(value))
    with np.errstate(over="ignore"):
        return str(single if float(single := np.float32(value)) == value else value)
