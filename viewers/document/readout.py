"""`Readout`: finds what is under it, in the background."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from volkit.rendering.overlays.lettering import unit_sign
from volkit.rendering.raycasting.picking import Pick
from volkit.viewers.document.document import Document
from volkit.viewers.drawing.captions import LONG_SECONDS
from volkit.viewers.events import Event
from volkit.viewers.tools.controls import Controls

if TYPE_CHECKING:
    from volkit.viewers.session import Session


class Readout:
    def __init__(self, session: "Session") -> None:
        self.readout = ""
        self._session = session
        self._last: Event | None = None

    def follow(self, event: Event, reads: bool) -> None:
        if event.kind == "release":
            return
        self._last = None if event.kind == "leave" or event.pane == "editor" else event
        if (event.pane, event.kind) == ("view", "double"):
            self._find("going", self._go)
        elif reads and self._last:
            self._find("reading", self._read)
        else:
            self.readout = ""

    def tell(self) -> None:
        say = self._session.captions.show_message
        self._find("telling", lambda document, pick: say(describe(document.controls, pick), LONG_SECONDS))

    def _read(self, document: Document, pick: Pick | None) -> None:
        self.readout = describe(document.controls, pick) if pick and self._last else ""
        self._session.notify()

    def _go(self, document: Document, pick: Pick | None) -> None:
        if pick:
            document.slices.move_to(pick.position)
            if not document.slices.are_shown:
                document.controls.change_camera(target=pick.position)
            self._session.refresh()

    def _find(self, lane: str, then: Callable[[Document, Pick | None], None]) -> None:
        session, event = self._session, self._last
        document, shown = session.document, session.shown
        if not (event and document and shown and shown.request.engine is document.engine):
            return
        engine, scene, size, position = shown.request[:4]
        if event.pane == "slices":
            find: Callable[[], Pick | None] = partial(engine.probe, document.slices.point_at(event.at))
        else:
            view = session.panes["view"]
            x, y = np.clip(np.multiply(event.at, view.pixels) // view.size, 0, np.subtract(size, 1)).tolist()
            find = partial(engine.pick, scene, size, (int(x), int(y)), position)

        def look() -> None:
            # Merely pointing must not cost the frames their stage.
            if lane != "reading" or event.pane == "slices" or engine.is_staged(scene):
                pick = find()
                with session.lock:
                    then(document, pick)

        session.tasks.submit_latest(lane, look)


def describe(controls: Controls, pick: Pick | None) -> str:
    if pick is None:
        return "nothing there"
    found = [*map(_every_digit, pick.values), *[f"label {pick.label}"] * (pick.label is not None)]
    place = ", ".join(f"{axis} {at:.5g}" for axis, at in zip("zyx", pick.position, strict=True))
    return f"{', '.join(found)} at {place} {unit_sign(controls.engine.placement.unit_name or '')}".strip()


def _every_digit(value: float) -> str:
    """The shortest text that tells it from every other number of its type."""
    if isinstance(value, int) or (value.is_integer() and abs(value) <= 2**53):
        return str(int(value))
    with np.errstate(over="ignore"):
        return str(single if float(single := np.float32(value)) == value else value)
