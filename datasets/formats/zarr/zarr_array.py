"""A Zarr array that opens its store for each read."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from volkit.boxes import Box, shape_of, slices
from volkit.datasets import faults
from volkit.datasets.arrays.changes import FileVersion, OpeningTime
from volkit.datasets.arrays.lazy import LazyArray


class ZarrArray(LazyArray):
    """It may grow along its first axis. Any other change to it is refused."""

    def __init__(self, path: Path, name: str, array: Any) -> None:
        super().__init__(array.shape, array.dtype, array.chunks)
        self._path, self._name, self._metadata = path.absolute(), name, _metadata(array)
        self._zip, self._opened = FileVersion(path) if path.is_file() else None, OpeningTime()
        if "pickle" in json.dumps(array.metadata.to_dict() | {"attributes": 0}, default=str).lower():
            raise faults.pickled(path)

    def read(self, box: Box) -> np.ndarray:
        with self._zip.unchanged() if self._zip else nullcontext(), open_store(self._path) as store:
            array = node_at(store, self._name)
            is_same = isinstance(array, zarr.Array) and _metadata(array) == self._metadata
            if not is_same or array.shape[0] < self.shape[0]:
                raise faults.changed(self._path)
            voxels = np.asarray(array[slices(box)]).reshape(shape_of(box))
            if not self._zip and any(map(self._opened.precedes_change_of, self._holders(array, box))):
                raise faults.changed(self._path)
            return voxels

    def _holders(self, array: Any, box: Box) -> Iterator[Path]:
        """The files of the chunks that `box` touch, or the folders that would hold them."""
        edges, has_grown = array.shards or array.chunks, array.shape != self.shape
        numbers = [sorted({at // edge for at in span}) for span, edge in zip(box, edges, strict=True)]
        for chunk in product(*numbers):
            file = self._path / self._name / array.metadata.encode_chunk_key(chunk)
            # Growing fills up the last chunks, and adds to the folders.
            if not has_grown:
                yield next(filter(Path.exists, (file, *file.parents)))
            elif (chunk[0] + 1) * edges[0] <= self.shape[0] and file.exists():
                yield file

    def files(self) -> set[Path]:
        return {self._path}


def _metadata(array: Any) -> str:
    """All but the length of the first axis."""
    return json.dumps(array.metadata.to_dict() | {"shape": array.shape[1:]}, default=str, sort_keys=True)


@contextmanager
def open_store(path: Path) -> Iterator[Any]:
    """It is never made from a name, which zarr might take for an address."""
    store = (
        zarr.storage.LocalStore(path, read_only=True)
        if path.is_dir()
        else zarr.storage.ZipStore(path, mode="r")
    )
    try:
        yield store
    finally:
        with suppress(AttributeError):  # of a zip file that was never read
            store.close()


def node_at(store: Any, name: str) -> Any:
    """The array or group, or None if there is none."""
    if {".", ".."} & set(name.split("/")):
        return None
    with suppress(FileNotFoundError, zarr.errors.ContainsGroupError, zarr.errors.NodeTypeValidationError):
        return zarr.open_array(store, path=name, mode="r")
    with suppress(FileNotFoundError):
        return zarr.open_group(store, path=name, mode="r", use_consolidated=False)
    return None
