"""EMD, of electron microscopes: Berkeley's (0.2 to 1.0), and Velox's image stacks."""

import json
import re
from contextlib import suppress
from dataclasses import replace

from volkit.datasets.formats.hdf5.dialects import generic
from volkit.datasets.formats.hdf5.tree import Tree, parent
from volkit.datasets.metadata import attributes, axes
from volkit.datasets.metadata.axes import Axis
from volkit.datasets.metadata.scan import Scan

_VELOX_IMAGE = r"/Data/Image/[^/]+/Data"


def recognises(tree: Tree) -> bool:
    if "version_major" in tree.root.attrs or ("Version" in tree.root and "Data/Image" in tree.root):
        return True
    return any(_is_berkeley(tree, name) for name in list(tree.inventory.volumes)[:8])


def _is_berkeley(tree: Tree, name: str) -> bool:
    return "emd_group_type" in tree.attributes(parent(name))


def candidates(tree: Tree) -> list[str]:
    names = generic.candidates(tree)
    return sorted(names, key=lambda name: not (_is_berkeley(tree, name) or re.fullmatch(_VELOX_IMAGE, name)))


def describe(tree: Tree, name: str) -> Scan | None:
    if not tree.shape(name):
        return None
    if re.fullmatch(_VELOX_IMAGE, name):
        return Scan("Velox EMD", tree.array(name), _velox_axes(tree, parent(name)), name)
    if not _is_berkeley(tree, name):
        return None
    data, group = tree.array(name), parent(name)
    first = 0 if tree.shape(f"{group}/dim0") else 1
    names = [f"{group}/dim{first + at}" for at in range(len(data.shape))]
    labels = attributes.texts(tree.values(names[-1]))
    # Version 1.0 stores a stack's axis first, and its labels last.
    if labels and first == 0:
        names.insert(0, names.pop())
    described = [_axis(tree, each, size) for each, size in zip(names, data.shape, strict=True)]
    return Scan("EMD", data, described, name, channel_names=labels)


def _axis(tree: Tree, name: str, size: int) -> Axis:
    """Reads an axis from its dataset, which may hold just the first two positions.

    Units are written as [n_m].
    """
    attrs, values = tree.attributes(name), tree.values(name)
    unit = re.sub(r"[\[\]_]", "", attributes.text(attrs.get("units")))
    axis = axes.named(attributes.text(attrs.get("name")), unit="angstrom" if unit == "A" else unit)
    if values is None or values.dtype.kind not in "iuf":
        return axis if values is None else replace(axis, role="c")  # labels
    return axes.with_coordinates(axis, values.ravel(), size)


def _velox_axes(tree: Tree, group: str) -> list[Axis]:
    """Returns the axes y, x and z, since frames come last. Each column of Metadata is one frame's JSON."""
    y, x = axes.lettered("yx")
    with suppress(KeyError, TypeError, ValueError):
        column = tree.get(f"{group}/Metadata")[: 1 << 22, 0]
        result = json.loads(column.tobytes().rstrip(b"\0"))["BinaryResult"]
        y = replace(y, step=float(result["PixelSize"]["height"]), unit=str(result["PixelUnitY"]))
        x = replace(x, step=float(result["PixelSize"]["width"]), unit=str(result["PixelUnitX"]))
    return [y, x, Axis("frame", "z")]
