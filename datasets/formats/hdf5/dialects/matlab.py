"""MATLAB 7.3. Its arrays are column-major, so the pages of A(row, column, page) come first, as z."""

from volkit.datasets.formats.hdf5.dialects import generic
from volkit.datasets.formats.hdf5.tree import Tree
from volkit.datasets.metadata import attributes, dataset_choice
from volkit.datasets.metadata.scan import Scan
from volkit.errors import FileError

_NUMERIC = {
    "double",
    "single",
    "logical",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}


def recognises(tree: Tree) -> bool:
    with tree.path.open("rb") as file:
        return file.read(6) == b"MATLAB"


def candidates(tree: Tree) -> list[str]:
    names = [name for name in dataset_choice.ranked(tree.inventory.volumes) if _is_numeric(tree, name)]
    if tree.inventory.volumes and not names:
        raise FileError(f"{tree.path} holds no volume: its arrays of 3 to 5 axes are text or objects.")
    return names


def describe(tree: Tree, name: str) -> Scan | None:
    if tree.shape(name) is None:
        return None
    if not _is_numeric(tree, name):
        raise FileError(f"{name!r} in {tree.path} is no volume: it is empty, text or an object.")
    return generic.describe(tree, name, "MATLAB 7.3")


def _is_numeric(tree: Tree, name: str) -> bool:
    """Returns whether a dataset is numeric to MATLAB, which stores text and empty arrays as numbers too."""
    attrs = tree.attributes(name)
    return attributes.text(attrs.get("MATLAB_class", "double")) in _NUMERIC and not attrs.get(
        "MATLAB_empty", 0
    )
