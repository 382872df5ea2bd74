"""Marks: lines, areas, dots and text as plain data, which each frontend paints in its own way."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from volkit.rendering.scene.stereo import Frame, Size

# Marks and their groups travel to a frontend as JSON. The functions below give their keys.
Mark = dict[str, Any]
MarkGroup = dict[str, Any]
Colour = tuple[int, ...]  # red, green, blue and alpha, each from 0 to 255
ScreenPoint = tuple[float, float]

WHITE, GREY, BLACK = (240, 240, 240, 255), (165, 168, 175, 255), (0, 0, 0, 255)
AMBER = 255, 196, 80, 255
BACKDROP = 16, 16, 20, 205
AXIS_COLOURS = (110, 165, 255, 255), (110, 225, 120, 255), (255, 115, 105, 255)  # z, y and x
PICK_RADIUS = 12  # how near a press must be to pick a dot, in the pane's units


class PanePicture(NamedTuple):
    """The picture under a pane's marks. `frame` is opaque, and is stretched to the pane's `size`."""

    frame: Frame
    size: Size
    is_final: bool = True
    layout: str | None = None


def line(points: ArrayLike, colour: Colour, width: float = 1.0) -> Mark:
    return {"kind": "line", "points": _rounded(points), "colour": colour, "width": width}


def area(points: ArrayLike, colour: Colour) -> Mark:
    return {"kind": "area", "points": _rounded(points), "colour": colour}


def rectangle(left: float, top: float, right: float, bottom: float, colour: Colour) -> Mark:
    return area([(left, top), (right, top), (right, bottom), (left, bottom)], colour)


def dot(at: ArrayLike, radius: float, colour: Colour, rim: Colour = BLACK) -> Mark:
    return {"kind": "dot", "at": _rounded(at), "radius": radius, "colour": colour, "rim": rim}


def text(
    at: ScreenPoint,
    words: str,
    colour: Colour,
    size: int = 12,
    anchor: float = 0,
    backdrop: Colour | None = None,
) -> Mark:
    """Returns a line of text. `at` is halfway up it, and at its left for `anchor` 0 or its right for 1."""
    place = {"at": _rounded(at), "anchor": anchor}
    return {"kind": "text", "text": words, "colour": colour, "size": size, "backdrop": backdrop, **place}


def group(marks: Sequence[Mark], corner: Size, size: Size, scale: ScreenPoint = (1, 1)) -> MarkGroup:
    """Returns a group of marks that are scaled, moved to `corner`, and clipped to `size`."""
    return {"box": [*corner, *size], "scale": scale, "marks": marks}


def nearest(places: ArrayLike, at: ArrayLike) -> int | None:
    """Returns the index of the place that a press at `at` picks, or None if none is near enough."""
    distances = np.hypot(*np.subtract(np.reshape(places, (-1, 2)), at).T)
    return int(np.nanargmin(distances)) if (distances <= PICK_RADIUS).any() else None


def _rounded(numbers: ArrayLike) -> object:
    """Returns coordinates as nested lists of short, finite numbers, which JSON can hold."""
    return np.clip(np.nan_to_num(np.asarray(numbers, float)), -3e4, 3e4).round(1).tolist()
