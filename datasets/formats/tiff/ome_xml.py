"""What OME's XML says of an image: its axes, its channels, and where and when each plane was taken."""

from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from volkit.datasets.metadata import attributes, axes, units
from volkit.datasets.metadata.axes import Axis

_THINNEST = 0.05  # of a pixel


def images_of(text: str | None) -> list[Any]:
    """None if it cannot be parsed."""
    try:
        return ElementTree.fromstring(text or "").findall("{*}Image")
    except ElementTree.ParseError:
        return []


def file_names(image: Any) -> set[str]:
    """Of the files that hold its planes, as far as it names them."""
    return {name for each in image.iterfind(".//{*}UUID") if (name := each.get("FileName"))}


def channel_names(image: Any) -> list[str]:
    return [channel.get("Name", "") for channel in image.iterfind("{*}Pixels/{*}Channel")]


def axes_of(image: Any) -> dict[str, Axis]:
    """By OME's letters: X, Y, Z and T."""
    pixels = image.find("{*}Pixels")

    def stated(key: str, unit: str) -> Axis:
        return Axis(step=attributes.number(pixels.get(key)) or None, unit=pixels.get(f"{key}Unit", unit))

    found = {letter: stated(f"PhysicalSize{letter}", "um") for letter in "XYZ"}
    stack, film = _planes_along(pixels, "Z"), _planes_along(pixels, "T")
    for letter, axis in found.items():
        planes = stack if letter == "Z" else stack[:1]
        # A position with no unit of length is taken to have the pixels'.
        axis = axis if axis.step else replace(axis, unit=found["X"].unit)
        places = [_position(plane or image.find("{*}StageLabel"), letter, axis.unit) for plane in planes]
        known = [each for each in places if each is not None]
        # Unless its slices would then be far thinner than a pixel is wide, as in metres.
        if letter == "Z" and not axis.step and len(known) > 1 and not _has_unit(stack[0]):
            is_thin = max(known) - min(known) < _THINNEST * (found["X"].step or 0) * (len(known) - 1)
            places = [None] if is_thin else places
        found[letter] = axes.with_plane_positions(axis, places)
    found["T"] = stated("TimeIncrement", "s")
    moments = [attributes.number(plane and plane.get("DeltaT")) for plane in film]
    if len(moments) > 1 and None not in moments and moments == sorted(set(moments)):
        found["T"] = Axis(unit=(film[0] or {}).get("DeltaTUnit", "s"), coordinates=tuple(moments))
    return found


def _planes_along(pixels: Any, letter: str) -> list[dict[str, str] | None]:
    """The attributes of those that are first along the other axes. Without any there is one, of nothing."""
    others = [f"The{other}" for other in "ZCT" if other != letter]
    planes = {
        attributes.number(plane.get(f"The{letter}"), 0): dict(plane.attrib)
        for plane in pixels.iterfind("{*}Plane")
        if not any(attributes.number(plane.get(key), 0) for key in others)
    }
    count = min(int(attributes.number(pixels.get(f"Size{letter}"), 1)), len(planes) + 1)
    return [planes.get(at) for at in range(count)]


def _has_unit(plane: dict[str, str] | None) -> bool:
    return bool(units.micrometres((plane or {}).get("PositionZUnit", "")))


def _position(owner: Any, letter: str, unit: str) -> float | None:
    """Of a plane, or of the stage for the whole image."""
    key = f"Position{letter}" if isinstance(owner, dict) else letter
    if owner is None or (value := attributes.number(owner.get(key))) is None:
        return None
    own, wanted = units.micrometres(owner.get(f"{key}Unit", "")), units.micrometres(unit)
    return float(value * own / wanted if own and wanted else value)
