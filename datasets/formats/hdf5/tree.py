"""An open HDF5 file as the dialects see it: entries by name, and a bounded survey of its datasets."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from volkit.datasets import limits
from volkit.datasets.formats.hdf5.access import encoded, entry_at, follow
from volkit.datasets.formats.hdf5.external_sources import load_filters, located_sources, readable_files
from volkit.datasets.formats.hdf5.stored_array import StoredArray
from volkit.datasets.metadata import dataset_choice
from volkit.datasets.metadata.attributes import Attributes
from volkit.errors import FileError

_USUAL_NAMES = "volume", "raw", "data", "image", "stack", "exchange", "entry"


@dataclass
class Survey:
    volumes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)  # descriptions of datasets that are none
    lost: dict[str, FileError] = field(default_factory=dict)
    is_partial: bool = False


class Tree:
    """Names are whole paths of links. An entry's own `name` may be one in another file."""

    def __init__(self, path: Path, root: Any, header: Path | None) -> None:
        self.path, self.root, self.header = path, root, header
        self.notices: list[str] = []
        self._children: dict[tuple[str, int], list[str]] = {}

    def get(self, name: str) -> Any:
        return entry_at(self.root, self.path, name)

    def attributes(self, name: str) -> Attributes:
        entry = self.get(name)
        return {} if entry is None else entry.attrs  # type: ignore[no-any-return, unused-ignore]

    @contextmanager
    def optional(self) -> Iterator[None]:
        """For what only describes the voxels. They open without it."""
        try:
            yield
        except FileError as error:
            self.notices.append(f"Left out a part: {error}")

    def is_group(self, name: str) -> bool:
        return isinstance(self.get(name), h5py.Group)

    def shape(self, name: str) -> tuple[int, ...] | None:
        """None for anything but a dataset."""
        shape: tuple[int, ...] | None = getattr(self.get(name), "shape", None)
        return shape

    def is_volume(self, name: str) -> bool:
        entry = self.get(name)
        return isinstance(entry, h5py.Dataset) and dataset_choice.could_be_volume(
            entry.shape, entry.dtype.kind
        )

    def children(self, name: str, most: int = limits.MOST_ENTRIES) -> list[str]:
        if (name, most) not in self._children:
            group = self.get(name)
            self._children[name, most] = _keys(group, most) if isinstance(group, h5py.Group) else []
        return self._children[name, most]

    def has(self, name: str) -> bool:
        """Whether there is such a link. It opens nothing, so it suits long series."""
        with suppress(KeyError, RuntimeError, ValueError):
            return bool(self.root.id.links.exists(encoded(name)))
        return False

    def numbered(self, name: str, pattern: str) -> list[str]:
        """The children that match, in the order of their numbers."""
        if self.is_group(name):
            limits.check_parts(self.path, len(self.get(name)))
        return [key for key in self.children(name, limits.MOST_PARTS) if re.fullmatch(pattern, key)]

    def values(self, name: str) -> np.ndarray | None:
        """A small dataset, whole."""
        entry = self.get(name)
        if not isinstance(entry, h5py.Dataset) or entry.shape is None or entry.size > limits.MOST_VALUES:
            return None
        readable_files(entry)
        return np.asarray(entry[()])

    def array(self, name: str) -> StoredArray:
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
        return StoredArray(self.path, name, dataset, found)

    @cached_property
    def survey(self) -> Survey:
        """Nearest the root first. Links may form cycles."""
        found, budget = Survey(), limits.MOST_ENTRIES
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
                entry = self._surveyed(group, f"{prefix}/{key}", found)
                if entry is not None and (identity := _identity(entry)) not in seen:
                    seen.add(identity)
                    if isinstance(entry, h5py.Dataset):
                        _note(found, f"{prefix}/{key}", entry)
                    elif isinstance(entry, h5py.Group) and len(entry):
                        waiting.append((f"{prefix}/{key}", entry))
        found.is_partial |= bool(waiting)
        if found.is_partial:
            self.notices.append(
                f"The file has too many entries to look at; saw {limits.MOST_ENTRIES - budget:,}."
            )
        return found

    def _surveyed(self, group: Any, name: str, found: Survey) -> Any:
        try:
            return follow(group, self.path, encoded(name.rpartition("/")[2]))
        except (KeyError, OSError, RuntimeError):
            try:
                return self.get(name)
            except FileError as error:
                found.lost[name] = error
                return None


def _keys(group: Any, most: int) -> list[str]:
    """In the file's own order up to `most`, since HDF5 would sort a million to give the first."""
    keys: list[bytes] = []

    def take(key: bytes) -> bool | None:
        keys.append(key)
        return len(keys) >= most or None

    group.id.links.iterate(take, order=h5py.h5.ITER_NATIVE)
    return sorted((key.decode(errors="surrogateescape") for key in keys), key=dataset_choice.natural_key)


def _identity(entry: Any) -> tuple[Any, ...]:
    """HDF5's own number for a file changes each time that a link opens it."""
    status = Path(os.fsdecode(h5py.h5f.get_name(entry.id))).stat()
    return status.st_dev, status.st_ino, h5py.h5g.get_objinfo(entry.id).objno


def _note(found: Survey, name: str, dataset: Any) -> None:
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
