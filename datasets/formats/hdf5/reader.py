"""Detects an HDF5 file's dialect by its content, and has that dialect describe the volume."""

from pathlib import Path
from typing import Protocol

import h5py

from volkit.datasets.formats.hdf5.access import reading
from volkit.datasets.formats.hdf5.dialects import (
    bigdataviewer,
    data_exchange,
    emd,
    fiji,
    generic,
    imaris,
    itk,
    matlab,
    minc,
    netcdf,
    nexus,
    openpmd,
    volkit_file,
    vtkhdf,
)
from volkit.datasets.formats.hdf5.tree import Tree
from volkit.datasets.metadata import dataset_choice
from volkit.datasets.metadata.scan import Scan


class Dialect(Protocol):
    """The functions of a dialect's module."""

    def recognises(self, tree: Tree) -> bool:
        """Returns whether the file is of this dialect."""

    def candidates(self, tree: Tree) -> list[str]:
        """Returns the names of the file's volumes, the likeliest first."""

    def describe(self, tree: Tree, name: str) -> Scan | None:
        """Returns the volume `name`, or None if that name is not of this dialect's kind."""


# The first that recognises a file reads it. A file of no dialect is left to `generic`.
_DIALECTS: tuple[Dialect, ...] = (
    volkit_file,
    imaris,
    bigdataviewer,
    fiji,
    itk,
    minc,
    vtkhdf,
    openpmd,
    matlab,
    emd,
    data_exchange,
    nexus,
    netcdf,
)


def read(path: Path, wanted: str | None, header: Path | None = None) -> Scan:
    """Describes an HDF5 file. `header` is the file that the user opened, if that only names this one."""
    with reading(path) as root:
        tree = Tree(path, root, header)
        dialect = next((each for each in _DIALECTS if each.recognises(tree)), None)
        name, *others = _candidates(tree, dialect) if wanted is None else ["/" + wanted.strip("/")]
        scan = _described(tree, dialect, name)
        if scan is None:
            # The name of a group stands for the likeliest volume in it.
            names = _candidates(tree, dialect)
            name, *others = [each for each in names if each.startswith(f"{name.rstrip('/')}/")] or [name]
            if (scan := _described(tree, dialect, name)) is None:
                raise dataset_choice.unknown_dataset(path, wanted or name, names)
        scan.alternatives += others
        scan.guesses += dict.fromkeys(tree.notices)
        if root.swmr_mode:
            scan.guesses.append(
                f"{path} is being written. This is what it holds now; open it again for more."
            )
        return scan


def _described(tree: Tree, dialect: Dialect | None, name: str) -> Scan | None:
    """Has the dialect describe `name`, or else describes it as a plain dataset.

    Returns None if it is neither.
    """
    scan = dialect.describe(tree, name) if dialect else None
    return scan or (generic.describe(tree, name) if isinstance(tree.get(name), h5py.Dataset) else None)


def _candidates(tree: Tree, dialect: Dialect | None) -> list[str]:
    return list(dict.fromkeys((dialect and dialect.candidates(tree)) or generic.candidates(tree)))
