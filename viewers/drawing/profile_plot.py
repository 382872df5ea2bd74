"""Plots the values along a ruler, as marks."""

import math
from collections.abc import Sequence

import numpy as np

from volkit.rendering.measuring.profile import Profile
from volkit.rendering.overlays.lettering import number_text, round_below
from volkit.rendering.scene.stereo import Size
from volkit.viewers.drawing import marks

_TOP, _RIGHT, _BOTTOM = 22, 14, 22  # the margins about the plot
_BACKGROUND, _GRID = (22, 23, 27, 255), (56, 59, 68, 255)
_COLOURS = marks.AMBER, *marks.AXIS_COLOURS  # one for each channel


def mark_groups(
    profile: Profile | None, names: Sequence[str], unit: str, size: Size
) -> list[marks.MarkGroup]:
    """Returns the plot of a profile, with the channels' `names` and the distance's `unit`."""
    found = [marks.rectangle(0, 0, *size, _BACKGROUND)]
    if profile is None or not (profile.distances[-1] > 0 and np.isfinite(profile.values).any()):
        words = "There are no values along this ruler." if profile else "Measuring…"
        found.append(marks.text((size[0] / 2, size[1] / 2), words, marks.GREY, 12, 0.5))
    else:
        found += _plot(profile, names, unit, size)
    return [marks.group(found, (0, 0), size)]


def _plot(profile: Profile, names: Sequence[str], unit: str, size: Size) -> list[marks.Mark]:
    finite, length = profile.values[np.isfinite(profile.values)], float(profile.distances[-1])
    low, high = float(finite.min()), float(finite.max())
    if high - low <= 1e-12 * abs(high):
        low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    levels = {value: number_text(value, low, high) for value in _ticks(low, high, 3)}
    left, right, bottom = 12 + 6.5 * max(map(len, levels.values())), size[0] - _RIGHT, size[1] - _BOTTOM
    found = []
    for value, words in levels.items():
        y = float(np.interp(value, (low, high), (bottom, _TOP)))
        found += [
            marks.line([(left, y), (right, y)], _GRID),
            marks.text((left - 5, y), words, marks.GREY, 11, 1),
        ]
    for distance in (ticks := _ticks(0, length, 2.5)):
        x, is_last = left + distance / length * (right - left), distance == ticks[-1]
        words = f"{distance:g} {unit * is_last}".strip()
        anchor = 0.85 if x > size[0] - 40 else 0.5
        found += [
            marks.line([(x, _TOP), (x, bottom)], _GRID),
            marks.text((x, bottom + 12), words, marks.GREY, 11, anchor),
        ]
    xs = left + profile.distances / length * (right - left)
    for number, (values, name, colour) in enumerate(zip(profile.values, names, _COLOURS, strict=False)):
        points = np.column_stack([xs, np.interp(values, (low, high), (bottom, _TOP))])
        is_known = np.isfinite(values)
        runs = np.split(np.arange(len(xs)), np.flatnonzero(np.diff(is_known)) + 1)
        found += [marks.line(points[run], colour, 1.5) for run in runs if is_known[run[0]]]
        if len(names) > 1:
            found.append(marks.text((left + number * (right - left) / len(names), 10), name, colour, 11))
    return found


def _ticks(low: float, high: float, least: float) -> list[float]:
    step = round_below((high - low) / least)
    return [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
