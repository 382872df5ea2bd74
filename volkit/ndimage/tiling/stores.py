"""Grids that are read and written in parts: HDF5, Zarr, and anything else that can be sliced."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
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


def grain(grids: Iterable[object]) -> Sequence[int]:
    """The chunks of the first of these that has any. Writing part of a chunk costs reading it too."""
    return next(
        (each.chunks for each in grids if isinstance(each, Store) and max(each.chunks) > 1), (1, 1, 1)
    )
