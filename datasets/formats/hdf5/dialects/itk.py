"""ITK's own layout: the voxels in /ITKImage/0, beside datasets that hold their geometry."""

import re

from volkit.datasets.formats.hdf5.tree import Tree, parent
from volkit.datasets.metadata import attributes, axes
from volkit.datasets.metadata.scan import Scan


def recognises(tree: Tree) -> bool:
    return "ITKImage" in tree.root


def candidates(tree: Tree) -> list[str]:
    return [f"/ITKImage/{key}/VoxelData" for key in tree.numbered("/ITKImage", r"\d+")]


def describe(tree: Tree, name: str) -> Scan | None:
    if not re.fullmatch(r"/ITKImage/\d+/VoxelData", name):
        return None
    data = tree.array(name)
    spacing, origin, directions = (
        attributes.numbers(tree.values(f"{parent(name)}/{key}"))
        for key in ("Spacing", "Origin", "Directions")
    )
    # Each row is where one axis points.
    described, corner = axes.from_itk(directions.reshape(len(spacing), len(spacing)).T * spacing, origin, "")
    components = axes.lettered("c" * (len(data.shape) - len(spacing)))
    return Scan("ITK HDF5", data, described + components, name, origin=corner)
