"""Data Exchange, of synchrotron tomography: /exchange/data, with dark and white frames beside it."""

import re
from dataclasses import replace

from volkit.datasets.formats.hdf5.dialects import generic
from volkit.datasets.formats.hdf5.tree import Tree, parent
from volkit.datasets.metadata import axes
from volkit.datasets.metadata.scan import Scan

_GROUP = r"exchange(_?\d+)?"
_INSTRUMENT = "/measurement/instrument"
# The pixel's size in the sample comes before its size on the chip.
_PIXEL_SIZES = (
    "detection_system/objective/resolution",
    "objective/resolution",
    "detector/actual_pixel_size_{}",
    "detector/{}_actual_pixel_size",
    "detector/pixel_size_{}",
    "detector/{}_pixel_size",
    "detector/pixel_size",
)


def recognises(tree: Tree) -> bool:
    return ("exchange" in tree.root or "implements" in tree.root) and bool(_scans(tree))


def _scans(tree: Tree) -> list[str]:
    groups = (key for key in tree.children("/") if re.fullmatch(_GROUP, key))
    return [name for group in groups if tree.is_volume(name := f"/{group}/data")]


def candidates(tree: Tree) -> list[str]:
    return [*_scans(tree), *generic.others(tree, _scans(tree))]


def describe(tree: Tree, name: str) -> Scan | None:
    if not re.fullmatch(rf"/{_GROUP}/[^/]+", name) or not tree.shape(name):
        return None
    scan, group = generic.describe(tree, name, "Data Exchange"), parent(name)
    if not any(axis.name for axis in scan.axes) and len(scan.axes) == 3:
        angle = "theta" + name.removeprefix(f"{group}/data")
        scan.axes = [axes.named(key) for key in (angle if tree.shape(f"{group}/{angle}") else "", "y", "x")]
    for at, (axis, size) in enumerate(zip(scan.axes, scan.data.shape, strict=True)):
        axis = generic.with_coordinates(tree, axis, f"{group}/{axis.name}", size)
        places = [f"{_INSTRUMENT}/{place.format(axis.role)}" for place in _PIXEL_SIZES]
        if axis.step is None and axis.role in ("y", "x") and (found := generic.length_in(tree, places)):
            # Metres are the default, though some stations mean micrometres.
            axis = replace(axis, step=found[0], unit=found[1] or ("m" if found[0] < 0.01 else ""))
        scan.axes[at] = axis
    return scan
