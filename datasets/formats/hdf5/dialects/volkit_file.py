"""The files that volkit writes."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from volkit.datasets.formats.hdf5.dialects import volkit_series
from volkit.datasets.formats.hdf5.tree import Tree
from volkit.datasets.metadata import attributes, axes
from volkit.datasets.metadata.attributes import Attributes
from volkit.datasets.metadata.motion import Motion
from volkit.datasets.metadata.scan import Scan, StoredLevel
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
    scan.traits = _traits(given)
    scan.history, scan.channel_names = _json_list(given, "history"), _json_list(given, "channel_names")
    if (times := tree.values(TIMES)) is not None:
        unit = attributes.text(tree.attributes(TIMES).get("unit"))
        scan.time = axes.Axis(unit=unit, coordinates=tuple(attributes.numbers(times)))
    if name == VOLUME and (matrices := tree.values(MOTION)) is not None:
        is_registration = bool(tree.attributes(MOTION).get("registration"))
        scan.traits["motion"] = Motion(np.reshape(matrices, (data.shape[0], 4, 4)), is_registration)
    for level in levels if name == VOLUME else ():
        ratios = tree.attributes(level)["spacing"] / spacing
        scan.levels.append(StoredLevel(tree.array(level), [*[1] * (len(data.shape) - 3), *ratios]))
    return scan


def _traits(given: Attributes) -> dict[str, Any]:
    """A geometry of default values says nothing, unless the attribute `stated` lists its parts."""
    has_size = "unit" in given or bool((given["spacing"] != 1).any())
    has_position = bool(given["origin"].any() or (given["direction"] != np.eye(3)).any())
    stated = attributes.text(given.get("stated")).split()
    found = {
        "states_spacing": has_size or "spacing" in stated,
        "states_position": has_position or "position" in stated,
        "is_inverted": bool(given.get("inverted")),
    }
    return found | dict.fromkeys(("is_labels", "has_label_levels") if given.get("labels") else (), True)


def _json_list(given: Attributes, key: str) -> list[Any]:
    try:
        entries = json.loads(given[key])
    except (KeyError, TypeError, ValueError):
        return []
    return entries if isinstance(entries, list) else []
