"""Reads dimension scales: datasets that are attached to another's axes, and hold the positions along them."""

from contextlib import suppress

import h5py

from volkit.datasets import size_limits
from volkit.datasets.formats.hdf5.tree import Tree
from volkit.datasets.metadata import attributes, axes, conventions
from volkit.datasets.metadata.axes import Axis

_NO_VALUES = "This is a netCDF dimension but not a netCDF variable"


def described(tree: Tree, name: str, known: list[Axis]) -> list[Axis]:
    """Returns the `known` axes of the dataset `name`, with the names and positions that its scales give."""
    dataset, result = tree.get(name), list(known)
    for at, references in zip(range(len(known)), dataset.attrs.get("DIMENSION_LIST", ()), strict=False):
        # A dataset that was copied to another file keeps references to nothing.
        with suppress(KeyError, ValueError, RuntimeError, IndexError, TypeError, AttributeError):
            result[at] = _from_scale(known[at], dataset.file[references[0]], dataset.shape[at])
    return result


def _from_scale(axis: Axis, scale: h5py.Dataset, size: int) -> Axis:
    label = attributes.text(scale.attrs.get("NAME"))
    is_empty = label.startswith(_NO_VALUES)
    if not axis.role:
        axis = axes.named(axis.name or ("" if is_empty else label) or scale.name.rpartition("/")[2])
    # An unlimited dimension may be longer than a variable on it. In any other, one more value means edges.
    count = size if scale.maxshape == (None,) else size + 1
    if (
        is_empty
        or scale.ndim != 1
        or not size <= len(scale)
        or size > size_limits.MAX_VALUES
        or scale.dtype.kind not in "iuf"
    ):
        return axis
    if len(scale) > count and scale.maxshape != (None,):
        return axis
    return conventions.coordinate_axis(axis, scale.attrs, scale[:count], size)


def dimensions_of(tree: Tree, name: str) -> list[h5py.Dataset]:
    """Returns the scale of each axis, which shows whether two variables share an axis."""
    dataset = tree.get(name)
    with suppress(KeyError, ValueError, IndexError, AttributeError):
        return [dataset.file[references[0]] for references in dataset.attrs["DIMENSION_LIST"]]
    return []
