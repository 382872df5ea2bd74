"""Finds what a dataset needs beyond its own file: virtual sources, external storage and compression filters.

HDF5 silently gives fill values for a lost source, so each one is looked for.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import h5py

from volkit.boxes import Box
from volkit.datasets import file_errors
from volkit.datasets.formats.hdf5.access import entry_at, reading
from volkit.errors import FileError, MissingFileError


def readable_files(dataset: h5py.Dataset, box: Box | None = None) -> set[Path]:
    """Returns the files that hold a dataset's voxels, or just those of `box`, and raises if one is unusable.

    It also loads the filters that they need.
    """
    found: set[Path] = set()
    _visit(dataset, box, found, {}, ())
    return found


def located_sources(dataset: h5py.Dataset) -> tuple[list[Path], list[MissingFileError]]:
    """Returns the source files of a virtual dataset that exist, and an error for each that does not."""
    names = {name for name, _, _ in _mappings(dataset, None)} if dataset.is_virtual else set()
    found, lost = [], []
    for name in sorted(names):
        try:
            found.append(_locate(Path(dataset.file.filename), name))
        except MissingFileError as error:
            lost.append(error)
    return found, lost


def _visit(
    dataset: h5py.Dataset,
    box: Box | None,
    found: set[Path],
    shapes: dict[tuple[Path, str], tuple[int, ...]],
    above: tuple[tuple[Path, str], ...],
) -> None:
    """Checks a dataset and its sources, and adds their files to `found`.

    `shapes` has the sources that were checked already, and `above` those that led here.
    """
    found.add(path := Path(dataset.file.filename))
    load_filters(dataset)
    found.update(_external_storage(dataset, path))
    for file_name, name, reach in _mappings(dataset, box) if dataset.is_virtual else ():
        place = _locate(path, file_name)
        origin, key = f"{path} takes its voxels from {name!r} in {place}", (place.resolve(), name)
        if key in above or len(above) > 16:
            raise FileError(f"{origin}, which leads round in a circle.")
        if key not in shapes:
            with reading(place, swmr=dataset.file.swmr_mode) as file:
                source = entry_at(file, place, name)
                if not isinstance(source, h5py.Dataset):
                    raise FileError(f"{origin}, which has no such dataset.")
                found.add(place)
                _visit(source, None, found, shapes, (*above, key))
                shapes[key] = source.shape
        if any(last >= size for last, size in zip(reach, shapes[key], strict=False)):
            raise FileError(f"{origin}, which has only the shape {shapes[key]}.")


def _mappings(dataset: h5py.Dataset, box: Box | None) -> set[tuple[str, str, tuple[int, ...]]]:
    """Returns each source's file and dataset, and the last index that is taken from it, where known."""
    mappings = set()
    properties = dataset.id.get_create_plist()
    for number in range(properties.get_virtual_count()):
        bounds = _bounds(properties.get_virtual_vspace, number)
        sides = zip(box, *bounds, strict=True) if box and bounds else ()
        if all(side[0] <= last and first <= side[-1] for side, first, last in sides):
            # %b numbers an open-ended series of files, which ends at the first that is missing.
            file_name, name = (
                "%".join(part.replace("%b", "0") for part in text.split("%%"))
                for text in (properties.get_virtual_filename(number), properties.get_virtual_dsetname(number))
            )
            taken = _bounds(properties.get_virtual_srcspace, number)
            mappings.add((file_name, name, taken[1] if taken else ()))
    return mappings


def _bounds(
    get_space: Callable[[int], h5py.h5s.SpaceID], number: int
) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """Returns the first and the last index of a selection, or None if it is open-ended."""
    with suppress(RuntimeError, ValueError, OSError):
        bounds = get_space(number).get_select_bounds()
        return bounds if bounds and max(bounds[1], default=0) < 2**62 else None
    return None


def _locate(owner: Path, name: str) -> Path:
    """Finds a source file by looking where HDF5 does, in the same order."""
    if name == ".":
        return owner
    named = Path(name)
    prefixes = os.environ.get("HDF5_VDS_PREFIX", "").replace("${ORIGIN}", str(owner.parent)).split(os.pathsep)
    folders: list[str | Path] = [*filter(None, prefixes), owner.parent, ".", owner.resolve().parent]
    relative = named.name if named.is_absolute() else name
    places = [Path(folder, relative) for folder in folders]
    for place in [named] * named.is_absolute() + places:
        if place.exists():
            return file_errors.checked_source(owner, place)
    raise MissingFileError(f"{owner} takes its voxels from {name!r}, which is missing.")


def _external_storage(dataset: h5py.Dataset, path: Path) -> list[Path]:
    """Returns the plain files that hold a dataset's bytes. A short one raises; HDF5 would give zeros."""
    places, left = [], dataset.size * dataset.dtype.itemsize if dataset.external else 0
    for name, offset, size in dataset.external or ():
        prefix = os.environ.get("HDF5_EXTFILE_PREFIX", "").replace("${ORIGIN}", str(path.parent))
        places.append(place := file_errors.checked_source(path, Path(prefix, name)))
        if place.stat().st_size < offset + min(size, left):
            raise file_errors.truncated(place)
        left -= min(size, left)
    return places


def load_filters(dataset: h5py.Dataset) -> None:
    """Imports hdf5plugin if the dataset needs one of its filters, and raises if a filter is still missing."""
    properties = dataset.id.get_create_plist()
    for number, _, _, name in map(properties.get_filter, range(properties.get_nfilters())):
        if not h5py.h5z.filter_avail(number):
            with suppress(ImportError):
                import hdf5plugin  # noqa: F401  (registers its filters)
        if not h5py.h5z.filter_avail(number):
            label = name.decode(errors="replace")
            raise FileError(
                f"{dataset.file.filename} is compressed with HDF5 filter {number} {label!r}, "
                "which is not installed. Update hdf5plugin, or set HDF5_PLUGIN_PATH to the filter's folder."
            )
