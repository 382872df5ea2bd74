"""Grids that are read and written in parts: HDF5, Zarr, and anything else that can be sliced."""

import math
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.checks import Shape
from volkit.errors import FileError, VolkitError
from volkit.opencl.field import Field

_SCRATCH = "a temporary file (TMPDIR says where)"
_SCRATCH_CHUNK = 32, 64, 256
_READ_AHEAD_BYTES = 96 << 20


def is_lazy(data: object) -> bool:
    """Other libraries' arrays in memory, such as torch's, have types that are not NumPy's."""
    sliceable = all(hasattr(data, name) for name in ("shape", "dtype", "__getitem__"))
    in_memory = isinstance(data, np.ndarray | np.generic | Field) or hasattr(data, "iloc")
    return sliceable and not in_memory and isinstance(data.dtype, np.dtype)  # type: ignore[attr-defined]


class Store:
    """A dataset, with leading axes added up to three. `name` is for errors."""

    def __init__(self, data: Any, name: str) -> None:
        self.data, self.dtype, self._name, self._added = data, data.dtype, name, 3 - len(data.shape)
        self.shape = (1,) * self._added + tuple(data.shape)
        # Zarr writes a whole shard at a time. Dask lists every chunk's size.
        chunks = getattr(data, "shards", None) or getattr(data, "chunks", None) or (1,) * len(data.shape)
        self.chunks = (1,) * self._added + tuple(int(np.ravel(size)[0]) for size in chunks)

    def __getitem__(self, where: tuple[slice, ...]) -> NDArray[Any]:
        with _failures(f"read {self._name}"):
            return checks.voxel_array(self.data[where[self._added :]])[(None,) * self._added]

    def __setitem__(self, where: tuple[slice, ...], voxels: NDArray[Any]) -> None:
        with _failures(f"write {self._name}"):
            self.data[where[self._added :]] = voxels[(0,) * self._added]


Grid = Field | NDArray[Any] | Store


class Tally:
    """Takes a grid's parts, and keeps only their sum."""

    total = 0.0

    def __setitem__(self, where: object, voxels: NDArray[Any]) -> None:
        self.total += float(voxels.sum(dtype=np.float64))


@contextmanager
def _failures(action: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        if isinstance(error, VolkitError):
            raise
        number = getattr(error, "errno", None)
        reason = os.strerror(number) if number else " ".join(str(error).split())
        raise FileError(f"Cannot {action}: {reason}.") from error


def temporary(shape: Shape, dtype: np.dtype[Any]) -> Store:
    """In the folder for temporary files. Where it can, it has no name, so not even a kill leaves it."""
    import h5py

    with _failures(f"make {_SCRATCH}"):
        descriptor, name = tempfile.mkstemp(".h5", "volkit-")
        os.close(descriptor)
        file = h5py.File(name, "w", rdcc_nbytes=0)
        with suppress(OSError):
            Path(name).unlink()
        chunks = tuple(map(min, shape, _SCRATCH_CHUNK))
        store = Store(file.create_dataset("scratch", shape, dtype, chunks=chunks), _SCRATCH)
    weakref.finalize(store, _discard, file, Path(name))
    return store


def _discard(file: Any, path: Path) -> None:
    with suppress(OSError, RuntimeError):
        file.close()
        path.unlink()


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


def grain(grids: Iterable[object]) -> Sequence[int]:
    """The chunks of the first of these that has any. Writing part of a chunk costs reading it too."""
    return next(
        (each.chunks for each in grids if isinstance(each, Store) and max(each.chunks) > 1), (1, 1, 1)
    )


class Reader:
    """Reads tiles that follow each other along z. It keeps what they share, so chunks are unpacked once."""

    def __init__(self, grid: NDArray[Any] | Store) -> None:
        self._grid = grid
        self._depth = grid.chunks[0] if isinstance(grid, Store) else 0
        self._sides: tuple[list[range], ...] = ()
        self._first, self._held = 0, np.empty((0, 0, 0))

    def read(self, runs: tuple[list[range], ...]) -> NDArray[Any]:
        if self._depth and len(runs[0]) == 1:
            return self._planes(runs[0][0], runs[1:])
        return self._joined(runs)

    def _planes(self, planes: range, sides: tuple[list[range], ...]) -> NDArray[Any]:
        follows = sides == self._sides and planes.start >= self._first
        self._held = self._held[planes.start - self._first :] if follows else self._held[:0].copy()
        self._first, self._sides = planes.start, sides
        if len(self._held) < len(planes):
            plane_bytes = math.prod(sum(map(len, side)) for side in sides) * self._grid.dtype.itemsize
            ahead = min(-planes.stop % self._depth, _READ_AHEAD_BYTES // plane_bytes)
            end = min(planes.stop + ahead, self._grid.shape[0])
            more = self._joined(([range(planes.start + len(self._held), end)], *sides))
            self._held = np.concatenate([self._held, more]) if len(self._held) else more
        return self._held[: len(planes)]

    def _joined(self, runs: tuple[list[range], ...]) -> NDArray[Any]:
        parts = {box: self._grid[tuple(slice(run.start, run.stop) for run in box)] for box in product(*runs)}
        if len(parts) == 1:
            return parts.popitem()[1]
        return np.block([[[parts[z, y, x] for x in runs[2]] for y in runs[1]] for z in runs[0]])
