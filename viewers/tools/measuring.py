"""`MeasuringTool`: places a scene's measurements, moves their points, and marks them in the pictures."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Triple
from volkit.rendering.overlays.lettering import value_text
from volkit.rendering.raycasting.picking import Pick
from volkit.rendering.scene.measurement import Measurement
from volkit.rendering.scene.scene import Scene
from volkit.viewers.drawing import marks
from volkit.viewers.drawing.eyes import Eyes
from volkit.viewers.events import Event
from volkit.viewers.tools import handles
from volkit.viewers.tools.controls import Controls
from volkit.viewers.tools.slices import SliceViews

PointNumber = tuple[int, int]  # a measurement's place in the scene, and that of one of its points

_PROMPTS = {
    "ruler": ("the ruler's start", "the ruler's end"),
    "angle": ("the end of one arm", "the angle's vertex", "the end of the other arm"),
    "label": ("a label",),
}
_FAINT = *marks.AMBER[:3], 90


class MeasuringTool:
    """While it is shown, points can be dragged. While it has a `kind`, clicks place a new measurement."""

    def __init__(self, controls: Controls, slices: SliceViews) -> None:
        self.is_shown = False
        self.kind: str | None = None
        self._controls, self._slices, self._placement = controls, slices, controls.engine.placement
        self._points: list[Triple] = []  # those of the new measurement so far
        self._selected = 0

    @property
    def prompt(self) -> str:
        """What the next click is for, or an empty text."""
        return f"Click on {_PROMPTS[self.kind][len(self._points)]}. Esc cancels." if self.kind else ""

    @property
    def selected(self) -> int:
        """The place of the measurement whose details are shown, or -1 if there is none."""
        return min(self._selected, len(self._controls.scene.measurements) - 1)

    def select(self, number: int) -> None:
        self._selected = number

    def start(self, kind: str | None) -> None:
        """Begins a "ruler", an "angle" or a "label", or gives it up for None."""
        self.kind, self._points = kind, []

    def place(self, pick: Pick | None) -> str:
        """Takes what a click has hit. Returns a message if it is of no use."""
        if self.kind is None:
            return ""
        if pick is None or (self.kind == "label" and not pick.label):
            return "There is no label there." if self.kind == "label" else "There is nothing there."
        if pick.position in self._points:
            return ""  # a double click
        points, kind = [*self._points, pick.position], self.kind
        self._points = points
        if len(points) == len(_PROMPTS[kind]):
            self.start(None)
            self._add(Measurement(kind, label=pick.label) if kind == "label" else Measurement(kind, points))
        return ""

    def add_crop_box(self) -> None:
        self._add(Measurement("box", handles.crop_limits(self._placement, self._controls.scene).T))

    def remove(self) -> None:
        """Removes the selected measurement."""
        listed = self._controls.scene.measurements
        self._controls.change(measurements=listed[: self.selected] + listed[self.selected + 1 :])

    def grab(self, event: Event) -> tuple[PointNumber, marks.ScreenPoint] | None:
        """Returns the point that a press takes hold of, with its position, and selects its measurement."""
        scene = self._controls.scene
        numbers = [(m, p) for m, each in _lines(scene) for p in range(len(each.points))]
        if not (self.is_shown and numbers) or self.kind:
            return None
        points = self._in_world([scene.measurements[m].points[p] for m, p in numbers])
        if event.pane == "view":
            eyes = Eyes(scene, self._controls.size)
            eye = eyes.eye_at(event.at)
            places = eyes.to_pane(eye, eyes.project(self._placement, eye, points))
        else:
            slices, view = self._slices, self._slices.view_at(event.at)
            places = np.where(slices.holds(view, points)[:, None], slices.project(view, points), np.nan)
            places += np.subtract(event.at, slices.to_view(view, event.at))
        if (found := marks.nearest(places, event.at)) is None:
            return None
        self.select(numbers[found][0])
        x, y = places[found].tolist()
        return numbers[found], (x, y)

    def move_point(self, number: PointNumber, pick: Pick | None) -> str:
        """Moves a point to what the pointer is on. Over the background, it stays."""
        (m, p), listed = number, list(self._controls.scene.measurements)
        if pick and m < len(listed) and p < len(points := list(listed[m].points)):
            points[p] = pick.position
            listed[m] = Measurement(listed[m].kind, points)
            self._controls.change(measurements=listed)
        return ""

    def eye_marks(self, scene: Scene, eyes: Eyes, eye: int) -> list[marks.Mark]:
        """Returns the dots and the selected box in one eye. The frame itself holds the lines and values."""
        if not self.is_shown:
            return []
        found = []
        for number, each in enumerate(scene.measurements):
            if each.kind == "box" and number == self.selected:
                ends = eyes.project(self._placement, eye, handles.box_edges(self._in_world(each.points)))
                found += [marks.line(e, marks.AMBER) for e in ends.reshape(-1, 2, 2) if np.isfinite(e).all()]
        for points, colour in self._dotted(scene):
            places = eyes.project(self._placement, eye, self._in_world(points))
            found += [marks.dot(place, 4, colour) for place in places if np.isfinite(place).all()]
        return found

    def view_marks(self, view: int) -> list[marks.Mark]:
        """Returns the marks in a slice view. A line with only some points in the slice is faint."""
        scene, slices, found = self._controls.scene, self._slices, []
        for _, each in _lines(scene):
            points = self._in_world(each.points)
            places, held = slices.project(view, points), slices.holds(view, points)
            if held.any():
                found += [marks.line(places, marks.BACKDROP, 3.5)] * bool(held.all())
                for ends, are_held in zip(pairwise(places), pairwise(held), strict=True):
                    found.append(marks.line(ends, marks.AMBER if all(are_held) else _FAINT, 1.5))
                x, y = places[1] if each.kind == "angle" else places.mean(0)
                words = value_text(each, self._placement)
                found.append(marks.text((x, y - 18), words, marks.AMBER, 12, 0.5, marks.BACKDROP))
        for dotted, colour in self._dotted(scene):
            points = self._in_world(dotted)
            places = slices.project(view, points)[slices.holds(view, points)]
            found += [marks.dot(place, 4, colour) for place in places]
        return found

    def _dotted(self, scene: Scene) -> list[tuple[tuple[Triple, ...], marks.Colour]]:
        """Returns groups of points with their colour, which is white for the selected and the new ones."""
        lines = [
            (each.points, marks.WHITE if m == self.selected else marks.AMBER) for m, each in _lines(scene)
        ]
        return [*lines, (tuple(self._points), marks.WHITE)]

    def _in_world(self, points: tuple[Triple, ...] | list[Triple]) -> NDArray[np.float64]:
        return np.reshape([self._placement.to_world(each) for each in points], (-1, 3))

    def _add(self, measurement: Measurement) -> None:
        if measurement not in (listed := self._controls.scene.measurements):
            self._controls.change(measurements=(*listed, measurement))
        self.select(self._controls.scene.measurements.index(measurement))


def _lines(scene: Scene) -> list[tuple[int, Measurement]]:
    """Returns the rulers and the angles, with their places in the scene."""
    return [(m, each) for m, each in enumerate(scene.measurements) if each.kind in ("ruler", "angle")]
