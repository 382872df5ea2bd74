"""An open HDF5 file as the dialects see it: its entries by name, and a bounded inventory of its datasets."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import h5py
import numpy as np

from volkit.datasets import size_limits
from volkit.datasets.formats.hdf5.access import encoded, entry_at, follow
from volkit.datasets.formats.hdf5.external_sources import load_filters, located_sources, readable_files
from volkit.datasets.formats.hdf5.hdf5_array import Hdf5Array
from volkit.datasets.metadata import dataset_choice
from volkit.datasets.metadata.attributes import Attributes
from volkit.errors import FileError

_USUAL_NAMES = "volume", "raw", "data", "image", "stack", "exchange", "entry"


@dataclass
class Inventory:
    """What a search of the file found. It is partial if the file has too many entries to look at."""

    volumes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)  # descriptions of the datasets that are no volumes
    lost: dict[str, FileError] = field(default_factory=dict)  # links that cannot be followed
    is_partial: bool = False


class Tree:
    """Looks up the entries of an open file, and collects notices for the user.

    Names are whole paths of links from the root. h5py's own `name` of an entry may be its path in another
    file.
    """

    def __init__(self, path: Path, root: h5py.File, header: Path | None) -> None:
        self.path, self.root, self.header = path, root, header
        self.notices: list[str] = []
        self._children: dict[tuple[str, int], list[str]] = {}

    def get(self, name: str) -> h5py.HLObject:
        """Returns the group or dataset `name`, or None if there is none."""
        return entry_at(self.root, self.path, name)

    def attributes(self, name: str) -> Attributes:
        entry = self.get(name)
        return {} if entry is None else entry.attrs  # type: ignore[no-any-return, unused-ignore]

    @contextmanager
    def optional(self) -> Iterator[None]:
        """Turns a `FileError` in the block into a notice, for metadata that the voxels can do without."""
        try:
            yield
        except FileError as error:
            self.notices.append(f"Left out a part: {error}")

    def is_group(self, name: str) -> bool:
        return isinstance(self.get(name), h5py.Group)

    def shape(self, name: str) -> tuple[int, ...] | None:
        """Returns the shape of the dataset `name`, or None for anything else."""
        shape: tuple[int, ...] | None = getattr(self.get(name), "shape", None)
        return shape

    def is_volume(self, name: str) -> bool:
        entry = self.get(name)
        return isinstance(entry, h5py.Dataset) and dataset_choice.could_be_volume(
            entry.shape, entry.dtype.kind
        )

    def children(self, name: str, most: int = size_limits.MAX_ENTRIES) -> list[str]:
        """Returns up to `most` names in a group, in natural order. Anything but a group has none."""
        if (name, most) not in self._children:
            group = self.get(name)
            self._children[name, most] = _keys(group, most) if isinstance(group, h5py.Group) else []
        return self._children[name, most]

    def has(self, name: str) -> bool:
        """Returns whether there is such a link. It opens nothing, so it suits long series."""
        with suppress(KeyError, RuntimeError, ValueError):
            return bool(self.root.id.links.exists(encoded(name)))
        return False

    def numbered(self, name: str, pattern: str) -> list[str]:
        """Returns the children that match `pattern`, in the order of their numbers."""
        if self.is_group(name):
            size_limits.check_part_count(self.path, len(self.get(name)))
        return [key for key in self.children(name, size_limits.MAX_PARTS) if re.fullmatch(pattern, key)]

    def values(self, name: str) -> np.ndarray | None:
        """Reads a small dataset whole. Returns None for a large one, or for anything else."""
        entry = self.get(name)
        if not isinstance(entry, h5py.Dataset) or entry.shape is None or entry.size > size_limits.MAX_VALUES:
            return None
        readable_files(entry)
        return np.asarray(entry[()])

    def array(self, name: str) -> Hdf5Array:
        """Returns the lazy array of a dataset, and notes any of its sources or filters that are missing."""
        dataset = self.get(name)
        if not isinstance(dataset, h5py.Dataset) or dataset.shape is None:
            raise FileError(f"{self.path} has no dataset {name!r}. It is incomplete or damaged.")
        found, lost = located_sources(dataset)
        if lost and not found:
            raise lost[0]
        if lost:
            count = len(found) + len(lost)
            self.notices.append(f"{lost[0]} In all, {len(lost)} of its {count} sources cannot be read.")
        try:
            load_filters(dataset)
        except FileError as error:
            self.notices.append(str(error))
        return Hdf5Array(self.path, name, dataset, found)

    @cached_property
    def inventory(self) -> Inventory:
        """The file's datasets, found breadth first. Each is visited once, since links may form cycles."""
        found, budget = Inventory(), size_limits.MAX_ENTRIES
        seen, waiting = {_identity(self.root)}, deque([("", self.root)])
        while waiting and budget > 0:
            prefix, group = waiting.popleft()
            # One crowded group must not hide its neighbours.
            keys = _keys(group, max(budget // 2, 1))
            if len(keys) < len(group):
                found.is_partial = True
                keys = [key for key in _USUAL_NAMES if key not in keys and key in group] + keys
            budget -= len(keys)
            for key in keys:
                entry = self._visited_entry(group, f"{prefix}/{key}", found)
                if entry is not None and (identity := _identity(entry)) not in seen:
                    seen.add(identity)
                    if isinstance(entry, h5py.Dataset):
                        _record(found, f"{prefix}/{key}", entry)
                    elif isinstance(entry, h5py.Group) and len(entry):
                        waiting.append((f"{prefix}/{key}", entry))
        found.is_partial |= bool(waiting)
        if found.is_partial:
            self.notices.append(
                f"The file has too many entries to look at; saw {size_limits.MAX_ENTRIES - budget:,}."
            )
        return found

    def _visited_entry(self, group: h5py.Group, name: str, found: Inventory) -> h5py.HLObject | None:
        """Opens an entry for the inventory. A link that cannot be followed is recorded, and gives None."""
        try:
            return follow(group, self.path, encoded(name.rpartition("/")[2]))
        except (KeyError, OSError, RuntimeError):
            try:
                return self.get(name)
            except FileError as error:
                found.lost[name] = error
                return None


def _keys(group: h5py.Group, most: int) -> list[str]:
    """Returns up to `most` names of a group, in natural order.

    They are taken in the file's own order, since HDF5 would sort a million to give the first.
    """
    keys: list[bytes] = []

    def take(key: bytes) -> bool | None:
        keys.append(key)
        return len(keys) >= most or None

    group.id.links.iterate(take, order=h5py.h5.ITER_NATIVE)
    return sorted((key.decode(errors="surrogateescape") for key in keys), key=dataset_choice.natural_key)


def _identity(entry: h5py.HLObject) -> tuple[object, ...]:
    """Identifies an entry across files.

    HDF5's own number for a file changes each time that a link opens it.
    """
    status = Path(os.fsdecode(h5py.h5f.get_name(entry.id))).stat()
    return status.st_dev, status.st_ino, h5py.h5g.get_objinfo(entry.id).objno


def _record(found: Inventory, name: str, dataset: h5py.Dataset) -> None:
    """Records a dataset as a volume or as another array; of those, any with three axes or more come first."""
    try:
        shape, dtype = dataset.shape, dataset.dtype
    except (TypeError, ValueError):  # a type that NumPy lacks
        return
    if dataset_choice.could_be_volume(shape, dtype.kind):
        found.volumes[name] = shape
    else:
        kind = "compound" if dtype.names else dtype.name
        found.others.insert(
            0 if dataset.ndim >= 3 else len(found.others), f"{name[:200]!r} is {shape} {kind}"
        )


def parent(name: str) -> str:
    return name.rpartition("/")[0]
