"""MINC2: named dimensions with direction cosines, and integers scaled slice by slice."""

from dataclasses import replace

import numpy as np

from volkit.datasets.arrays.packing import Packing
from volkit.datasets.formats.hdf5.tree import Tree, parent
from volkit.datasets.metadata import attributes, axes
from volkit.datasets.metadata.axes import RAS_TO_LPS, Axis
from volkit.datasets.metadata.scan import Scan

_IMAGE = "/minc-2.0/image/0/image"


def recognises(tree: Tree) -> bool:
    return "minc-2.0" in tree.root


def candidates(tree: Tree) -> list[str]:
    return [_IMAGE]


def describe(tree: Tree, name: str) -> Scan | None:
    if name != _IMAGE:
        return None
    data = tree.array(name)
    order = attributes.names(tree.attributes(name)["dimorder"])[: len(data.shape)]
    scan = Scan(
        "MINC2", data, [_axis(tree, key, size) for key, size in zip(order, data.shape, strict=True)], name
    )
    starts = [np.multiply(axis.direction, axis.start) for axis in scan.axes if axis.direction]
    z, y, x = sum(starts, np.zeros(3)).tolist()
    scan.origin = z, y, x
    scan.hints["convention"] = "RAS" if starts else None
    if data.dtype.kind in "iu":
        scan.packing = _packing(tree, name, order)
    return scan


def _axis(tree: Tree, key: str, size: int) -> Axis:
    attrs = tree.attributes(name := f"/minc-2.0/dimensions/{key}")
    axis = axes.named(
        key,
        step=attributes.number(attrs.get("step"), 1.0),
        start=attributes.number(attrs.get("start"), 0.0),
        unit=attributes.text(attrs.get("units")),
    )
    if attributes.text(attrs.get("spacing")).startswith("irregular") and tree.shape(name) == (size,):
        values = tree.values(name)
        axis = axis if values is None else axes.with_coordinates(axis, values, size)
    if axis.role not in tuple("xyz"):
        return axis
    cosines = attributes.numbers(attrs.get("direction_cosines", np.eye(3)["xyz".index(axis.role)]))
    return replace(axes.with_step(axis, RAS_TO_LPS @ cosines), step=axis.step, unit=axis.unit or "mm")


def _packing(tree: Tree, name: str, order: list[str]) -> Packing:
    """Returns the scaling that maps the valid range of the stored values onto image-min to image-max."""
    dataset = tree.get(name)

    def end(key: str) -> float | np.ndarray | None:
        """Reads image-min or image-max as a number, or as an array that broadcasts against the image."""
        values = tree.values(place := f"{parent(name)}/{key}")
        if values is None or values.size == 1:
            return attributes.number(values)
        own = attributes.names(tree.attributes(place).get("dimorder"))[: values.ndim] or order[: values.ndim]
        aligned = values.transpose(np.argsort([order.index(each) for each in own]))
        return aligned.reshape(
            [size if each in own else 1 for each, size in zip(order, dataset.shape, strict=True)]
        )

    least, greatest = end("image-min"), end("image-max")
    if least is None or greatest is None:
        return Packing()
    whole, attrs = np.iinfo(dataset.dtype), dataset.attrs
    ends = [
        attributes.number(attrs.get(key), end)
        for key, end in (("valid_min", whole.min), ("valid_max", whole.max))
    ]
    low, high = sorted(attributes.numbers(attrs.get("valid_range", ends)).tolist())
    slope = (greatest - least) * (1 / (high - low))
    return Packing(slope, least - low * slope)
