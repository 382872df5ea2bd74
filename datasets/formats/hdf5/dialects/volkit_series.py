"""Reads the snapshots of a `vk.SeriesWriter` from the series' own folder, whatever the two are called now."""

import re
from pathlib import Path

import numpy as np

from volkit.boxes import Box
from volkit.datasets import file_errors
from volkit.datasets.arrays.changes import FileVersion
from volkit.datasets.arrays.derived import Stacked
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.formats.hdf5.access import reading
from volkit.datasets.formats.hdf5.hdf5_array import Hdf5Array
from volkit.datasets.formats.hdf5.tree import Tree
from volkit.errors import MissingFileError

SNAPSHOT = r"[0-9]{6,}(\.[0-9a-f]+)?\.(h5|vtkhdf)"  # its number, and the id of the run that wrote it


def folder_of(series: Path) -> Path:
    return series.with_name(f"{series.name}.frames")


def snapshots(tree: Tree, name: str) -> LazyArray | None:
    """Returns the stacked snapshots, or None unless the dataset `name` consists of a series' links.

    HDF5 would follow the links by the name that the folder once had, which may now be another run's.
    """
    dataset = tree.get(name)
    if not dataset.is_virtual:
        return None
    links = dataset.id.get_create_plist()
    named = [
        Path(links.get_virtual_filename(at).replace("%%", "%")) for at in range(links.get_virtual_count())
    ]
    # A series of one snapshot may have no axis for time.
    if len(named) not in (1, len(dataset)) or not all(re.fullmatch(SNAPSHOT, each.name) for each in named):
        return None
    link = Path(dataset.file.filename).absolute()
    series = link.resolve()
    # A series that was moved alone, to another name or into a store, has left its snapshots where they were.
    folders = folder_of(series), folder_of(link), *(each.parent / named[0].parent for each in (series, link))
    for folder in folders:
        paths = [folder / each.name for each in named]
        if present := [path for path in paths if path.is_file()]:
            break
    else:
        raise _missing(tree.path, folder_of(series) / named[0].name)
    if lost := sorted(set(paths) - set(present)):
        count = f"In all, {len(lost)} of its {len(paths)} snapshots are."
        tree.notices.append(f"{_missing(tree.path, lost[0])} {count}")
    with reading(present[0]) as file:
        first = Hdf5Array(present[0], name, file[name])
    found, version = {path: first.sibling(name, path) for path in present}, FileVersion(tree.path)
    return Stacked([_Snapshot(version, path, found.get(path), first) for path in paths])


def _missing(series: Path, snapshot: Path) -> MissingFileError:
    return MissingFileError(f"{series} takes its voxels from {snapshot}, which is missing.")


class _Snapshot(LazyArray):
    """One time point, whose file may be missing.

    The series' own file changes with each snapshot that is added, so it is checked only to explain a missing
    one.
    """

    def __init__(self, series: FileVersion, path: Path, array: LazyArray | None, like: LazyArray) -> None:
        super().__init__(like.shape, like.dtype, like.chunks)
        self._series, self._path, self._array = series, path, array

    def read(self, box: Box) -> np.ndarray:
        if self._array and self._path.exists():
            return self._array.read(box)
        if self._series.has_changed:
            raise file_errors.changed(self._series.path)
        raise _missing(self._series.path, self._path)

    def files(self) -> set[Path]:
        return {self._series.path, self._path}
