"""Detects whether a filter's output shares voxels with its input, in memory or in a file."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from volkit.ndimage.tiling.stores import Store


def overlaps(target: object, sources: Iterable[object]) -> bool:
    """Returns whether writing `target` may change one of `sources`."""
    return any(_overlap(target, source) for source in sources)


def _overlap(target: object, source: object) -> bool:
    if isinstance(target, np.ndarray) and isinstance(source, np.ndarray):
        return np.may_share_memory(target, source) or _mapped_file(target) == (_mapped_file(source) or False)
    if not isinstance(source, Store):
        return False
    if not isinstance(target, Store):
        return _identity(source) is None and _mapped_file(target) is not None
    identities = _identity(target), _identity(source)
    if None not in identities:
        return identities[0] == identities[1]
    # A dask array or a virtual dataset may be a view of anything that holds data.
    return target.data is source.data or _holds_data(target)


def _mapped_file(array: object) -> str | None:
    """Returns the path of the file behind a memory map or a view of one, and else None."""
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    name = getattr(array, "filename", None)
    return os.path.realpath(name) if name else None


def _is_hdf5(data: object) -> bool:
    return type(data).__module__.startswith("h5py")


def _identity(store: Store) -> object:
    """Returns a key that is equal for all handles of one HDF5 or Zarr dataset, or None if there is none."""
    data = store.data
    if hasattr(data, "store_path"):
        root = getattr(data.store, "root", None)
        return Path(root, data.path).resolve() if root else None
    return data.id if _is_hdf5(data) and not getattr(data, "is_virtual", True) else None


def _holds_data(store: Store) -> bool:
    """Returns whether an HDF5 or Zarr dataset has been written to, or is virtual."""
    data = store.data
    if _is_hdf5(data):
        return bool(data.is_virtual or data.id.get_storage_size())
    return bool(getattr(data, "nchunks_initialized", 0))
