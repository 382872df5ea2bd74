"""The lazy array for a Zarr array, and access to its store."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import product
from pathlib import Path
from typing import TypeAlias

import numpy as np
import zarr
from zarr.abc.store import Store

from volkit.boxes import Box, shape_of, slices
from volkit.datasets import file_errors
from volkit.datasets.arrays.changes import FileVersion, OpeningTime
from volkit.datasets.arrays.lazy import LazyArray

ZarrNode: TypeAlias = zarr.Array | zarr.Group | None  # what a name in a store leads to


class ZarrArray(LazyArray):
    """An array that opens its store anew for each read.

    It may grow along its first axis, but any other change to it is refused.
    """

    def __init__(self, path: Path, name: str, array: zarr.Array) -> None:
        super().__init__(array.shape, array.dtype, array.chunks)
        self._path, self._name, self._metadata = path.absolute(), name, _metadata(array)
        self._zip, self._opened = FileVersion(path) if path.is_file() else None, OpeningTime()
        if "pickle" in json.dumps(array.metadata.to_dict() | {"attributes": 0}, default=str).lower():
            raise file_errors.pickled(path)

    def read(self, box: Box) -> np.ndarray:
        with self._zip.unchanged() if self._zip else nullcontext(), open_store(self._path) as store:
            array = node_at(store, self._name)
            if (
                not isinstance(array, zarr.Array)
                or _metadata(array) != self._metadata
                or array.shape[0] < self.shape[0]
            ):
                raise file_errors.changed(self._path)
            voxels = np.asarray(array[slices(box)]).reshape(shape_of(box))
            if not self._zip and any(map(self._opened.precedes_change_of, self._chunk_files(array, box))):
                raise file_errors.changed(self._path)
            return voxels

    def _chunk_files(self, array: zarr.Array, box: Box) -> Iterator[Path]:
        """Yields the files of the chunks that `box` touches, or the folders that would hold them."""
        edges, has_grown = array.shards or array.chunks, array.shape != self.shape
        numbers = [sorted({at // edge for at in side}) for side, edge in zip(box, edges, strict=True)]
        for chunk in product(*numbers):
            file = self._path / self._name / array.metadata.encode_chunk_key(chunk)
            # Growing the array changes its last chunks and its folders, so those are not checked then.
            if not has_grown:
                yield next(filter(Path.exists, (file, *file.parents)))
            elif (chunk[0] + 1) * edges[0] <= self.shape[0] and file.exists():
                yield file

    def files(self) -> set[Path]:
        return {self._path}


def _metadata(array: zarr.Array) -> str:
    """Returns the array's metadata as JSON, without the length of the first axis."""
    return json.dumps(array.metadata.to_dict() | {"shape": array.shape[1:]}, default=str, sort_keys=True)


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Yields a folder's or a zip file's store.

    It is never made from a name, which zarr might take for a URL.
    """
    store = (
        zarr.storage.LocalStore(path, read_only=True)
        if path.is_dir()
        else zarr.storage.ZipStore(path, mode="r")
    )
    try:
        yield store
    finally:
        with suppress(AttributeError):  # raised for a zip file that was never read
            store.close()


def node_at(store: Store, name: str) -> ZarrNode:
    """Returns the array or group `name`, or None if there is none or the name would leave the store."""
    if {".", ".."} & set(name.split("/")):
        return None
    with suppress(FileNotFoundError, zarr.errors.ContainsGroupError, zarr.errors.NodeTypeValidationError):
        return zarr.open_array(store, path=name, mode="r")
    with suppress(FileNotFoundError):
        return zarr.open_group(store, path=name, mode="r", use_consolidated=False)
    return None
