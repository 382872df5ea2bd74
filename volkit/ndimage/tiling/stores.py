"""Grids that are read and written in parts: HDF5, Zarr, and anything else that can be sliced."""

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

_SCRATCH_CHUNK = 32, 64, 256
_DEEPEST_READ_AHEAD = 128


def is_lazy(data: object) -> bool:
    """Other libraries' arrays in memory, such as torch's, have types that are not NumPy's."""
    sliceable = all(hasattr(data, name) for name in ("shape", "dtype", "__getitem__"))
    in_memory = isinstance(data, np.ndarray | np.generic | Field) or hasattr(data, "iloc")
    return sliceable and not in_memory and isinstance(data.dtype, np.dtype)  # type: ignore[attr-defined]


class Store:
    """A dataset, with leading axes added up to three."""

    def __init__(self, data: Any) -> None:
        self.data, self._added = data, 3 - len(data.shape)
        self.shape = (1,) * self._added + tuple(data.shape)
        # Zarr writes a whole shard at a time. Dask lists every chunk's size.
        chunks = getattr(data, "shards", None) or getattr(data, "chunks", None) or (1,) * len(data.shape)
        self.chunks = (1,) * self._added + tuple(int(np.ravel(size)[0]) for size in chunks)

    def __getitem__(self, where: tuple[slice, ...]) -> NDArray[Any]:
        with _failures("read the input"):
            return checks.voxel_array(self.data[where[self._added :]])[(None,) * self._added]

    def __setitem__(self, where: tuple[slice, ...], voxels: NDArray[Any]) -> None:
        with _failures("write the output"):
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

    with _failures("make a temporary file (TMPDIR says where)"):
        descriptor, name = tempfile.mkstemp(".h5", "volkit-")
        os.close(descriptor)
        file = h5py.File(name, "w", rdcc_nbytes=0)
        with suppress(OSError):
            Path(name).unlink()
        chunks = tuple(map(min, shape, _SCRATCH_CHUNK))
        store = Store(file.create_dataset("scratch", shape, dtype, chunks=chunks))
    weakref.finalize(store, _discard, file, Path(name))
    return store


def _discard(file: Any, path: Path) -> None:
    with suppress(OSError, RuntimeError):
        file.close()
        path.unlink()


def overlaps(target: object, sources: Iterable[object]) -> bool:
    """Whether writing `target` may change one of `sources`."""
    for source in sources:
        if isinstance(target, np.ndarray) and isinstance(source, np.ndarray):
            if np.may_share_memory(target, source) or _mapped_file(target) == (_mapped_file(source) or False):
                return True
        elif isinstance(target, Store) and isinstance(source, Store) and _place(target) == _place(source):
            return True
    return False


def _mapped_file(array: Any) -> str | None:
    while isinstance(array, np.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    name = getattr(array, "filename", None)
    return os.path.realpath(name) if name else None


def _place(store: Store) -> object:
    """The same for two handles of one HDF5 or Zarr dataset."""
    if hasattr(store.data, "store_path"):
        root = getattr(store.data.store, "root", None)
        return Path(root, store.data.path).resolve() if root else str(store.data.store_path)
    return store.data.id if type(store.data).__module__.startswith("h5py") else id(store.data)


def grain(grids: Iterable[object]) -> Sequence[int]:
    """The chunks of the first of these that has any. Writing part of a chunk costs reading it too."""
    return next(
        (each.chunks for each in grids if isinstance(each, Store) and max(each.chunks) > 1), (1, 1, 1)
    )


class Reader:
    """Reads tiles that follow each other along z. It keeps what they share, so no chunk is unpacked twice."""

    def __init__(self, grid: NDArray[Any] | Store) -> None:
        self._grid = grid
        self._depth = min(grid.chunks[0], _DEEPEST_READ_AHEAD) if isinstance(grid, Store) else 0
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
            end = min(-(-planes.stop // self._depth) * self._depth, self._grid.shape[0])
            more = self._joined(([range(planes.start + len(self._held), end)], *sides))
            self._held = np.concatenate([self._held, more]) if len(self._held) else more
        return self._held[: len(planes)]

    def _joined(self, runs: tuple[list[range], ...]) -> NDArray[Any]:
        parts = {box: self._grid[tuple(slice(run.start, run.stop) for run in box)] for box in product(*runs)}
        if len(parts) == 1:
            return parts.popitem()[1]
        return np.block([[[parts[z, y, x] for x in runs[2]] for y in runs[1]] for z in runs[0]])
