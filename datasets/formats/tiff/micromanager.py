"""Reads Micro-Manager's stacks and NDTiff, where an index locates each plane and each has its own metadata.

tifffile reads the indices. Its own series would join all stage positions, and need every one's file.
"""

import glob
import json
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
import tifffile

from volkit.datasets import file_errors, size_limits
from volkit.datasets.arrays.derived import Stacked
from volkit.datasets.arrays.raw_array import RawArray
from volkit.datasets.arrays.streams import ByteStream
from volkit.datasets.formats.tiff import ome_xml
from volkit.datasets.metadata import attributes, axes, dataset_choice, units
from volkit.datasets.metadata.axes import Axis
from volkit.datasets.metadata.scan import Scan
from volkit.errors import FileError

NDTIFF_INDEX = "NDTiff.index"

_TAGS_BYTES = 162  # before the pixels of each page but a file's first
_METADATA_TAG = 51123
_AXIS_NAMES = {"time": "t", "frame": "t", "channel": "c", "z": "z", "slice": "z"}
_PIXEL_TYPES: dict[int | None, tuple[str, tuple[int, ...]]] = {0: ("u1", ()), 2: ("u1", (3,))}  # else 16 bits
_RUN_KEYS = "Prefix", "UUID", "StartTime", "Time"  # keys of the summary that all files of a run share


class _IndexedPlane(NamedTuple):
    """One entry of the index."""

    position: tuple[tuple[str, Any], ...]  # its index along each axis other than t, c and z
    t: Any
    c: Any
    z: Any
    path: Path
    start: int  # of its pixels
    metadata: tuple[int, int]  # the start and length of its JSON; or the start of its page's tags, and 0
    pixel_type: int | None = None  # as NDTiff's index has it, which the tags may contradict


def recognises(file: tifffile.TiffFile) -> bool:
    return bool(file.is_ndtiff or (file.is_mmstack and file.pages.first.compression == 1))


def read(path: Path, file: tifffile.TiffFile, wanted: str | None) -> Scan:
    path, summary = path.absolute(), file.micromanager_metadata.get("Summary", {})
    planes = _ndtiff_planes(path, file) if file.is_ndtiff else _stack_planes(path, summary)
    size_limits.check_part_count(path, len(planes))
    volumes = _volumes(planes)
    if not volumes:
        raise file_errors.truncated(path)
    by_number = {str(number): name for number, name in enumerate(volumes)}
    names = sorted(volumes, key=lambda name: all(plane.path != path for plane in volumes[name]))
    name, others = dataset_choice.pick(
        path, names, wanted if wanted in volumes else by_number.get(wanted or "", wanted)
    )
    scan = _scan(volumes[name], file, summary)
    scan.dataset, scan.alternatives = name, others
    scan.headers = sorted({plane.path for plane in planes} - {path})
    scan.headers += [path.with_name(NDTIFF_INDEX)] * file.is_ndtiff
    return scan


def _ndtiff_planes(path: Path, file: tifffile.TiffFile) -> list[_IndexedPlane]:
    planes, paths = [], {}
    for place, name, start, width, height, kind, compression, *metadata, _ in tifffile.read_ndtiff_index(
        path.with_name(NDTIFF_INDEX)
    ):
        if compression or (height, width) != file.pages.first.shape[:2]:
            raise FileError(f"{path} has planes that are packed, or of several sizes. Save them as OME-TIFF.")
        if name not in paths:
            paths[name] = path.with_name(Path(name).name)
        place = {_AXIS_NAMES.get(key.lower(), key): value for key, value in place.items()}
        t, c, z = (place.pop(key, 0) for key in "tcz")
        planes.append(
            _IndexedPlane(tuple(sorted(place.items())), t, c, z, paths[name], start, tuple(metadata), kind)
        )
    return planes


def _stack_planes(path: Path, summary: dict[str, Any]) -> list[_IndexedPlane]:
    """Returns the planes of this file, and of the other files of its run."""
    planes = _planes_of_file(path, summary)
    prefix, mark, _ = path.name.partition("_MMStack")
    others = set(path.parent.glob(f"{glob.escape(prefix)}_MMStack*.tif")) - {path} if mark else ()
    for other in sorted(others, key=lambda each: dataset_choice.natural_key(each.name)):
        # A lost file of this position shows as lacking planes.
        with suppress(OSError, ValueError, KeyError, TypeError):
            more = _planes_of_file(other, summary)
            planes |= {} if more.keys() & planes.keys() else more
    return list(planes.values())


def _planes_of_file(path: Path, summary: dict[str, Any]) -> dict[object, _IndexedPlane]:
    """Returns a file's planes by their indices. A file of another run than `summary`'s gives none."""
    with tifffile.TiffFile(file_errors.checked_source(path, path)) as file:
        own, first = file.micromanager_metadata, file.pages.first
    if any(own["Summary"].get(key) != summary.get(key) for key in _RUN_KEYS):
        return {}
    planes: dict[object, _IndexedPlane] = {}
    for c, z, t, position, page in own["IndexMap"].tolist():
        if page:  # else it was planned, and not taken
            start = first.dataoffsets[0] if page == first.offset else page + _TAGS_BYTES
            planes[position, t, c, z] = _IndexedPlane(
                (("position", position),), t, c, z, path, start, (page, 0)
            )
    return planes


def _metadata(plane: _IndexedPlane) -> dict[str, Any]:
    """Reads a plane's own JSON. The result is empty if that is missing or malformed."""
    start, length = plane.metadata
    with (
        suppress(ValueError, KeyError),
        tifffile.TiffFile(file_errors.checked_source(plane.path, plane.path)) as file,
    ):
        file.filehandle.seek(start)
        if length:
            return dict(json.loads(file.filehandle.read(length).rstrip(b"\0")))
        return dict(tifffile.TiffPage(file, index=1).tags[_METADATA_TAG].value)
    return {}


def _grouped(
    planes: Iterable[_IndexedPlane], key: Callable[[_IndexedPlane], Any]
) -> dict[Any, list[_IndexedPlane]]:
    """Groups planes by `key`. Numbers are sorted, and names keep the order in which they were taken."""
    groups: dict[Any, list[_IndexedPlane]] = {}
    for plane in planes:
        groups.setdefault(key(plane), []).append(plane)
    is_numbered = all(isinstance(each, int | float) for each in groups)
    return dict(sorted(groups.items())) if is_numbered else groups


def _volumes(planes: list[_IndexedPlane]) -> dict[str, list[_IndexedPlane]]:
    """Groups planes into a volume for each position, and one more for a channel taken at other slices."""
    volumes: dict[str, list[_IndexedPlane]] = {}
    positions = _grouped(planes, lambda plane: plane.position)
    for position in sorted(positions, key=lambda each: dataset_choice.natural_key(str(each))):
        name = ", ".join(f"{axis} {index}" for axis, index in position) or "0"
        with suppress(FileError):
            label = _metadata(positions[position][0]).get("PositionName") if len(position) == 1 else None
            name = label if isinstance(label, str) and label and label not in volumes else name
        by_slices: dict[frozenset[Any], list[_IndexedPlane]] = {}
        for channel in _grouped(positions[position], lambda plane: plane.c).values():
            by_slices.setdefault(frozenset(plane.z for plane in channel), []).extend(channel)
        for number, slices in enumerate(sorted(by_slices, key=len, reverse=True)):
            volumes[f"{name} (channel {by_slices[slices][0].c})" if number else name] = by_slices[slices]
    return volumes


def _scan(planes: list[_IndexedPlane], file: tifffile.TiffFile, summary: dict[str, Any]) -> Scan:
    grid, page = {(plane.t, plane.c, plane.z): plane for plane in planes}, file.pages.first
    times, channels, slices = (list(_grouped(planes, lambda plane: plane[at])) for at in (1, 2, 3))  # noqa: B023
    whole = [t for t in times if all((t, c, z) in grid for c, z in product(channels, slices))]
    if not whole:
        raise FileError(
            f"{planes[0].path} lacks some planes of each time point. Is a file of its run missing?"
        )
    dtype, shape = page.dtype.newbyteorder(file.byteorder), page.shape
    if len(kinds := {_PIXEL_TYPES.get(plane.pixel_type, ("u2", ())) for plane in planes}) > 1:
        raise FileError(f"{planes[0].path} has planes of several types. Save them as OME-TIFF.")
    if planes[0].pixel_type is not None:
        code, colours = kinds.pop()
        dtype, shape = np.dtype(file.byteorder + code), (*shape[:2], *colours)
    parts = [
        RawArray(
            ByteStream(file_errors.checked_source(planes[0].path, grid[at].path)),
            grid[at].start,
            shape,
            dtype,
        )
        for at in product(whole, channels, slices)
    ]
    stack = [_metadata(grid[whole[0], channels[0], z]) for z in slices]
    over_time = [_metadata(grid[t, channels[0], slices[0]]) for t in whole]
    image = _ome_image(planes[0], file)
    facts = ome_xml.axes_of(image) if image is not None else {}
    space = [_space_axis(letter, facts.get(letter, Axis()), stack, slices, summary) for letter in "ZYX"]
    counts, described = (
        [len(whole), len(channels), len(slices)],
        [_time_axis(over_time, whole, summary), Axis("c", "c")],
    )
    described += space + [Axis("colour", "c")] * (len(shape) - 2)
    if len(shape) > 2 and len(channels) == 1:
        del counts[1], described[1]
    scan = Scan("NDTiff" if file.is_ndtiff else "Micro-Manager", Stacked(parts, counts), described)
    listed = [
        ome_xml.channel_names(image) if image is not None else [],
        attributes.texts(summary.get("ChNames")),
    ]
    scan.channel_names = [_channel_name(grid[whole[0], c, slices[0]], listed) for c in channels]
    if len(whole) < len(times):
        scan.guesses.append(
            f"Left out {len(times) - len(whole)} of {len(times)} time points, which lack planes."
        )
    if len(slices) > 1 and len(slices) < (planned := attributes.number(summary.get("Slices"), 0)):
        scan.guesses.append(f"It has {len(slices)} of the {planned:g} slices that were planned.")
    return scan


def _ome_image(plane: _IndexedPlane, file: tifffile.TiffFile) -> Element | None:
    """Returns OME's Image for this plane's position.

    Its file may leave the XML to another file of the run.
    """
    with tifffile.TiffFile(plane.path) as own:
        images = ome_xml.images_of(own.ome_metadata) or ome_xml.images_of(file.ome_metadata)
    naming = [image for image in images if plane.path.name in ome_xml.file_names(image)]
    number = dict(plane.position).get("position")
    if len(naming or images) == 1:
        return (naming or images)[0] if naming or not ome_xml.file_names(images[0]) else None
    return images[number] if isinstance(number, int) and number < len(images) else None


def _first_number(*values: object) -> float | None:
    """Returns the first of the values that holds a finite number, or None."""
    return next(
        (each for each in map(attributes.number, values) if each is not None and math.isfinite(each)), None
    )


def _space_axis(
    letter: str, of_ome: Axis, stack: list[dict[str, Any]], slices: list[Any], summary: dict[str, Any]
) -> Axis:
    """Returns a spatial axis from OME's XML, completed from the planes' metadata and then the summary."""
    axis = replace(of_ome, name=letter.lower(), role=letter.lower())
    # The XML counts the slices that were planned.
    if axis.step and axis.start and (letter != "Z" or len(slices) == len(axis.coordinates or slices)):
        return axis
    steps = [stack[0].get("PixelSizeUm"), summary.get("PixelSize_um")] if letter != "Z" else []
    step = axis.step and axis.step * (units.micrometres(axis.unit) or 1)
    step = step or _first_number(*filter(attributes.number, steps))
    keys = f"{letter}Position_um_Intended", f"{letter}PositionUm"
    places = [_first_number(*map(each.get, keys)) for each in (stack if letter == "Z" else stack[:1])]
    if letter == "Z" and (None in places or len(set(places)) == 1):
        planned = _first_number(summary.get("z-step_um")) or 0
        step = math.copysign(step or planned, planned) or None
        if step and all(isinstance(z, int) for z in slices):
            places = [(places[0] or 0) + step * (z - slices[0]) for z in slices]
    return axes.with_plane_positions(Axis(axis.name, axis.role, step, "um"), places)


def _time_axis(over_time: list[dict[str, Any]], numbers: list[Any], summary: dict[str, Any]) -> Axis:
    """Returns the time axis from the planes' elapsed times, or else from the planned interval."""
    elapsed = (_first_number(each.get("ElapsedTime-ms")) for each in over_time)
    milliseconds = [each for each in elapsed if each is not None]
    if len(set(milliseconds)) < len(over_time):  # some are missing or repeated
        interval = _first_number(summary.get("Interval_ms"))
        milliseconds = [interval * t for t in numbers if interval and isinstance(t, int)]
    return Axis(
        "t",
        "t",
        unit="s",
        coordinates=tuple(each / 1000 for each in milliseconds) if len(over_time) > 1 else None,
    )


def _channel_name(plane: _IndexedPlane, lists: list[list[str]]) -> str:
    if isinstance(plane.c, str):
        return plane.c
    names = (each[plane.c] for each in lists if isinstance(plane.c, int) and plane.c < len(each))
    return next(filter(None, names), "") or attributes.text(_metadata(plane).get("Channel"))
