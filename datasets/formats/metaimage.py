"""MetaImage (.mha, .mhd). SimpleITK interprets the header.

The voxels are streamed here, since it gives wrong ones without an error where a packed file is damaged.
"""

import math
import re
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK
from numpy.typing import NDArray

from volkit.datasets import attributes, axes, faults
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.arrays.raw_array import RawArray
from volkit.datasets.arrays.streams import Stream
from volkit.datasets.arrays.whole_array import WholeArray
from volkit.datasets.axes import Axis
from volkit.datasets.formats import text_headers
from volkit.datasets.scan import Scan

# As ITK must have them spelled, and in its order.
_GEOMETRY = [
    "NDims",
    "DimSize",
    "Position",
    "Offset",
    "Origin",
    "ImagePosition",
    "Orientation",
    "Rotation",
    "TransformMatrix",
    "ElementSpacing",
    "ElementSize",
    "ElementNumberOfChannels",
    "ElementType",
]
_LINE_END = 2  # bytes that an editor may add
_REQUIRED = "NDims", "DimSize", "ElementType", "ElementDataFile"


def read(path: Path, wanted: str | None) -> Scan:
    fields, listed, end = _fields(path)
    image = _interpreted(path, fields)
    count, channels = image.GetDimension(), image.GetNumberOfComponents()
    sizes = image.GetSize()[::-1]
    dtype = SimpleITK.GetArrayFromImage(SimpleITK.Image([1, 1], image.GetPixelID())).dtype
    is_big = _flag(fields, "binarydatabyteordermsb", _flag(fields, "elementbyteordermsb", False))
    is_local = fields["elementdatafile"].upper() == "LOCAL"
    files = (
        [path.absolute()] if is_local else text_headers.data_files(path, fields["elementdatafile"], listed)
    )
    guesses: list[str] = []
    part = partial(_part, fields, guesses, end if is_local else 0, dtype.newbyteorder(">" if is_big else "<"))
    data = text_headers.joined(path, files, (*sizes, *[channels] * (channels > 1)), part)

    columns, unit = np.eye(3), fields.get("distanceunits", "").strip("?")
    shown = min(count, 3)
    columns[:shown, :shown] = (np.reshape(image.GetDirection(), (count, count)) * image.GetSpacing())[
        :shown, :shown
    ]
    times = [Axis("t", "t", step) for step in image.GetSpacing()[3:]]
    described = [*axes.placed(columns, unit)[:shown], *times][::-1] + axes.lettered("c" * (channels > 1))
    return Scan(
        "MetaImage",
        data,
        described,
        origin=axes.reversed_triple([*image.GetOrigin(), 0][:3]),
        guesses=guesses[:1],
    )


def _fields(path: Path) -> tuple[dict[str, str], list[str], int]:
    """By lower-case name; the lines after a LIST of files; and where attached voxels begin."""
    fields, lines = {}, text_headers.lines_of(path)
    for line, end in lines:
        if field := re.fullmatch(r"(\w+)\s*[=:]\s*(.*)", line):
            fields[field[1].lower()] = field[2]
            if field[1].lower() == "elementdatafile":
                is_list = text_headers.is_list(field[2])
                return fields, [name for name, _ in lines] if is_list else [], end
    return fields, [], 0


def _flag(fields: dict[str, str], key: str, default: bool) -> bool:
    return fields[key][:1] in ("T", "t", "1") if key in fields else default


def _interpreted(path: Path, fields: dict[str, str]) -> Any:
    if lacking := [key for key in _REQUIRED if key.lower() not in fields]:
        raise faults.damaged(path, f"its header has no {lacking[0]}.")
    count, lines = attributes.number(fields["ndims"], 0), []
    for key in (key for key in _GEOMETRY if key.lower() in fields):
        value = fields[key.lower()]
        # ITK takes what it cannot parse for zero, or reads on into the next line.
        is_list = key not in ("NDims", "ElementNumberOfChannels", "ElementType")
        numbers = value.split() if is_list else []
        expected = count**2 if key in ("Orientation", "Rotation", "TransformMatrix") else count
        if is_list and not (expected <= len(numbers) == attributes.numbers(value).size and "," not in value):
            raise faults.damaged(
                path, f"{key} must be {expected:g} numbers with decimal points, not {value!r}."
            )
        lines.append(f"{key} = {' '.join(numbers[: int(expected)]) or value.upper()}\n")
    with tempfile.TemporaryDirectory() as folder:
        tidy = Path(folder, "header.mha")
        tidy.write_text("".join([*lines, "ElementDataFile = LOCAL\n"]))
        reader: Any = SimpleITK.ImageFileReader()
        reader.SetImageIO("MetaImageIO")
        reader.SetFileName(str(tidy))
        try:
            reader.ReadImageInformation()
        except RuntimeError as error:
            raise faults.damaged(
                path, "its header has a type or a geometry that ITK does not take."
            ) from error
    return reader


def _part(
    fields: dict[str, str],
    guesses: list[str],
    start: int,
    dtype: np.dtype[Any],
    path: Path,
    shape: Sequence[int],
) -> LazyArray:
    skip = int(fields.get("headersize", 0))
    if not _flag(fields, "binarydata", True):
        return WholeArray(path, shape, dtype, partial(_read_text, start, shape, dtype))
    if _flag(fields, "compresseddata", False):
        return RawArray(_packed(fields, guesses, path, skip if skip > 0 else start), 0, shape, dtype)
    if path.suffix.lower() == ".gz":
        return RawArray(Stream.of(path), max(skip, 0), shape, dtype)
    if skip == -1:  # the voxels are at the end
        skip = max(path.stat().st_size - math.prod(shape) * dtype.itemsize, start)
    return RawArray(Stream(path), skip or start, shape, dtype)


def _packed(fields: dict[str, str], guesses: list[str], path: Path, start: int) -> Stream:
    """The header's size holds, so that the voxels are those that ITK and VTK show."""
    declared, held = int(fields.get("compresseddatasize", 0)), path.stat().st_size - start
    if not 0 < declared < held - _LINE_END:
        return Stream(path, "zlib", start)
    guesses.append(
        f"The header takes only {declared:,} of the {held:,} packed bytes, so any voxels in the rest read as "
        "zero, as in ITK. Delete its CompressedDataSize line to read them all."
    )
    return Stream(path, "zlib", start, zlib_size=declared)


def _read_text(start: int, shape: Sequence[int], dtype: np.dtype[Any], path: Path) -> NDArray[Any]:
    with path.open("rb") as file:
        file.seek(start)
        return np.fromfile(file, dtype.newbyteorder("="), sep=" ").reshape(shape)
