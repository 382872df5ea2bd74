"""The files that volkit writes."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from volkit.datasets.formats.hdf5.dialects import volkit_series
from volkit.datasets.formats.hdf5.tree import Tree
from volkit.datasets.metadata import attributes, axes
from volkit.datasets.metadata.attributes import Attributes
from volkit.datasets.metadata.grid import Grid
from volkit.datasets.metadata.motion import Motion
from volkit.datasets.metadata.scan import Scan, StoredLevel
from volkit.datasets.metadata.traits import HintValues
from volkit.errors import FileError

FORMAT_VERSION = 1
VOLUME, PYRAMID, TIMES, MOTION = "/volume", "/pyramid", "/time", "/motion"


def recognises(tree: Tree) -> bool:
    return "volume" in tree.root and "volkit_format" in tree.attributes(VOLUME)


def candidates(tree: Tree) -> list[str]:
    return [VOLUME, *(name for name in tree.survey.volumes if not name.startswith(f"{PYRAMID}/"))]


def describe(tree: Tree, name: str) -> Scan | None:
    levels = [f"{PYRAMID}/{key}" for key in tree.numbered(PYRAMID, r"\d+")] if recognises(tree) else []
    if name in levels:
        scan = describe(tree, VOLUME)
        return scan and replace(scan, dataset=name, level=1 + levels.index(name))
    given = tree.attributes(name)
    if "volkit_format" not in given:
        return None
    if given["volkit_format"] > FORMAT_VERSION:
        raise FileError(f"{tree.path} was written by a newer volkit. Upgrade to read it.")
    data, unit = volkit_series.snapshots(tree, name) or tree.array(name), attributes.text(given.get("unit"))
    spacing, origin = np.array(given["spacing"], float), tuple(given["origin"].tolist())
    scan = Scan("volkit HDF5", data, axes.lettered(attributes.text(given["axes"])), name, origin=origin)
    scan.space = [
        replace(axis, step=float(step), unit=unit, heading=tuple(column.tolist()))
        for axis, step, column in zip(axes.lettered("zyx"), spacing, given["direction"].T, strict=True)
    ]
    # Only the geometry of this grid matters here, not its shape.
    grid = Grid(
        (1, 1, 1), tuple(spacing.tolist()), unit if "unit" in given else None, origin, given["direction"]
    )
    scan.hints = _hints(given, grid)
    scan.history, scan.channel_names = _json_list(given, "history"), _json_list(given, "channel_names")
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


def _hints(given: Attributes, grid: Grid) -> HintValues:
    """Returns the file's hints. Default values count as a geometry only where the attribute `stated` says so."""
    stated = attributes.text(given.get("stated")).split()
    hints: HintValues = {
        "states_spacing": grid.has_size or "spacing" in stated,
        "states_position": grid.has_position or "position" in stated,
        "is_inverted": bool(given.get("inverted")),
    }
    if given.get("labels"):
        hints["is_labels"] = hints["has_label_levels"] = True
    return hints


def _json_list(given: Attributes, key: str) -> list[Any]:
    try:
        entries = json.loads(given[key])
    except (KeyError, TypeError, ValueError):
        return []
    return entries if isinstance(entries, list) else []
