"""Lines, areas, dots and text as plain data, which each front paints in its own way."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from volkit.rendering.scene.stereo import Frame, Size

Mark = dict[str, Any]
MarkGroup = dict[str, Any]
Colour = tuple[int, ...]  # red, green, blue and alpha, to 255
ScreenPoint = tuple[float, float]

WHITE, GREY, BLACK = (240, 240, 240, 255), (165, 168, 175, 255), (0, 0, 0, 255)
AMBER = 255, 196, 80, 255
BACKDROP = 16, 16, 20, 205
AXIS_COLOURS = (110, 165, 255, 255), (110, 225, 120, 255), (255, 115, 105, 255)  # z, y and x
PICK_RADIUS = 12  # how near a press must be to take a dot


class PanePicture(NamedTuple):
    """What lies under a pane's marks. `frame` is opaque, and is stretched to `size`."""

    frame: Frame
    size: Size
    is_final: bool = True
    layout: str | None = None


def line(points: Any, colour: Colour, width: float = 1.0) -> Mark:
    return {"kind": "line", "points": _rounded(points), "colour": colour, "width": width}


def area(points: Any, colour: Colour) -> Mark:
    return {"kind": "area", "points": _rounded(points), "colour": colour}


def rectangle(left: float, top: float, right: float, bottom: float, colour: Colour) -> Mark:
    return area([(left, top), (right, top), (right, bottom), (left, bottom)], colour)


def dot(at: Any, radius: float, colour: Colour, rim: Colour = BLACK) -> Mark:
    return {"kind": "dot", "at": _rounded(at), "radius": radius, "colour": colour, "rim": rim}


def text(
    at: ScreenPoint,
    words: str,
    colour: Colour,
    size: int = 12,
    anchor: float = 0,
    backdrop: Colour | None = None,
) -> Mark:
    """`at` is halfway up the line, and the share `anchor` along it."""
    place = {"at": _rounded(at), "anchor": anchor}
    return {"kind": "text", "text": words, "colour": colour, "size": size, "backdrop": backdrop, **place}


def group(marks: Sequence[Mark], corner: Size, size: Size, scale: ScreenPoint = (1, 1)) -> MarkGroup:
    """The marks are scaled, moved to `corner`, and cut off at `size`."""
    return {"box": [*corner, *size], "scale": scale, "marks": marks}


def nearest(places: Any, at: Any) -> int | None:
    """Which of them a press takes."""
    distances = np.hypot(*(np.reshape(places, (-1, 2)) - at).T)
    return int(np.nanargmin(distances)) if (distances <= PICK_RADIUS).any() else None


def _rounded(numbers: Any) -> Any:
    return np.clip(np.nan_to_num(np.asarray(numbers, float)), -3e4, 3e4).round(1).tolist()
