"""Reads a file of no dialect: any dataset may be the volume, and its own attributes describe it."""

from volkit.datasets.formats.hdf5 import dimension_scales
from volkit.datasets.formats.hdf5.dialects import ilastik, volkit_file
from volkit.datasets.formats.hdf5.tree import Tree, parent
from volkit.datasets.metadata import attributes, axes, conventions, dataset_choice
from volkit.datasets.metadata.scan import Scan
from volkit.errors import FileError


def candidates(tree: Tree) -> list[str]:
    """Returns the file's volumes, the likeliest first.

    Raises if there are none, or the likely one is lost.
    """
    inventory = tree.inventory
    lost = [error for name, error in inventory.lost.items() if not dataset_choice.is_auxiliary(name)]
    if lost and all(map(dataset_choice.is_auxiliary, inventory.volumes)):
        raise lost[0]
    if not inventory.volumes:
        if inventory.is_partial:
            raise FileError(
                f"{tree.path} has too many entries to search for a volume. Give its path with --dataset."
            )
        listing = f" ({'; '.join(inventory.others[:3])})" if inventory.others else ""
        raise FileError(f"{tree.path} holds no volume: no dataset of real numbers has 3 to 5 axes{listing}.")
    return others(tree, [])


def others(tree: Tree, named: list[str]) -> list[str]:
    """Returns the file's volumes, the likeliest first, without those `named` under any of their links."""
    taken = {tree.get(name) for name in named}
    tree.notices += [str(error) for error in list(tree.inventory.lost.values())[:3]]
    return [
        name
        for name in dataset_choice.ranked(tree.inventory.volumes)
        if not taken or tree.get(name) not in taken
    ]


def describe(tree: Tree, name: str, format: str = "HDF5") -> Scan:
    """Describes a dataset by the usual attributes and its dimension scales. `format` is the name to show."""
    if scan := volkit_file.describe(tree, name):
        return scan
    data, attrs = tree.array(name), tree.attributes(name)
    scan = Scan(format, data, conventions.named_axes(attrs, len(data.shape)), name)
    conventions.add_packing(scan, attrs)
    ilastik.add_axes(scan, attrs)
    scan.axes = dimension_scales.described(tree, name, scan.axes)
    if not conventions.has_spacing(scan):
        _add_spacing(tree, name, scan)
    return scan


def _add_spacing(tree: Tree, name: str, scan: Scan) -> None:
    """Takes the spacing from the dataset's attributes, or else from those of the nearest group above it."""
    owner = name
    while not conventions.add_spacing(scan, tree.attributes(owner)):
        if not owner:
            return
        owner = parent(owner)


def with_coordinates(tree: Tree, axis: axes.Axis, name: str, size: int) -> axes.Axis:
    """Returns `axis` with the positions in the dataset `name`, if there is one that fits."""
    with tree.optional():
        values = tree.values(name) if tree.shape(name) in ((size,), (size + 1,)) else None
        if values is not None and values.dtype.kind in "iuf":
            return conventions.coordinate_axis(axis, tree.attributes(name), values, size)
    return axis


def length_in(tree: Tree, names: list[str]) -> tuple[float, str] | None:
    """Returns the value and the unit of the first of these datasets that holds a length above zero."""
    for name in names:
        with tree.optional():
            if (length := attributes.number(tree.values(name), 0)) > 0:
                return length, attributes.text(tree.attributes(name).get("units"))
    return None
