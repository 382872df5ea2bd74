"""Tells an HDF5 file's dialect by its content, and has that one read it.

A dialect is a module with `recognises(tree)`, `candidates(tree)`, the names of its volumes with the likeliest
first, and `describe(tree, name)`, which gives None for a name that is not of its kind.
"""

from pathlib import Path
from typing import Any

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

_DIALECTS: tuple[Any, ...] = (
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
    """`header` is the file that the user opened, if that only names this one."""
    with reading(path) as root:
        tree = Tree(path, root, header)
        dialect = next((each for each in _DIALECTS if each.recognises(tree)), generic)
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


def _described(tree: Tree, dialect: Any, name: str) -> Scan | None:
    scan: Scan | None = None if dialect is generic else dialect.describe(tree, name)
    return scan or (generic.describe(tree, name) if isinstance(tree.get(name), h5py.Dataset) else None)


def _candidates(tree: Tree, dialect: Any) -> list[str]:
    return list(dict.fromkeys(dialect.candidates(tree) or generic.candidates(tree)))
