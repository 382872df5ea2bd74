"""OME-Zarr 0.1 to 0.6: a group's `multiscales` name its levels, axes and transformations."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.metadata import axes
from volkit.datasets.metadata.axes import Axis
from volkit.datasets.metadata.scan import Scan, StoredLevel
from volkit.errors import FileError

_READ_STEPS = {"scale", "translation", "identity"}
_HEADINGS = {
    "right-to-left": (0.0, 0.0, 1.0),
    "left-to-right": (0.0, 0.0, -1.0),
    "anterior-to-posterior": (0.0, 1.0, 0.0),
    "posterior-to-anterior": (0.0, -1.0, 0.0),
    "inferior-to-superior": (1.0, 0.0, 0.0),
    "superior-to-inferior": (-1.0, 0.0, 0.0),
}


def _metadata(node: Any) -> Any:
    given = {} if node is None else dict(node.attrs)
    return given.get("ome", given)


def level_paths(node: Any) -> list[list[str]]:
    """For each of a group's images, finest first."""
    return [
        [level["path"] for level in image["datasets"]] for image in _metadata(node).get("multiscales", ())
    ]


def image_of(group: Any, path: str) -> Any:
    """The entry of `multiscales` that has this level, if any."""
    images = zip(_metadata(group).get("multiscales", ()), level_paths(group), strict=True)
    return next((image for image, paths in images if path in paths), None)


def describe(group: Any, image: Any, path: str, array: Callable[[str], LazyArray], name: str) -> Scan:
    paths = [level["path"] for level in image["datasets"]]
    full, *coarser = map(array, paths)
    count = len(full.shape)
    # From 0.6 on, an image's own transformations lead to other systems than the one to view it in.
    shared = {} if "coordinateSystems" in image else image
    (scale, shift), *others = (_transformation(count, level, shared) for level in image["datasets"])
    has_scale = "coordinateTransformations" in image["datasets"][0]
    described = [
        replace(axis, step=float(step) if has_scale and axis.role != "c" else None, start=float(start))
        for axis, step, start in zip(_axes(image, count), scale, shift, strict=True)
    ]
    scan = Scan("OME-Zarr", full, described, name, level=paths.index(path))
    with np.errstate(all="ignore"):
        scan.levels = [
            StoredLevel(data, list(steps / scale), list((starts - shift) / scale))
            if has_scale and all(scale)
            else StoredLevel(data)
            for data, (steps, starts) in zip(coarser, others, strict=True)
        ]
    if unread := {step.get("type") for step in _steps(image["datasets"][0], shared)} - _READ_STEPS:
        kind = str(unread.pop())[:40]
        raise FileError(
            f"{name!r} is placed by a transformation of the type {kind!r}, which OME-Zarr forbids."
        )
    if "image-label" in _metadata(group):
        scan.hints = {"is_labels": True, "has_label_levels": True}
    channels = (_metadata(group).get("omero") or {}).get("channels") or ()
    scan.channel_names = [str(channel.get("label") or "") for channel in channels]
    return scan


def _intrinsic_system(image: Any) -> Any:
    """The one that the levels' transformations lead to. Before 0.6, the image itself has the axes."""
    systems = image.get("coordinateSystems") or [image]
    output = (image["datasets"][0].get("coordinateTransformations") or [{}])[-1].get("output")
    name = output.get("name") if isinstance(output, dict) else output
    if len(systems) == 1:
        return systems[0]
    if found := next((each for each in systems if each.get("name") == (name or "intrinsic")), None):
        return found
    raise FileError("An OME-Zarr image has several coordinate systems, and its levels name none of them.")


def _axes(image: Any, count: int) -> list[Axis]:
    """Before 0.3 they were always tczyx, and in 0.3 only named."""
    result = []
    for entry in _intrinsic_system(image).get("axes") or "tczyx"[-count:]:
        entry = {"name": entry} if isinstance(entry, str) else entry
        axis = axes.named(str(entry["name"]), unit=str(entry.get("unit") or ""))
        axis = replace(axis, heading=_HEADINGS.get((entry.get("orientation") or {}).get("value", "")))
        result.append(replace(axis, role={"time": "t", "channel": "c"}.get(entry.get("type", ""), axis.role)))
    return result


def _steps(*owners: Any) -> list[Any]:
    listed = (step for owner in owners for step in owner.get("coordinateTransformations") or ())
    return [each for step in listed for each in step.get("transformations", [step])]


def _transformation(count: int, *owners: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Scale and translation together: the level's own, and then the image's."""
    scale, shift = np.ones(count), np.zeros(count)
    for step in _steps(*owners):
        factors = np.array(step.get("scale", 1), float)
        scale, shift = scale * factors, shift * factors + step.get("translation", 0)
    return scale, shift
