"""`Editor`: one channel's opacity, colours and range, dragged on its histogram."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.rendering import colours
from volkit.rendering.look import Look
from volkit.rendering.overlays.lettering import number_text, round_below
from volkit.rendering.stereo import Size
from volkit.viewers import marks
from volkit.viewers.controls import Controls

_SIDE, _TOP = 10, 22
_STRIP, _SCALE = 18, 20  # the heights of the colours and of the numbers, under the plot
_ALPHA_POWER = 3  # useful alphas are small, so the height is their cube root
_SAMPLED_STOPS = 5
_MOST_POINTS = 64
_PAPER, _BARS = (22, 23, 27, 255), (74, 80, 94, 255)


class Editor:
    def __init__(self, controls: Controls) -> None:
        self.size: Size = 300, 190
        self.channel = 0
        self.stop: int | None = None  # the chosen colour
        self._controls = controls
        self._drag: tuple[str, int] | None = None
        self._start: tuple[float, tuple[float, float]] = 0.0, (0.0, 1.0)  # the value and range at the press
        self._held_axis: tuple[float, float] | None = None
        self._last: tuple[str, int] | None = None
        self._is_new = False  # so the second click of a double one does not remove it
        self._drawn: tuple[object, list[marks.Sheet]] = None, []

    @property
    def look(self) -> Look:
        return self._controls.engine.known_look(self._controls.scene, self.channel)

    def stops(self) -> list[tuple[float, str]]:
        """A named map is sampled, once it is edited."""
        if not isinstance(cmap := self.look.cmap, str):
            return list(cmap)
        sampled = colours.to_srgb(colours.colour_table(cmap, _SAMPLED_STOPS))
        return [(at / (_SAMPLED_STOPS - 1), colours.hex_text(each)) for at, each in enumerate(sampled)]

    def paint_stop(self, colour: str) -> None:
        stops = self.stops()
        self._change(
            cmap=[(at, colour if number == self.stop else old) for number, (at, old) in enumerate(stops)]
        )

    def press(self, at: marks.Place, is_secondary: bool) -> None:
        self._held_axis = self._axis()
        self._start, found = (self._value(at[0]), self.look.clim), self._grip_at(at)
        if is_secondary:
            self._drag = None if found else ("window", 0)
            self._remove(found)
            return
        self._is_new = found is None or (self._is_new and found == self._last)
        self._drag = self._last = found or self._add(at)
        if self._drag and self._drag[0] == "stop":
            self.stop = self._drag[1]

    def double(self, at: marks.Place) -> None:
        if not self._is_new:
            self._drag = None
            self._remove(self._grip_at(at))

    def release(self) -> None:
        self._drag = self._held_axis = None

    def move(self, at: marks.Place) -> None:
        if self._drag is None:
            return
        (kind, number), look, value = self._drag, self.look, self._value(at[0])
        (low, high), self._is_new = look.clim, False
        least = (self._value(2) - self._value(0)) / 2
        if kind == "point":
            points = list(look.opacity)
            points[number] = _between_neighbours(points, number, value), self._alpha(at[1])
            self._change(opacity=points)
        elif kind == "stop":
            stops = self.stops()
            share = _between_neighbours(stops, number, min(max((value - low) / (high - low), 0), 1))
            stops[number] = share, stops[number][1]
            self._change(cmap=stops)
        elif kind == "iso":
            self._change(iso=value)
        elif kind == "window":
            start, (low, high) = self._start
            self._controls.set_range(self.channel, low + value - start, high + value - start)
        elif number:
            self._controls.set_range(self.channel, low, max(value, low + least))
        else:
            self._controls.set_range(self.channel, min(value, high - least), high)

    def _grip_at(self, at: marks.Place) -> tuple[str, int] | None:
        look, mode = self.look, self._controls.scene.mode
        if at[1] > self._floor + 5:
            found = marks.nearest([(x, at[1]) for x in self._stop_places()], at)
            return None if found is None else ("stop", found)
        if (
            mode == "dvr"
            and at[1] > _TOP - 7
            and (found := marks.nearest(self._point_places(), at)) is not None
        ):
            return "point", found
        if mode == "iso" and at[1] > _TOP:
            return "iso", 0
        # With no curve to add to, any press takes the nearer end of the range.
        distances = np.abs(self._x(look.clim) - at[0])
        takes = mode != "dvr" or at[1] < _TOP or distances.min() < 5
        return ("range", int(distances.argmin())) if takes else None

    def _add(self, at: marks.Place) -> tuple[str, int] | None:
        look, value = self.look, self._value(at[0])
        if at[1] > self._floor + 5:
            share = min(max((value - look.clim[0]) / (look.clim[1] - look.clim[0]), 0), 1)
            kind, name, given = "stop", "cmap", self.stops()
            new: tuple[float, Any] = share, colours.hex_text(self._colours([value])[0, :3] / 255)
        else:
            kind, name, given, new = "point", "opacity", list(look.opacity), (value, self._alpha(at[1]))  # type: ignore[arg-type]
        if len(given) >= _MOST_POINTS:
            return None
        number = sum(each[0] <= new[0] for each in given)
        self._change(**{name: [*given[:number], new, *given[number:]]})
        return kind, number

    def _remove(self, grip: tuple[str, int] | None) -> None:
        kind, number = grip or ("", 0)
        given = self.stops() if kind == "stop" else self.look.opacity if kind == "point" else ()
        if len(given) > 2:
            self.stop = None
            self._change(**{"cmap" if kind == "stop" else "opacity": [*given[:number], *given[number + 1 :]]})

    def _change(self, **changes: Any) -> None:
        self._controls.set_layer(self.channel, replace(self._controls.layer(self.channel), **changes))

    def sheets(self) -> list[marks.Sheet]:
        """They are asked for at every frame, and drawing them takes longer than a GPU's frame."""
        scene = self._controls.scene
        low, high, shares = self._controls.engine.known_histogram(scene, self.channel)
        histogram = low, high, shares.tobytes()
        state = self.look, scene.mode, histogram, self.size, self.stop, self._drag, self._held_axis
        if state != self._drawn[0]:
            self._drawn = state, self._draw()
        return self._drawn[1]

    def _draw(self) -> list[marks.Sheet]:
        held, self._held_axis = self._held_axis, self._axis()
        look, mode = self.look, self._controls.scene.mode
        found = [marks.rectangle(0, 0, *self.size, _PAPER), self._histogram(), *self._strip(), *self._scale()]
        for x, inwards in zip(self._x(look.clim), (9, -9), strict=True):
            found.append(marks.line([(x, 4), (x, self._floor)], marks.AMBER))
            found.append(marks.area([(x, 3), (x + inwards, 3), (x + inwards, 11), (x, 17)], marks.AMBER))
        if mode == "dvr":
            found.append(marks.line(self._curve(), marks.WHITE, 1.5))
            paints = self._colours([value for value, _ in look.opacity]).tolist()
            found += [
                marks.dot(place, 4.5, paint, marks.WHITE)
                for place, paint in zip(self._point_places(), paints, strict=True)
            ]
        elif mode == "iso":
            x = float(self._x(look.iso))
            found.append(marks.line([(x, _TOP), (x, self._floor)], marks.WHITE, 2))
            found.append(marks.dot((x, (_TOP + self._floor) / 2), 6, marks.WHITE))
        if self._drag and self._drag[0] == "point":
            value, alpha = look.opacity[self._drag[1]]
            words = f"{number_text(value, *look.clim)}: opacity {alpha:.2g}"
            found.append(marks.text((self.size[0] / 2, 11), words, marks.WHITE, 11, 0.5, _PAPER))
        self._held_axis = held
        return [marks.sheet(found, (0, 0), self.size)]

    def _histogram(self) -> marks.Mark:
        low, high, shares = self._controls.engine.known_histogram(self._controls.scene, self.channel)
        # The greatest of each column, since whole numbers leave bins empty.
        columns = min(len(shares), max(int(np.ptp(self._x((low, high))) / 2.5), 1))
        tallest = np.maximum.reduceat(shares, np.arange(columns) * len(shares) // columns)
        heights = np.log1p(tallest / shares[shares > 0].min(initial=1))
        ys = self._floor - (self._floor - _TOP) * heights / max(heights.max(), 1e-9)
        xs = self._x(np.linspace(low, high, columns + 1))
        return marks.area(np.column_stack([xs.repeat(2), [self._floor, *ys.repeat(2), self._floor]]), _BARS)

    def _curve(self) -> NDArray[np.float64]:
        points, (first, last) = self.look.opacity, self._axis()
        ends = [(first, points[0][1]), *points, (last, points[-1][1])]
        eased = (1 - np.cos(np.linspace(0, np.pi, 16)))[:, None] / 2
        values, alphas = np.vstack([(1 - eased) * one + eased * other for one, other in pairwise(ends)]).T
        return np.column_stack([self._x(values), self._y(alphas)])

    def _strip(self) -> list[marks.Mark]:
        top, xs = self._floor + 7, np.append(np.arange(_SIDE, self.size[0] - _SIDE, 3), self.size[0] - _SIDE)
        paints = self._colours([self._value(x + 1.5) for x in xs[:-1]]).tolist()
        found = [
            marks.rectangle(left, top, min(right + 1, xs[-1]), top + _STRIP - 4, paint)
            for (left, right), paint in zip(pairwise(xs), paints, strict=True)
        ]
        for number, (x, (_, colour)) in enumerate(zip(self._stop_places(), self.stops(), strict=True)):
            paint, at = (*bytes.fromhex(colour[1:]), 255), (x, top + _STRIP / 2 - 2)
            radius = 7 if number == self.stop else 4.5
            found += [marks.dot(at, radius + 1, marks.BLACK), marks.dot(at, radius, paint, marks.WHITE)]
        return found

    def _scale(self) -> list[marks.Mark]:
        first, last = self._axis()
        longest = max(len(number_text(each, first, last)) for each in (first, last))
        step = round_below((last - first) * min(17 * (longest + 3) / self.size[0], 0.9))
        values = [step * n for n in range(math.ceil(first / step), math.floor(last / step) + 1)]
        y, found = self.size[1] - _SCALE, []
        for value, x in zip(values, self._x(values), strict=True):
            anchor = 0.1 if x < 25 else 0.9 if x > self.size[0] - 25 else 0.5
            found.append(marks.line([(x, y), (x, y + 3)], marks.GREY))
            found.append(marks.text((x, y + 11), number_text(value, first, last), marks.GREY, 11, anchor))
        return found

    @property
    def _floor(self) -> float:
        return max(self.size[1] - _SCALE - _STRIP - 4, _TOP + 1)

    def _axis(self) -> tuple[float, float]:
        """The values at the plot's ends. They hold still during a drag."""
        if self._held_axis:
            return self._held_axis
        look, histogram = self.look, self._controls.engine.known_histogram(self._controls.scene, self.channel)
        values = [*histogram[:2], *look.clim, look.iso, *(value for value, _ in look.opacity)]
        return min(values), max(values)

    def _x(self, values: Any) -> NDArray[np.float64]:
        first, last = self._axis()
        return np.asarray(_SIDE + (np.asarray(values, float) - first) / (last - first) * self._width)

    @property
    def _width(self) -> float:
        return max(self.size[0] - 2 * _SIDE, 1)

    def _value(self, x: float) -> float:
        first, last = self._axis()
        return first + float(x - _SIDE) / self._width * (last - first)

    def _y(self, alphas: Any) -> NDArray[np.float64]:
        heights = np.clip(alphas, 0, 1) ** (1 / _ALPHA_POWER)
        return np.asarray(self._floor - heights * (self._floor - _TOP))

    def _alpha(self, y: float) -> float:
        return min(max((self._floor - y) / (self._floor - _TOP), 0), 1) ** _ALPHA_POWER

    def _point_places(self) -> NDArray[np.float64]:
        values, alphas = np.transpose(self.look.opacity)
        return np.column_stack([self._x(values), self._y(alphas)])

    def _stop_places(self) -> NDArray[np.float64]:
        low, high = self.look.clim
        return self._x([low + share * (high - low) for share, _ in self.stops()])

    def _colours(self, values: Any) -> NDArray[np.int64]:
        look = self.look
        shares = np.clip((np.asarray(values) - look.clim[0]) / (look.clim[1] - look.clim[0]), 0, 1)
        table = colours.colour_table(look.cmap, 256)[(255 * shares).round().astype(int), :3]
        return (
            np.column_stack([255 * colours.to_srgb(table), np.full(len(table), 255)]).round().astype(np.int64)
        )


def _between_neighbours(points: list[Any], number: int, place: float) -> float:
    before = points[number - 1][0] if number else -math.inf
    after = points[number + 1][0] if number + 1 < len(points) else math.inf
    return float(min(max(place, before), after))
