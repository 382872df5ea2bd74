"""`Plot`: where the parts of a look lie in the editor's pane, and their marks."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.rendering.overlays.lettering import number_text, round_below
from volkit.rendering.scene import colours
from volkit.rendering.scene.stereo import Size
from volkit.rendering.transfer_functions.automatic import Histogram, TransferFunction
from volkit.viewers.drawing import marks

TOP, _SIDE = 22, 10
_STRIP, _SCALE = 18, 20  # the heights of the colours and of the numbers, under the plot
_ALPHA_POWER = 3  # useful alphas are small, so the height is their cube root
_SAMPLED_STOPS = 5
_PAPER, _BARS = (22, 23, 27, 255), (74, 80, 94, 255)


def stops_of(look: TransferFunction) -> list[tuple[float, str]]:
    """A named map is sampled, once it is edited."""
    if not isinstance(look.cmap, str):
        return list(look.cmap)
    sampled = colours.to_srgb(colours.colour_table(look.cmap, _SAMPLED_STOPS))
    return [(at / (_SAMPLED_STOPS - 1), colours.hex_text(each)) for at, each in enumerate(sampled)]


class Plot:
    """`axis` has the values at its ends; by default those that take in the histogram and the look."""

    def __init__(
        self, look: TransferFunction, histogram: Histogram, size: Size, axis: tuple[float, float] | None
    ) -> None:
        self.look, self._histogram, self.size = look, histogram, size
        values = [*histogram[:2], *look.clim, look.iso, *(value for value, _ in look.opacity)]
        self.axis = axis or (min(values), max(values))
        self.floor = max(size[1] - _SCALE - _STRIP - 4, TOP + 1)
        self._width = max(size[0] - 2 * _SIDE, 1)

    def x(self, values: Any) -> NDArray[np.float64]:
        first, last = self.axis
        return np.asarray(_SIDE + (np.asarray(values, float) - first) / (last - first) * self._width)

    def value(self, x: float) -> float:
        first, last = self.axis
        return first + float(x - _SIDE) / self._width * (last - first)

    def y(self, alphas: Any) -> NDArray[np.float64]:
        heights = np.clip(alphas, 0, 1) ** (1 / _ALPHA_POWER)
        return np.asarray(self.floor - heights * (self.floor - TOP))

    def alpha(self, y: float) -> float:
        return min(max((self.floor - y) / (self.floor - TOP), 0), 1) ** _ALPHA_POWER

    def point_places(self) -> NDArray[np.float64]:
        values, alphas = np.transpose(self.look.opacity)
        return np.column_stack([self.x(values), self.y(alphas)])

    def stop_places(self) -> NDArray[np.float64]:
        low, high = self.look.clim
        return self.x([low + share * (high - low) for share, _ in stops_of(self.look)])

    def paints(self, values: Any) -> NDArray[np.int64]:
        look = self.look
        shares = np.clip((np.asarray(values) - look.clim[0]) / (look.clim[1] - look.clim[0]), 0, 1)
        table = colours.colour_table(look.cmap, 256)[(255 * shares).round().astype(int), :3]
        return (
            np.column_stack([255 * colours.to_srgb(table), np.full(len(table), 255)]).round().astype(np.int64)
        )

    def drawn(self, mode: str, stop: int | None, point: int | None) -> list[marks.Sheet]:
        """With that colour `stop` chosen, and that `point` being dragged."""
        look = self.look
        found = [marks.rectangle(0, 0, *self.size, _PAPER), self._bars(), *self._strip(stop), *self._scale()]
        for x, inwards in zip(self.x(look.clim), (9, -9), strict=True):
            found.append(marks.line([(x, 4), (x, self.floor)], marks.AMBER))
            found.append(marks.area([(x, 3), (x + inwards, 3), (x + inwards, 11), (x, 17)], marks.AMBER))
        if mode == "dvr":
            found.append(marks.line(self._curve(), marks.WHITE, 1.5))
            paints = self.paints([value for value, _ in look.opacity]).tolist()
            found += [
                marks.dot(place, 4.5, paint, marks.WHITE)
                for place, paint in zip(self.point_places(), paints, strict=True)
            ]
        elif mode == "iso":
            x = float(self.x(look.iso))
            found.append(marks.line([(x, TOP), (x, self.floor)], marks.WHITE, 2))
            found.append(marks.dot((x, (TOP + self.floor) / 2), 6, marks.WHITE))
        if point is not None:
            value, alpha = look.opacity[point]
            words = f"{number_text(value, *look.clim)}: opacity {alpha:.2g}"
            found.append(marks.text((self.size[0] / 2, 11), words, marks.WHITE, 11, 0.5, _PAPER))
        return [marks.sheet(found, (0, 0), self.size)]

    def _bars(self) -> marks.Mark:
        low, high, shares = self._histogram
        # The greatest of each column, since whole numbers leave bins empty.
        columns = min(len(shares), max(int(np.ptp(self.x((low, high))) / 2.5), 1))
        tallest = np.maximum.reduceat(shares, np.arange(columns) * len(shares) // columns)
        heights = np.log1p(tallest / shares[shares > 0].min(initial=1))
        ys = self.floor - (self.floor - TOP) * heights / max(heights.max(), 1e-9)
        xs = self.x(np.linspace(low, high, columns + 1))
        return marks.area(np.column_stack([xs.repeat(2), [self.floor, *ys.repeat(2), self.floor]]), _BARS)

    def _curve(self) -> NDArray[np.float64]:
        points, (first, last) = self.look.opacity, self.axis
        ends = [(first, points[0][1]), *points, (last, points[-1][1])]
        eased = (1 - np.cos(np.linspace(0, np.pi, 16)))[:, None] / 2
        values, alphas = np.vstack([(1 - eased) * one + eased * other for one, other in pairwise(ends)]).T
        return np.column_stack([self.x(values), self.y(alphas)])

    def _strip(self, chosen: int | None) -> list[marks.Mark]:
        top, xs = self.floor + 7, np.append(np.arange(_SIDE, self.size[0] - _SIDE, 3), self.size[0] - _SIDE)
        paints = self.paints([self.value(x + 1.5) for x in xs[:-1]]).tolist()
        found = [
            marks.rectangle(left, top, min(right + 1, xs[-1]), top + _STRIP - 4, paint)
            for (left, right), paint in zip(pairwise(xs), paints, strict=True)
        ]
        for number, (x, (_, colour)) in enumerate(zip(self.stop_places(), stops_of(self.look), strict=True)):
            paint, at = (*bytes.fromhex(colour[1:]), 255), (x, top + _STRIP / 2 - 2)
            radius = 7 if number == chosen else 4.5
            found += [marks.dot(at, radius + 1, marks.BLACK), marks.dot(at, radius, paint, marks.WHITE)]
        return found

    def _scale(self) -> list[marks.Mark]:
        first, last = self.axis
        longest = max(len(number_text(each, first, last)) for each in (first, last))
        step = round_below((last - first) * min(17 * (longest + 3) / self.size[0], 0.9))
        values = [step * n for n in range(math.ceil(first / step), math.floor(last / step) + 1)]
        y, found = self.size[1] - _SCALE, []
        for value, x in zip(values, self.x(values), strict=True):
            anchor = 0.1 if x < 25 else 0.9 if x > self.size[0] - 25 else 0.5
            found.append(marks.line([(x, y), (x, y + 3)], marks.GREY))
            found.append(marks.text((x, y + 11), number_text(value, first, last), marks.GREY, 11, anchor))
        return found
