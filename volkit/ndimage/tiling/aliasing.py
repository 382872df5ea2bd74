"""Whether a filter's output and its input share their voxels, in memory or in a file."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from volkit.ndimage.tiling.stores import Store


def overlaps(target: object, sources: Iterable[object]) -> bool:
    """Whether writing `target` may change one of `sources`."""
    return any(_overlap(target, source) for source in sources)


def _overlap(target: object, source: object) -> bool:
    if isinstance(target, np.ndarray) and isinstance(source, np.ndarray):
        return np.may_share_memory(target, source) or _mapped_file(target) == (_mapped_file(source) or False)
    if not isinstance(source, Store):
        return False
    if not isinstance(target, Store):
        return _place(source.data) is None and _mapped_file(target) is not None
    places = _place(target.data), _place(source.data)
    if None not in places:
        return places[0] == places[1]
    # A dask array or a virtual dataset may be a view of anything that holds data.
    return target.data is source.data or _holds_data(target.data)


def _mapped_file(array: Any) -> str | None:
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    name = getattr(array, "filename", None)
    return os.path.realpath(name) if name else None


def _is_hdf5(data: object) -> bool:
    return type(data).__module__.startswith("h5py")


def _place(data: Any) -> object:
    """The same for two handles of one HDF5 or Zarr dataset. None if it is not known."""
    if hasattr(data, "store_path"):
        root = getattr(data.store, "root", None)
        return Path(root, data.path).resolve() if root else None
    return data.id if _is_hdf5(data) and not getattr(data, "is_virtual", True) else None


def _holds_data(data: Any) -> bool:
    if _is_hdf5(data):
        return bool(data.is_virtual or data.id.get_storage_size())
    return bool(getattr(data, "nchunks_initialized", 0))
