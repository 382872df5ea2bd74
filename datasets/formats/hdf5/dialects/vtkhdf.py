"""VTKHDF ImageData: arrays of points or of cells, with a leading axis for time if there are steps."""

import re

import numpy as np

from volkit.boxes import whole
from volkit.datasets.arrays.derived import Cropped, Stacked
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.formats.hdf5.tree import Tree, parent
from volkit.datasets.metadata import attributes, axes
from volkit.datasets.metadata.axes import Axis
from volkit.datasets.metadata.scan import Scan
from volkit.errors import FileError

_TOP = "/VTKHDF"


def recognises(tree: Tree) -> bool:
    return "VTKHDF" in tree.root


def candidates(tree: Tree) -> list[str]:
    """Returns the point and cell arrays, the active scalars first."""
    _check_type(tree)
    groups = f"{_TOP}/PointData", f"{_TOP}/CellData"
    names = [f"{group}/{key}" for group in groups for key in tree.children(group)]

    def rank(name: str) -> tuple[bool, bool]:
        key = name.rpartition("/")[2]
        is_active = key == attributes.text(tree.attributes(parent(name)).get("Scalars"))
        is_marked = attributes.text(tree.attributes(name).get("Attribute")).lower() == "scalars"
        return not (is_active or is_marked), key.startswith("vtk")

    return sorted(names, key=rank)


def _check_type(tree: Tree) -> None:
    attrs = tree.attributes(_TOP)
    kind = attributes.text(attrs.get("Type")) or (
        "ImageData" if "WholeExtent" in attrs else "UnstructuredGrid"
    )
    if kind != "ImageData":
        raise FileError(
            f"{tree.path} is no volume: it is VTKHDF of type {kind[:80]!r}. "
            "Make it ImageData, as with ParaView's Resample To Image."
        )


def describe(tree: Tree, name: str) -> Scan | None:
    if not (parts := re.fullmatch(rf"{_TOP}/(PointData|CellData)/([^/]+)", name)) or not tree.shape(name):
        return None
    _check_type(tree)
    attrs, is_cells = tree.attributes(_TOP), parts[1] == "CellData"
    extent = attributes.numbers(attrs["WholeExtent"]).reshape(3, 2)
    direction = attributes.numbers(attrs.get("Direction", np.eye(3))).reshape(3, 3)
    columns = direction * attributes.numbers(attrs.get("Spacing", np.ones(3)))
    origin = attributes.numbers(attrs.get("Origin", np.zeros(3))) + columns @ (extent[:, 0] + is_cells / 2)
    data, times = _over_time(tree, tree.array(name), f"{_TOP}/Steps/{parts[1]}Offsets/{parts[2]}")
    space = axes.from_matrix(columns, "")[::-1]
    sizes = tuple(int(max(high - low + (not is_cells), 1)) for low, high in extent[::-1])
    if data.shape[len(times) :][:3] != sizes:  # a flat image leaves its thin axes out
        space = [axis for axis, size in zip(space, sizes, strict=True) if size > 1]
    components = axes.lettered("c" * (len(data.shape) - len(times) - len(space)))
    return Scan("VTKHDF", data, [*times, *space, *components], name, origin=axes.reversed_triple(origin))


def _over_time(tree: Tree, data: LazyArray, offsets_name: str) -> tuple[LazyArray, list[Axis]]:
    """Returns the array by time step, and its time axis if it has one.

    A step's offset says which entry it shows, so that one entry may serve several steps.
    """
    if not tree.is_group(f"{_TOP}/Steps"):
        return data, []
    times = tuple(attributes.numbers(tree.values(f"{_TOP}/Steps/Values")))
    offsets = attributes.numbers(tree.values(offsets_name)).astype(int).tolist()
    if (
        offsets
        and offsets != list(range(data.shape[0]))
        and 0 <= min(offsets) <= max(offsets) < data.shape[0]
    ):
        data = Stacked([Cropped(data, [offset, *whole(data.shape[1:])]) for offset in offsets])
    return data, [Axis("t", "t", coordinates=times)]
