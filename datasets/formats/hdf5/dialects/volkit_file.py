"""Reads volkit's own format, which `vk.save` and `vk.SeriesWriter` write."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from volkit.datasets.formats.hdf5.dialects import volkit_series
from volkit.datasets.formats.hdf5.tree import Tree
from volkit.datasets.metadata import attributes, axes
from volkit.datasets.metadata.attributes import Attributes
from volkit.datasets.metadata.grid import Grid
from volkit.datasets.metadata.hints import HintValues
from volkit.datasets.metadata.motion import Motion
from volkit.datasets.metadata.scan import Scan, StoredLevel
from volkit.errors import FileError

FORMAT_VERSION = 1
VOLUME, PYRAMID, TIMES, MOTION = "/volume", "/pyramid", "/time", "/motion"


def recognises(tree: Tree) -> bool:
    return "volume" in tree.root and "volkit_format" in tree.attributes(VOLUME)


def candidates(tree: Tree) -> list[str]:
    return [VOLUME, *(name for name in tree.inventory.volumes if not name.startswith(f"{PYRAMID}/"))]


def describe(tree: Tree, name: str) -> Scan | None:
    levels = [f"{PYRAMID}/{key}" for key in tree.numbered(PYRAMID, r"\d+")] if recognises(tree) else []
    if name in levels:
        scan = describe(tree, VOLUME)
        return scan and replace(scan, dataset=name, level=1 + levels.index(name))
    attrs = tree.attributes(name)
    if "volkit_format" not in attrs:
        return None
    if attrs["volkit_format"] > FORMAT_VERSION:
        raise FileError(f"{tree.path} was written by a newer volkit. Upgrade to read it.")
    data, unit = volkit_series.snapshots(tree, name) or tree.array(name), attributes.text(attrs.get("unit"))
    spacing, origin = np.array(attrs["spacing"], float), tuple(attrs["origin"].tolist())
    scan = Scan("volkit HDF5", data, axes.lettered(attributes.text(attrs["axes"])), name, origin=origin)
    scan.space = [
        replace(axis, step=float(step), unit=unit, direction=tuple(column.tolist()))
        for axis, step, column in zip(axes.lettered("zyx"), spacing, attrs["direction"].T, strict=True)
    ]
    # Only the geometry of this grid matters here, not its shape.
    grid = Grid(
        (1, 1, 1), tuple(spacing.tolist()), unit if "unit" in attrs else None, origin, attrs["direction"]
    )
    scan.hints = _hints(attrs, grid)
    scan.history, scan.channel_names = _json_list(attrs, "history"), _json_list(attrs, "channel_names")
    if (times := tree.values(TIMES)) is not None:
        unit = attributes.text(tree.attributes(TIMES).get("unit"))
        scan.time = axes.Axis(unit=unit, coordinates=tuple(attributes.numbers(times)))
    if name == VOLUME and (matrices := tree.values(MOTION)) is not None:
        is_registration = bool(tree.attributes(MOTION).get("registration"))
        scan.hints["motion"] = Motion(np.reshape(matrices, (data.shape[0], 4, 4)), is_registration)
    for level in levels if name == VOLUME else ():
        ratios = tree.attributes(level)["spacing"] / spacing
        scan.levels.append(StoredLevel(tree.array(level), [*[1] * (len(data.shape) - 3), *ratios]))
    return scan


def _hints(attrs: Attributes, grid: Grid) -> HintValues:
    """Returns the file's hints. Default values count as a geometry only if the attribute `stated` says so."""
    stated = attributes.text(attrs.get("stated")).split()
    hints: HintValues = {
        "states_spacing": grid.has_size or "spacing" in stated,
        "states_position": grid.has_position or "position" in stated,
        "is_negative": bool(attrs.get("inverted")),
    }
    if attrs.get("labels"):
        hints["is_labels"] = hints["has_label_levels"] = True
    return hints


def _json_list(attrs: Attributes, key: str) -> list[Any]:
    """Returns the list that an attribute holds as JSON, or an empty one if it is missing or malformed."""
    try:
        entries = json.loads(attrs[key])
    except (KeyError, TypeError, ValueError):
        return []
    return entries if isinstance(entries, list) else []
