"""Joins the datasets of dialects that keep each time point and channel in one of its own."""

from collections.abc import Sequence

from volkit.datasets.arrays.derived import Stacked
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.formats.hdf5.tree import Tree


def chosen(names: Sequence[str], wanted: str | None) -> list[str]:
    """Returns the time points or channels to open.

    Naming the first opens all; naming another opens that one.
    """
    return list(names) if not wanted or wanted == names[0] else [wanted] if wanted in names else []


def stacked(tree: Tree, names: Sequence[str], counts: tuple[int, int]) -> LazyArray:
    """Stacks the datasets `names`, in the order of (t, c).

    Only the first is opened now, however many there are.
    """
    first = tree.array(names[0])
    return Stacked([first.sibling(name) for name in names], counts)
