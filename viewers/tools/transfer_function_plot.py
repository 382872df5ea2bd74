"""`TransferFunctionPlot`: lays out and draws a transfer function over its channel's histogram."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from volkit.rendering.overlays.lettering import number_text, round_below
from volkit.rendering.scene import colours
from volkit.rendering.scene.stereo import Size
from volkit.rendering.transfer_functions.automatic import Histogram, TransferFunction
from volkit.viewers.drawing import marks

TOP, _SIDE = 22, 10  # the margins above and beside the plot
_STRIP, _SCALE = 18, 20  # the heights of the colours and of the numbers, under the plot
_ALPHA_POWER = 3  # useful alphas are small, so the height is their cube root
_SAMPLED_STOPS = 5
_BACKGROUND, _BARS = (22, 23, 27, 255), (74, 80, 94, 255)


def stops_of(function: TransferFunction) -> list[tuple[float, str]]:
    """Returns the colour stops as (share of the range, colour). A named colour map is sampled for them."""
    if not isinstance(function.cmap, str):
        return list(function.cmap)
    sampled = colours.to_srgb(colours.colour_table(function.cmap, _SAMPLED_STOPS))
    return [(at / (_SAMPLED_STOPS - 1), colours.hex_text(each)) for at, each in enumerate(sampled)]


class TransferFunctionPlot:
    """Converts between data values and alphas, and positions in the editor's pane.

    `axis` gives the values at the plot's ends. By default it spans the histogram and the transfer function.
    """

    def __init__(
        self, function: TransferFunction, histogram: Histogram, size: Size, axis: tuple[float, float] | None
    ) -> None:
        self.transfer_function, self._histogram, self.size = function, histogram, size
        values = [*histogram[:2], *function.clim, function.iso, *(value for value, _ in function.opacity)]
        self.axis = axis or (min(values), max(values))
        self.baseline = max(size[1] - _SCALE - _STRIP - 4, TOP + 1)
        self._width = max(size[0] - 2 * _SIDE, 1)

    def x(self, values: ArrayLike) -> NDArray[np.float64]:
        first, last = self.axis
        return np.asarray(_SIDE + (np.asarray(values, float) - first) / (last - first) * self._width)

    def value(self, x: float) -> float:
        first, last = self.axis
        return first + float(x - _SIDE) / self._width * (last - first)

    def y(self, alphas: ArrayLike) -> NDArray[np.float64]:
        heights = np.clip(alphas, 0, 1) ** (1 / _ALPHA_POWER)
        return np.asarray(self.baseline - heights * (self.baseline - TOP))

    def alpha(self, y: float) -> float:
        return min(max((self.baseline - y) / (self.baseline - TOP), 0), 1) ** _ALPHA_POWER

    def point_places(self) -> NDArray[np.float64]:
        """Returns the position of each opacity point."""
        values, alphas = np.transpose(self.transfer_function.opacity)
        return np.column_stack([self.x(values), self.y(alphas)])

    def stop_places(self) -> NDArray[np.float64]:
        """Returns the x of each colour stop."""
        low, high = self.transfer_function.clim
        return self.x([low + share * (high - low) for share, _ in stops_of(self.transfer_function)])

    def colours_at(self, values: ArrayLike) -> NDArray[np.int64]:
        """Returns the opaque sRGB colour, from 0 to 255, of each data value."""
        function = self.transfer_function
        shares = np.clip(
            (np.asarray(values) - function.clim[0]) / (function.clim[1] - function.clim[0]), 0, 1
        )
        table = colours.colour_table(function.cmap, 256)[(255 * shares).round().astype(int), :3]
        return (
            np.column_stack([255 * colours.to_srgb(table), np.full(len(table), 255)]).round().astype(np.int64)
        )

    def mark_groups(self, mode: str, stop: int | None, point: int | None) -> list[marks.MarkGroup]:
        """Returns the whole plot, with that colour `stop` selected and that opacity `point` being dragged."""
        function = self.transfer_function
        found = [
            marks.rectangle(0, 0, *self.size, _BACKGROUND),
            self._bars(),
            *self._strip(stop),
            *self._scale(),
        ]
        for x, inwards in zip(self.x(function.clim), (9, -9), strict=True):
            found.append(marks.line([(x, 4), (x, self.baseline)], marks.AMBER))
            found.append(marks.area([(x, 3), (x + inwards, 3), (x + inwards, 11), (x, 17)], marks.AMBER))
        if mode == "dvr":
            found.append(marks.line(self._curve(), marks.WHITE, 1.5))
            fills = self.colours_at([value for value, _ in function.opacity]).tolist()
            found += [
                marks.dot(place, 4.5, fill, marks.WHITE)
                for place, fill in zip(self.point_places(), fills, strict=True)
            ]
        elif mode == "iso":
            x = float(self.x(function.iso))
            found.append(marks.line([(x, TOP), (x, self.baseline)], marks.WHITE, 2))
            found.append(marks.dot((x, (TOP + self.baseline) / 2), 6, marks.WHITE))
        if point is not None:
            value, alpha = function.opacity[point]
            words = f"{number_text(value, *function.clim)}: opacity {alpha:.2g}"
            found.append(marks.text((self.size[0] / 2, 11), words, marks.WHITE, 11, 0.5, _BACKGROUND))
        return [marks.group(found, (0, 0), self.size)]

    def _bars(self) -> marks.Mark:
        """Returns the histogram, with logarithmic heights."""
        low, high, shares = self._histogram
        # Each column shows its tallest bin, since integer data leaves some bins empty.
        columns = min(len(shares), max(int(np.ptp(self.x((low, high))) / 2.5), 1))
        tallest = np.maximum.reduceat(shares, np.arange(columns) * len(shares) // columns)
        heights = np.log1p(tallest / shares[shares > 0].min(initial=1))
        ys = self.baseline - (self.baseline - TOP) * heights / max(heights.max(), 1e-9)
        xs = self.x(np.linspace(low, high, columns + 1))
        return marks.area(
            np.column_stack([xs.repeat(2), [self.baseline, *ys.repeat(2), self.baseline]]), _BARS
        )

    def _curve(self) -> NDArray[np.float64]:
        """Returns the points of the opacity curve."""
        points, (first, last) = self.transfer_function.opacity, self.axis
        ends = [(first, points[0][1]), *points, (last, points[-1][1])]
        eased = (1 - np.cos(np.linspace(0, np.pi, 16)))[:, None] / 2
        values, alphas = np.vstack([(1 - eased) * one + eased * other for one, other in pairwise(ends)]).T
        return np.column_stack([self.x(values), self.y(alphas)])

    def _strip(self, chosen: int | None) -> list[marks.Mark]:
        """Returns the colour strip and its stops."""
        top, xs = (
            self.baseline + 7,
            np.append(np.arange(_SIDE, self.size[0] - _SIDE, 3), self.size[0] - _SIDE),
        )
        fills = self.colours_at([self.value(x + 1.5) for x in xs[:-1]]).tolist()
        found = [
            marks.rectangle(left, top, min(right + 1, xs[-1]), top + _STRIP - 4, fill)
            for (left, right), fill in zip(pairwise(xs), fills, strict=True)
        ]
        for number, (x, (_, colour)) in enumerate(
            zip(self.stop_places(), stops_of(self.transfer_function), strict=True)
        ):
            fill, at = (*bytes.fromhex(colour[1:]), 255), (x, top + _STRIP / 2 - 2)
            radius = 7 if number == chosen else 4.5
            found += [marks.dot(at, radius + 1, marks.BLACK), marks.dot(at, radius, fill, marks.WHITE)]
        return found

    def _scale(self) -> list[marks.Mark]:
        """Returns the ticks and numbers of the value axis."""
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
