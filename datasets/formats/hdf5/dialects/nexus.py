"""NeXus: the signal of an NXdata group and its axes, by today's attributes and by the older ones."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from volkit.datasets.arrays.derived import Concatenated
from volkit.datasets.arrays.packing import Packing
from volkit.datasets.formats.hdf5.dialects import generic
from volkit.datasets.formats.hdf5.tree import Tree, parent
from volkit.datasets.metadata import attributes, axes
from volkit.datasets.metadata.scan import Scan
from volkit.errors import FileError

_BLOCK = r"data_\d{6}"  # a detector's master file links to its frames in blocks
_MAX_GROUPS = 200


def recognises(tree: Tree) -> bool:
    return "default" in tree.root.attrs or any(
        _class(tree, f"/{key}") for key in ["", *tree.children("/", 20)]
    )


def _class(tree: Tree, name: str) -> str:
    """Returns an entry's NX_class, or "" if it has none or cannot be reached."""
    with suppress(FileError):
        return attributes.text(tree.attributes(name).get("NX_class"))
    return ""


def candidates(tree: Tree) -> list[str]:
    signals = [name for group in _data_groups(tree) if (name := _signal(tree, group))]
    found: list[str] = []
    for name in signals:
        try:
            found += [name] * tree.is_volume(name)
        except FileError:
            if not found:
                raise
    if not found:
        return []
    rest = generic.others(tree, found)
    return found + [name for name in rest if not re.fullmatch(_BLOCK, name.rpartition("/")[2])]


def _data_groups(tree: Tree, top: str = "") -> Iterator[str]:
    """Yields the NXdata groups, the default one first.

    Each is visited once, however many links lead to it.
    """
    waiting, seen = [top], set[object]()
    while waiting and len(seen) < _MAX_GROUPS:
        if (entry := tree.get(group := waiting.pop())) in seen:
            continue
        seen.add(entry)
        if _class(tree, group) == "NXdata" or "signal" in entry.attrs:
            yield group
            continue
        members = _members(tree, group, "NXentry", "NXsubentry", "NXdata")
        default = attributes.text(entry.attrs.get("default"))
        place = default if default.startswith("/") else f"{group}/{default}"
        waiting += [*members[::-1], *[place] * bool(default and tree.is_group(place))]


def _signal(tree: Tree, group: str) -> str | None:
    """Returns the name of a data group's main dataset."""
    keys, named = tree.children(group), attributes.text(tree.attributes(group).get("signal"))
    if named in keys:
        return f"{group}/{named}"
    if blocks := [key for key in keys if re.fullmatch(_BLOCK, key)]:
        return f"{group}/{blocks[0]}"
    for key in keys:
        with suppress(FileError):
            if attributes.number(tree.attributes(f"{group}/{key}").get("signal")) == 1:
                return f"{group}/{key}"
    return f"{group}/data" if "data" in keys else None


def describe(tree: Tree, name: str) -> Scan | None:
    if tree.is_group(name):
        name = next(
            filter(None, (_signal(tree, group) for group in _data_groups(tree, name.rstrip("/")))), name
        )
    if not tree.shape(name):
        return None
    scan, group = generic.describe(tree, name, "NeXus"), parent(name)
    _join_blocks(tree, scan, name)
    for at, key in _axis_names(tree, name, len(scan.axes)).items():
        axis = generic.with_coordinates(tree, axes.named(key), f"{group}/{key}", scan.data.shape[at])
        factor, offset = _scaling(tree, [f"{group}/{key}_"], [()])
        scan.axes[at] = replace(
            axis, step=axis.step and float(axis.step * factor), start=float((axis.start + offset) * factor)
        )
    interpretation = attributes.text(tree.attributes(name).get("interpretation"))
    if interpretation.endswith("-image") and scan.data.shape[-1] in (3, 4):  # as rgb-image
        scan.axes[-1] = axes.named("c")
    if _class(tree, group) == "NXdata":
        factor, offset = _scaling(tree, [f"{name}_", f"{group}/"], [(), scan.data.shape])
        if np.any(factor != 1) or np.any(offset):
            scan.packing = Packing(factor, offset * factor)
    with tree.optional():
        if len(scan.axes) >= 3 and (detector := _detector(tree, scan, name)):
            _add_detector(tree, scan, detector)
    return scan


def _join_blocks(tree: Tree, scan: Scan, name: str) -> None:
    """If `name` is the first block of a detector's frames, makes the scan's data all blocks joined."""
    group, _, key = name.rpartition("/")
    if re.fullmatch(_BLOCK, key) and key == (keys := tree.numbered(group, _BLOCK))[0]:
        blocks = [tree.array(f"{group}/{each}") for each in keys]
        if len({(block.shape[1:], block.dtype) for block in blocks}) > 1:
            raise FileError(f"The blocks of frames in {tree.path} differ in shape or type.")
        scan.data = Concatenated(blocks)


def _axis_names(tree: Tree, name: str, count: int) -> dict[int, str]:
    """Returns the name of each axis' coordinate dataset, by the index of the axis."""
    group = parent(name)
    attrs, found = tree.attributes(group), {}
    listed = attributes.names(attrs.get("axes", tree.attributes(name).get("axes")))
    for at, key in enumerate(listed):
        indices = attributes.numbers(attrs.get(f"{key}_indices"))
        if key != "." and indices.size == 1 and 0 <= indices[0] < count:
            found[int(indices[0])] = key
        elif key != "." and len(listed) == count:
            found[at] = key
    return found if listed else _numbered_axes(tree, name, count)


def _numbered_axes(tree: Tree, name: str, count: int) -> dict[int, str]:
    """Finds the axes by the oldest convention, an attribute `axis` on each.

    The standard counts from the fastest axis, and many programs from the slowest.
    """
    numbered: dict[int, str] = {}
    for key in tree.children(group := parent(name)):
        with suppress(FileError):
            attrs = tree.attributes(f"{group}/{key}")
            number = attributes.number(attrs.get("axis"), 0)
            if number in range(1, count + 1) and (
                number not in numbered or attributes.number(attrs.get("primary")) == 1
            ):
                numbered[int(number)] = key
    shape = tree.shape(name) or ()
    fits = all(
        tree.shape(f"{group}/{key}") in ((shape[-at],), (shape[-at] + 1,)) for at, key in numbered.items()
    )
    return {count - at if fits else at - 1: key for at, key in numbered.items()}


def _scaling(
    tree: Tree, prefixes: list[str], shapes: list[tuple[int, ...]]
) -> tuple[float | np.ndarray, float | np.ndarray]:
    """Returns the factor and the offset by which a value is (stored + offset) * scaling_factor."""

    def field(key: str, default: float) -> float | np.ndarray:
        for place in (prefix + key for prefix in prefixes):
            if tree.shape(place) in (*shapes, (1,)):
                if (values := tree.values(place)) is None:
                    raise FileError(f"{place!r} in {tree.path} scales each voxel, and is too large to apply.")
                return values.astype(float) if values.size > 1 else attributes.number(values, default)
        return default

    return field("scaling_factor", 1.0), field("offset", 0.0)


def _members(tree: Tree, group: str, *kinds: str) -> list[str]:
    """Returns the children of a group that have one of these NX classes."""
    return [
        name for key in tree.children(group, _MAX_GROUPS) if _class(tree, name := f"{group}/{key}") in kinds
    ]


def _detector(tree: Tree, scan: Scan, name: str) -> str | None:
    """Returns the NXdetector of the signal's entry that took these frames, if it can be told."""
    entry = parent(parent(name))
    instruments = _members(tree, entry, "NXinstrument") or [f"{entry}/instrument"]
    detectors = [each for group in instruments for each in _members(tree, group, "NXdetector")]
    if _class(tree, parent(name)) == "NXdetector":
        return parent(name)
    if own := [each for each in detectors if tree.get(f"{each}/data") == tree.get(name)]:
        return own[0]
    is_master = isinstance(scan.data, Concatenated)
    if len(detectors) == 1 and (
        is_master or (name.endswith("/data") and not tree.get(f"{detectors[0]}/data"))
    ):
        return detectors[0]
    return None


def _add_detector(tree: Tree, scan: Scan, detector: str) -> None:
    """Adds a detector's pixel size and missing values to the scan, and a notice of dark and flat frames."""
    for at, letter in ((-2, "y"), (-1, "x")):
        # The pixel's size in the sample comes before its size on the chip.
        owners = f"{parent(parent(detector))}/sample", detector
        found = generic.length_in(tree, [f"{owner}/{letter}_pixel_size" for owner in owners])
        if found and scan.axes[at].step is None:
            scan.axes[at] = axes.Axis(letter, letter, *found)
    # Dectris marks gaps and dead pixels with the greatest value.
    if scan.data.dtype.kind == "u" and tree.is_group(f"{detector}/detectorSpecific"):
        scan.packing = replace(scan.packing, missing=(np.iinfo(scan.data.dtype).max,))
    if others := np.count_nonzero(attributes.numbers(tree.values(f"{detector}/image_key"))):
        scan.guesses.append(
            f"Its image_key marks {others} of the frames as dark, flat or invalid. All are shown."
        )
