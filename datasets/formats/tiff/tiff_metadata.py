"""What a TIFF's tags, ImageJ's description or OME's XML say of its axes."""

import math
import re
from dataclasses import replace
from typing import Any

from volkit.datasets.arrays.packing import Packing
from volkit.datasets.formats.tiff import ome_xml
from volkit.datasets.metadata import attributes, conventions, units
from volkit.datasets.metadata.axes import Axis
from volkit.datasets.metadata.scan import Scan

_ROLES = {"X": "x", "Y": "y", "Z": "z", "T": "t", "C": "c", "S": "c"}
_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
_DEFAULT_DOTS = {1, 72, 75, 90, 96, 100, 120, 144, 150, 180, 200, 240, 300, 400, 600, 1200}  # an inch
_MOST_CHANNELS = 4
_FAR = 1000  # times


def positions_of(series: Any) -> list[int]:
    """The axes that count stage positions or tiles. Outside Zeiss' LSM files, P is a phase."""
    return [at for at, letter in enumerate(series.axes) if letter in "RMJK" + "P" * (series.kind == "lsm")]


def describe(scan: Scan, file: Any, number: int) -> None:
    series = file.series[number]
    written = file.shaped_metadata[number] if series.kind == "shaped" else {}
    if (image := _ome_image(file, number)) is not None:
        scan.format, facts = "OME-TIFF", ome_xml.axes_of(image)
        scan.channel_names = ome_xml.channel_names(image)
    elif file.is_imagej:
        scan.format, facts = "ImageJ TIFF", _imagej(scan, file.imagej_metadata or {}, series)
    elif attributes.numbers(written.get("spacing")).size == 1 and "unit" in written:
        facts = _imagej(scan, written, series)  # its keys, in tifffile's own description
    elif file.is_lsm:
        sizes = {letter: file.lsm_metadata.get(f"VoxelSize{letter}") for letter in "XYZ"}
        facts = {letter: Axis(step=size or None, unit="m") for letter, size in sizes.items()}
    else:
        facts = _resolution(series.keyframe)
    letters = _letters(scan, series, positions_of(series))
    scan.axes = [
        replace(facts.get(letter, Axis()), name=_ROLES.get(letter, ""), role=_ROLES.get(letter, ""))
        for letter in letters
    ]
    if not facts:
        conventions.add_spacing(scan, written)
    # They hold for whichever axis is taken for z.
    if "Z" not in letters and "Z" in facts:
        scan.space = [facts.get(letter, Axis()) for letter in "ZYX"]


def _letters(scan: Scan, series: Any, left_out: list[int]) -> str:
    """Programs that were told nothing label a stack's slices as channels, and a thin stack as colours."""
    letters = "".join(letter for at, letter in enumerate(series.axes) if at not in left_out)
    if "C" in letters:
        letters = letters.replace("S", "Q")
        if "Q" in letters:
            scan.guesses.append("Each channel has several colours, which are taken for another axis.")
    if series.kind == "shaped" and letters == "SYX":
        return "ZYX"
    if letters == "CYX" and scan.data.shape[0] > _MOST_CHANNELS and not any(scan.channel_names or ()):
        scan.guesses.append(
            f"Took the {scan.data.shape[0]} channels for slices. Correct that with --axes cyx (axes=)."
        )
        return "ZYX"
    return letters


def _pixel_sizes(page: Any) -> list[float | None]:
    """The tags hold pixels a unit."""
    ratios = (page.tags.valueof(f"{letter}Resolution", (0, 0)) for letter in "XY")
    return [ratio[1] / ratio[0] if isinstance(ratio, tuple) and all(ratio[:2]) else None for ratio in ratios]


def _resolution(page: Any) -> dict[str, Axis]:
    x, y = _pixel_sizes(page)
    unit = _RESOLUTION_UNITS.get(page.tags.valueof("ResolutionUnit", 2), "")
    if not (x and y):
        return {}
    # A program's default measures nothing.
    inches = {"inch": 1, "cm": 1 / 2.54, "mm": 1 / 25.4}.get(unit)
    if x == y and (x == 1 or not unit or (inches and round(1 / (x * inches)) in _DEFAULT_DOTS)):
        return {}
    return {"X": Axis(step=x, unit=unit), "Y": Axis(step=y, unit=unit)}


def _imagej(scan: Scan, metadata: dict[str, Any], series: Any) -> dict[str, Axis]:
    given = {key.lower(): value for key, value in metadata.items()}

    def unit_of(letter: str) -> str:
        spelled = str(given.get(f"{letter}unit", given.get("unit", "")))
        return re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), spelled)

    if given.get("cf") == 0:  # a straight line, as for signed 16-bit data
        scan.packing = Packing(
            attributes.number(given.get("c1"), 1.0), attributes.number(given.get("c0"), 0.0)
        )
    z = abs(attributes.number(given.get("spacing"), 0)) or None
    x, y = _in_imagejs_unit(series.keyframe, _pixel_sizes(series.keyframe), unit_of("x"), z)
    if z is None and "unit" in given and "Z" in series.axes:
        z = 1.0
        scan.guesses.append(
            "The file gives no spacing along z; took 1, as ImageJ does. Set it with --spacing (spacing=)."
        )
    facts = {"T": Axis(step=attributes.number(given.get("finterval")), unit=str(given.get("tunit", "s")))}
    if z is None and "unit" not in given and x == y:
        return facts
    for letter, step in (("x", x or 1.0), ("y", y or 1.0), ("z", z)):
        start = -attributes.number(given.get(f"{letter}origin"), 0.0) * (step or 0)
        facts[letter.upper()] = Axis(step=step, unit=unit_of(letter), start=start + 0.0)
    return facts


def _ome_image(file: Any, number: int) -> Any:
    images = ome_xml.images_of(file.ome_metadata)
    named = [image for image in images if image.get("Name") == file.series[number].name]
    return named[0] if len(named) == 1 else images[number] if number < len(images) else None


def _in_imagejs_unit(page: Any, sizes: list[float | None], unit: str, z: float | None) -> list[float | None]:
    """ImageJ counts pixels in its own unit. Micro-Manager and others count in the one that the tags name.

    Some writers name a default there, so ImageJ's holds unless it is far from the slices' spacing.
    """
    named = units.micrometres(_RESOLUTION_UNITS.get(page.tags.valueof("ResolutionUnit", 1), ""))
    if not (sizes[0] and named and (own := units.micrometres(unit))):
        return sizes
    if 1 / _FAR < (size := sizes[0]) / (z or 1) < _FAR:
        return sizes
    factor = min((1, named / own), key=lambda factor: abs(math.log(size * factor / (z or 1))))
    return [size and size * factor for size in sizes]
