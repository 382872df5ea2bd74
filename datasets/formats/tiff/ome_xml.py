"""Reads what OME's XML says of an image: its axes, its channels, and where and when each plane was taken."""

from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from volkit.datasets.metadata import attributes, axes, units
from volkit.datasets.metadata.axes import Axis

_THINNEST = 0.05  # no slice is thinner than this share of a pixel


def images_of(text: str | None) -> list[ElementTree.Element]:
    """Returns the Image elements. The list is empty if the XML cannot be parsed."""
    try:
        return ElementTree.fromstring(text or "").findall("{*}Image")
    except ElementTree.ParseError:
        return []


def file_names(image: ElementTree.Element) -> set[str]:
    """Returns the names of the files that hold an image's planes, as far as the XML gives them."""
    return {name for each in image.iterfind(".//{*}UUID") if (name := each.get("FileName"))}


def channel_names(image: ElementTree.Element) -> list[str]:
    return [channel.get("Name", "") for channel in image.iterfind("{*}Pixels/{*}Channel")]


def axes_of(image: ElementTree.Element) -> dict[str, Axis]:
    """Returns an image's axes by OME's letters X, Y, Z and T."""
    pixels: Any = image.find("{*}Pixels")  # without it, the file is refused as damaged

    def stated(key: str, unit: str) -> Axis:
        return Axis(step=attributes.number(pixels.get(key)) or None, unit=pixels.get(f"{key}Unit", unit))

    found = {letter: stated(f"PhysicalSize{letter}", "um") for letter in "XYZ"}
    stack, over_time = _planes_along(pixels, "Z"), _planes_along(pixels, "T")
    for letter, axis in found.items():
        planes = stack if letter == "Z" else stack[:1]
        # A position with no unit of length is taken to have the pixels'.
        axis = axis if axis.step else replace(axis, unit=found["X"].unit)
        places = [_position(plane or image.find("{*}StageLabel"), letter, axis.unit) for plane in planes]
        known = [each for each in places if each is not None]
        # Such positions are dropped if the slices would be far thinner than a pixel, as when they are metres.
        if letter == "Z" and not axis.step and len(known) > 1 and not _has_unit(stack[0]):
            is_thin = max(known) - min(known) < _THINNEST * (found["X"].step or 0) * (len(known) - 1)
            places = [None] if is_thin else places
        found[letter] = axes.with_plane_positions(axis, places)
    found["T"] = stated("TimeIncrement", "s")
    deltas = [attributes.number(plane and plane.get("DeltaT")) for plane in over_time]
    times = [each for each in deltas if each is not None]
    if len(times) == len(deltas) > 1 and times == sorted(set(times)):
        found["T"] = Axis(unit=(over_time[0] or {}).get("DeltaTUnit", "s"), coordinates=tuple(times))
    return found


def _planes_along(pixels: ElementTree.Element, letter: str) -> list[dict[str, str] | None]:
    """Returns the attributes of the planes along one axis, at index 0 of the others.

    A plane that is not listed is None, and there is always at least one entry.
    """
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


def _position(owner: dict[str, str] | ElementTree.Element | None, letter: str, unit: str) -> float | None:
    """Returns a position in `unit`, from a plane's attributes or from the whole image's StageLabel."""
    key = f"Position{letter}" if isinstance(owner, dict) else letter
    if owner is None or (value := attributes.number(owner.get(key))) is None:
        return None
    own, wanted = units.micrometres(owner.get(f"{key}Unit", "")), units.micrometres(unit)
    return float(value * own / wanted if own and wanted else value)
