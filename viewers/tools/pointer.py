"""`Pointer`: passes the pointer's events to the tool that they are meant for."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from volkit.rendering.raycasting.picking import Pick
from volkit.viewers.drawing.marks import ScreenPoint
from volkit.viewers.events import Event
from volkit.viewers.tools.handles import Handles
from volkit.viewers.tools.measuring import MeasuringTool, PointNumber
from volkit.viewers.tools.navigation import Navigation
from volkit.viewers.tools.slices import SliceViews
from volkit.viewers.tools.transfer_function_editor import TransferFunctionEditor

_CLICK_RADIUS = 4  # a press that moves further is a drag


class PickRequest(NamedTuple):
    """Asks for what lies at an event's position. `then` takes it, and returns a message for the user."""

    event: Event
    then: Callable[[Pick | None], str]


class Pointer:
    """Knows which tool a drag belongs to."""

    def __init__(
        self,
        navigation: Navigation,
        handles: Handles,
        slices: SliceViews,
        editor: TransferFunctionEditor | None,
        measuring: MeasuringTool,
    ) -> None:
        self._navigation, self._handles, self._slices = navigation, handles, slices
        self._editor, self._measuring = editor, measuring
        self._click: Event | None = None  # a press for the measuring tool that has not yet turned into a drag
        self._grabbed: tuple[PointNumber, ScreenPoint] | None = None  # with its offset from the pointer

    def handle(self, event: Event) -> PickRequest | None:
        """Applies an event, or returns the pick that its tool needs first."""
        if event.kind == "release":
            click, self._click, self._grabbed = None if self._grabbed else self._click, None, None
            for tool in (self._navigation, self._handles, self._editor, self._slices):
                if tool:
                    tool.release()
            return click and PickRequest(click, self._measuring.place)
        if event.kind == "move" and self._click:
            if math.dist(event.at, self._click.at) <= _CLICK_RADIUS:
                return None
            if not self._grabbed:
                self._navigate(self._click)
            self._click = None
        if event.pane == "editor":
            self._edit(event)
        elif event.kind == "move" and self._grabbed:
            number, (across, down) = self._grabbed
            dot = event._replace(at=(event.at[0] + across, event.at[1] + down))
            return PickRequest(dot, partial(self._measuring.move_point, number))
        elif (event.pane, event.kind) == ("view", "double") and not self._measuring.kind:
            return PickRequest(event, self._centre_on)
        elif (event.kind, event.button) != ("press", "left") or not self._measures(event):
            self._navigate(event)
        return None

    def _measures(self, press: Event) -> bool:
        """Returns whether a press is kept for the measuring tool."""
        self._grabbed = None
        if grabbed := self._measuring.grab(press):
            number, (x, y) = grabbed
            self._grabbed = number, (x - press.at[0], y - press.at[1])
        self._click = press if grabbed or self._measuring.kind else None
        return self._click is not None

    def _navigate(self, event: Event) -> None:
        if event.pane == "slices":
            if event.kind == "press":
                self._slices.press(event.at, event.button)
            elif event.kind == "move":
                self._slices.move(event.at)
            elif event.kind in ("wheel", "pinch"):
                (self._slices.scroll if event.kind == "wheel" else self._slices.pinch)(
                    event.at, event.notches
                )
        elif event.kind == "press" and (event.button != "left" or not self._handles.press(event.at)):
            self._navigation.press(event.at, event.button != "left")
        elif event.kind == "move":
            self._handles.move(event.at)
            self._navigation.move(event.at)
        elif event.kind in ("wheel", "pinch"):
            self._navigation.zoom(event.notches, event.at)

    def _edit(self, event: Event) -> None:
        # While the user measures, the editor's pane shows a profile.
        if self._editor is None or self._measuring.is_shown:
            return
        if event.kind == "press":
            self._editor.press(event.at, event.button != "left")
        elif event.kind == "move":
            self._editor.move(event.at)
        elif event.kind == "double":
            self._editor.double_click(event.at)

    def _centre_on(self, pick: Pick | None) -> str:
        """Moves the slice views' point to the pick, and the camera's target too unless they are shown."""
        if pick:
            self._slices.move_to(pick.position)
            if not self._slices.are_shown:
                self._navigation.centre_on(pick.position)
        return ""
