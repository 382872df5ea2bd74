"""Imaris 5.5: padded datasets by level, time point and channel, with numbers as text."""

import re
from contextlib import suppress
from datetime import datetime

from volkit.boxes import whole
from volkit.datasets.arrays.derived import Cropped
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.formats.hdf5 import split_datasets
from volkit.datasets.formats.hdf5.tree import Tree, parent
from volkit.datasets.metadata import attributes
from volkit.datasets.metadata.attributes import Attributes
from volkit.datasets.metadata.axes import Axis
from volkit.datasets.metadata.scan import Scan, StoredLevel

_NAME = r"/(DataSet\d*)/(ResolutionLevel \d+)(?:/(TimePoint \d+)(?:/(Channel \d+)(?:/Data)?)?)?"


def recognises(tree: Tree) -> bool:
    return "DataSet" in tree.root and tree.is_group("/DataSet/ResolutionLevel 0")


def candidates(tree: Tree) -> list[str]:
    return [
        f"/{key}/ResolutionLevel 0/TimePoint 0/Channel 0/Data" for key in tree.numbered("/", r"DataSet\d*")
    ]


def describe(tree: Tree, name: str) -> Scan | None:
    if not (parts := re.fullmatch(_NAME, name)):
        return None
    image, info = f"/{parts[1]}", f"/{parts[1].replace('DataSet', 'DataSetInfo')}"
    levels = tree.numbered(image, r"ResolutionLevel \d+")
    finest = f"{image}/ResolutionLevel 0"
    times = split_datasets.chosen(tree.numbered(finest, r"TimePoint \d+") or ["TimePoint 0"], parts[3])
    channels = split_datasets.chosen(
        tree.numbered(f"{finest}/TimePoint 0", r"Channel \d+") or ["Channel 0"], parts[4]
    )
    if parts[2] not in levels or not times or not channels:
        return None
    full = _level(tree, finest, times, channels, tree.attributes(f"{info}/Image"))
    coarser = {}
    for level in levels[1:]:
        with tree.optional():
            coarser[level] = _level(tree, f"{image}/{level}", times, channels, {})
    if parts[2] not in (levels[0], *coarser):
        return None
    space = [_axis(tree, info, letter, size) for letter, size in zip("zyx", full.shape[2:], strict=True)]
    scan = Scan("Imaris", full, [_time(tree, info, times), Axis("c", "c"), *space], name)
    scan.levels = [StoredLevel(data) for data in coarser.values()]
    scan.level = [levels[0], *coarser].index(parts[2])
    labels = (attributes.text(tree.attributes(f"{info}/{key}").get("Name")) for key in channels)
    scan.channel_names = ["" if label == "(name not specified)" else label for label in labels]
    return scan


def _number(value: object) -> float | None:
    """Returns a number that is stored as an array of single characters, or None if there is none."""
    return attributes.number("".join(attributes.texts(value)) or value)


def _level(tree: Tree, group: str, times: list[str], channels: list[str], image: Attributes) -> LazyArray:
    """Returns one level without its padding to whole chunks.

    The attributes `image` may give the sizes too.
    """
    names = [f"{group}/{time}/{channel}/Data" for time in times for channel in channels]
    padded = split_datasets.stacked(tree, names, (len(times), len(channels)))
    attrs, sizes = tree.attributes(parent(names[0])), list(padded.shape)
    for at, letter in enumerate("ZYX", 2):
        if (stated := _number(attrs.get(f"ImageSize{letter}", image.get(letter)))) is not None:
            sizes[at] = min(int(stated), sizes[at])
    return Cropped(padded, whole(sizes))


def _axis(tree: Tree, info: str, letter: str, size: int) -> Axis:
    """Returns a spatial axis from the image's extent, which runs between the outer voxels' edges."""
    attrs = tree.attributes(f"{info}/Image")
    low, high = (_number(attrs.get(f"Ext{end}{'xyz'.index(letter)}")) for end in ("Min", "Max"))
    if low is None or high is None or low == high:
        return Axis(letter, letter)
    step = (high - low) / size
    return Axis(letter, letter, step, attributes.text(attrs.get("Unit")) or "um", low + step / 2)


def _time(tree: Tree, info: str, times: list[str]) -> Axis:
    attrs = tree.attributes(f"{info}/TimeInfo")
    with suppress(ValueError):
        first, *stamps = (
            datetime.fromisoformat(attributes.text(attrs.get(f"TimePoint{int(key.split()[1]) + 1}")))
            for key in ("TimePoint 0", *times)
        )
        return Axis("t", "t", unit="s", coordinates=tuple((each - first).total_seconds() for each in stamps))
    return Axis("t", "t")
