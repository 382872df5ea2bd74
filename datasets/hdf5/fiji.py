"""Fiji's HDF5 plugin: `element_size_um`, and its standard layout of /t0/channel0."""

import re

from volkit.datasets import attributes, axes
from volkit.datasets.attributes import Attributes
from volkit.datasets.axes import Axis
from volkit.datasets.hdf5 import series
from volkit.datasets.hdf5.tree import Tree
from volkit.datasets.scan import Scan

_FIRST = "/t0/channel0"


def recognises(tree: Tree) -> bool:
    return "t0" in tree.root and len(tree.shape(_FIRST) or ()) == 3


def candidates(tree: Tree) -> list[str]:
    return [_FIRST]


def describe(tree: Tree, name: str) -> Scan | None:
    if not (parts := re.fullmatch(r"/(t\d+)/(channel\d+)", name)):
        return None
    times = series.chosen(tree.numbered("/", r"t\d+"), parts[1])
    channels = series.chosen(tree.numbered("/t0", r"channel\d+"), parts[2])
    if not times or not channels:
        return None
    names = [f"/{time}/{channel}" for time in times for channel in channels]
    scan = Scan(
        "Fiji HDF5", series.stacked(tree, names, (len(times), len(channels))), axes.lettered("tczyx"), name
    )
    add_spacing(scan, tree.attributes(name))
    return scan


def add_spacing(scan: Scan, given: Attributes) -> bool:
    """It is (z, y, x) whatever the axes. Says whether there was one."""
    sizes = attributes.numbers(given.get("element_size_um")).tolist()
    if len(sizes) not in (2, 3):
        return False
    scan.space = [Axis(at, at, size, "um") for at, size in zip("zyx", [None, *sizes][-3:], strict=True)]
    return True
