"""VTKHDF ImageData: arrays of points or of cells, with a leading axis for time if there are steps."""

import re

import numpy as np

from volkit.boxes import whole
from volkit.datasets.arrays.derived import Cropped, Expanded, Picked, Stacked
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.formats.hdf5.dialects import volkit_file, volkit_series
from volkit.datasets.formats.hdf5.tree import Tree, parent
from volkit.datasets.metadata import attributes, axes
from volkit.datasets.metadata.axes import Axis
from volkit.datasets.metadata.scan import Scan
from volkit.errors import FileError

TOP = "/VTKHDF"

_GROUPS = f"{TOP}/PointData", f"{TOP}/CellData"
_TIMES = f"{TOP}/Steps/Values"


def recognises(tree: Tree) -> bool:
    return "VTKHDF" in tree.root


def candidates(tree: Tree) -> list[str]:
    """Returns the point and cell arrays: volkit's fields in their order, or the active scalars first."""
    _check_type(tree)
    names = [f"{group}/{key}" for group in _GROUPS for key in tree.children(group)]
    names.sort(
        key=lambda name: (not _is_active(tree, name, "Scalars"), name.rpartition("/")[2].startswith("vtk"))
    )
    return [*(f"{_GROUPS[0]}/{field}" for field in volkit_file.field_names(tree)), *names]


def _is_active(tree: Tree, name: str, kind: str) -> bool:
    """Returns whether an array is marked as the Scalars or the Vectors, by its group or by itself."""
    is_named = name.rpartition("/")[2] == attributes.text(tree.attributes(parent(name)).get(kind))
    return is_named or attributes.text(tree.attributes(name).get("Attribute")).lower() == kind.lower()


def stored_channels(vector_axes: str) -> list[int]:
    """Returns where VTK keeps the components that point along these axes."""
    return ["xyz".index(axis) for axis in vector_axes]


def _check_type(tree: Tree) -> None:
    attrs = tree.attributes(TOP)
    kind = attributes.text(attrs.get("Type")) or (
        "ImageData" if "WholeExtent" in attrs else "UnstructuredGrid"
    )
    if kind != "ImageData":
        raise FileError(
            f"{tree.path} is no volume: it is VTKHDF of type {kind[:80]!r}. "
            "Make it ImageData, as with ParaView's Resample To Image."
        )


def describe(tree: Tree, name: str) -> Scan | None:
    name = next((group + name for group in _GROUPS if tree.shape(group + name)), name)
    if not (parts := re.fullmatch(rf"{TOP}/(PointData|CellData)/([^/]+)", name)) or not tree.shape(name):
        return None
    _check_type(tree)
    attrs, is_cells = tree.attributes(TOP), parts[1] == "CellData"
    extent = attributes.numbers(attrs["WholeExtent"]).reshape(3, 2)
    direction = attributes.numbers(attrs.get("Direction", np.eye(3))).reshape(3, 3)
    spacing = attributes.numbers(attrs.get("Spacing", np.ones(3)))
    columns = direction * spacing
    origin = attributes.numbers(attrs.get("Origin", np.zeros(3))) + columns @ (extent[:, 0] + is_cells / 2)
    if volkit_file.is_volkits(tree, tree.attributes(name)):
        return _own(tree, name, spacing[::-1], origin[::-1], direction[::-1, ::-1])
    data, times = _over_time(tree, tree.array(name), f"{TOP}/Steps/{parts[1]}Offsets/{parts[2]}")
    space = axes.from_matrix(columns, "")[::-1]
    sizes = tuple(int(max(high - low + (not is_cells), 1)) for low, high in extent[::-1])
    if data.shape[len(times) :][:3] != sizes:  # a flat image leaves its thin axes out
        space = [axis for axis, size in zip(space, sizes, strict=True) if size > 1]
    components = axes.lettered("c" * (len(data.shape) - len(times) - len(space)))
    scan = Scan("VTKHDF", data, [*times, *space, *components], name, origin=axes.reversed_triple(origin))
    if components and data.shape[-1] == 3 and _is_active(tree, name, "Vectors"):
        scan.hints["vector_axes"], scan.channel_names = "xyz", list("xyz")
    return scan


def _own(tree: Tree, name: str, spacing: np.ndarray, origin: np.ndarray, direction: np.ndarray) -> Scan:
    """Describes an array that volkit wrote, with the thin axes and the order of components that it had."""
    letters = attributes.text(tree.attributes(name)["axes"])
    snapshots = volkit_series.snapshots(tree, name)
    letters = f"t{letters.lstrip('t')}" if snapshots else letters
    full = [axis for axis in "tzyxc" if axis in letters + "zyx"]
    data = Expanded(snapshots or tree.array(name), [axis in letters for axis in full])
    scan = Scan("VTKHDF", data, axes.lettered("".join(full)), name)
    volkit_file.add_description(tree, scan, spacing, origin, direction, _TIMES)
    if vector_axes := scan.hints.get("vector_axes"):
        scan.data = Picked(data, stored_channels(vector_axes))
    return scan


def _over_time(tree: Tree, data: LazyArray, offsets_name: str) -> tuple[LazyArray, list[Axis]]:
    """Returns the array by time step, and its time axis if it has one.

    A step's offset says which entry it shows, so that one entry may serve several steps.
    """
    if not tree.is_group(f"{TOP}/Steps"):
        return data, []
    times = tuple(attributes.numbers(tree.values(_TIMES)))
    offsets = attributes.numbers(tree.values(offsets_name)).astype(int).tolist()
    if (
        offsets
        and offsets != list(range(data.shape[0]))
        and 0 <= min(offsets) <= max(offsets) < data.shape[0]
    ):
        data = Stacked([Cropped(data, [offset, *whole(data.shape[1:])]) for offset in offsets])
    return data, [Axis("t", "t", coordinates=times)]
