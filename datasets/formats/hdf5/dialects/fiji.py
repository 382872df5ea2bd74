"""Fiji's HDF5 plugin: its standard layout of /t0/channel0, with `element_size_um` on each."""

import re

from volkit.datasets.formats.hdf5 import split_datasets
from volkit.datasets.formats.hdf5.tree import Tree
from volkit.datasets.metadata import axes, conventions
from volkit.datasets.metadata.scan import Scan

_FIRST = "/t0/channel0"


def recognises(tree: Tree) -> bool:
    return "t0" in tree.root and len(tree.shape(_FIRST) or ()) == 3


def candidates(tree: Tree) -> list[str]:
    return [_FIRST]


def describe(tree: Tree, name: str) -> Scan | None:
    if not (parts := re.fullmatch(r"/(t\d+)/(channel\d+)", name)):
        return None
    times = split_datasets.chosen(tree.numbered("/", r"t\d+"), parts[1])
    channels = split_datasets.chosen(tree.numbered("/t0", r"channel\d+"), parts[2])
    if not times or not channels:
        return None
    first = tree.array(f"/t0/{channels[0]}")
    others = [
        key
        for key in channels
        if (tree.shape(f"/t0/{key}"), tree.get(f"/t0/{key}").dtype) != (first.shape, first.dtype)
    ]
    channels = [key for key in channels if key not in others]
    names = [f"/{time}/{channel}" for time in times for channel in channels]
    scan = Scan(
        "Fiji HDF5",
        split_datasets.stacked(tree, names, (len(times), len(channels))),
        axes.lettered("tczyx"),
        name,
    )
    conventions.add_spacing(scan, tree.attributes(name))
    scan.alternatives = [f"/t0/{key}" for key in others]
    return scan
