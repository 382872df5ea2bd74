"""Reads and writes datasets in parts: HDF5, Zarr, temporary files, and anything else that can be sliced."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from volkit import checks, foreign_arrays
from volkit.checks import Shape, Shaped, VoxelSource
from volkit.errors import FileError, VolkitError
from volkit.opencl.field import Field

if TYPE_CHECKING:
    import h5py

_SCRATCH = "a temporary file (TMPDIR says where)"
_SCRATCH_CHUNK = 32, 64, 256


class WritableDataset(Shaped, Protocol):
    """An array that is written by slicing, such as an HDF5 dataset or a Zarr array."""

    def __setitem__(self, where: tuple[slice, ...], voxels: np.ndarray, /) -> None: ...


def is_lazy(data: object) -> bool:
    """Returns whether `data` is a dataset to be read in parts, rather than an array in memory.

    Other libraries' arrays in memory have DLPack, or dtypes that are not NumPy's.
    """
    sliceable = all(hasattr(data, name) for name in ("shape", "dtype", "__getitem__"))
    in_memory = isinstance(data, np.ndarray | np.generic | Field) or hasattr(data, "iloc")
    in_memory = in_memory or foreign_arrays.is_foreign(data)
    return sliceable and not in_memory and isinstance(data.dtype, np.dtype)  # type: ignore[attr-defined]


class Store:
    """Wraps a dataset to give it three axes, and to turn its failures into `FileError`s about `name`."""

    data: Any  # What else it has, beside slicing, depends on its library.

    def __init__(self, data: VoxelSource | WritableDataset, name: str) -> None:
        self.data, self.dtype, self._name, self._added = data, data.dtype, name, 3 - len(data.shape)
        self.shape = (1,) * self._added + tuple(data.shape)
        # Zarr writes a whole shard at a time. Dask lists every chunk's size.
        chunks = getattr(data, "shards", None) or getattr(data, "chunks", None) or (1,) * len(data.shape)
        self.chunks = (1,) * self._added + tuple(int(np.ravel(size)[0]) for size in chunks)

    def __getitem__(self, where: tuple[slice, ...]) -> np.ndarray:
        with _as_file_errors(f"read {self._name}"):
            return checks.voxel_array(self.data[where[self._added :]])[(None,) * self._added]

    def __setitem__(self, where: tuple[slice, ...], voxels: np.ndarray) -> None:
        with _as_file_errors(f"write {self._name}"):
            self.data[where[self._added :]] = voxels[(0,) * self._added]


# The voxels of a grid: on the device, in host memory or in a dataset.
GridData = Field | np.ndarray | Store


class RunningSum:
    """A target that is written in parts like a grid, but keeps only the sum of the voxels."""

    total = 0.0

    def __setitem__(self, where: object, voxels: np.ndarray) -> None:
        self.total += float(voxels.sum(dtype=np.float64))


@contextmanager
def _as_file_errors(action: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        if isinstance(error, VolkitError):
            raise
        number = getattr(error, "errno", None)
        reason = os.strerror(number) if number else " ".join(str(error).split())
        raise FileError(f"Cannot {action}: {reason}.") from error


def temporary(shape: Shape, dtype: np.dtype) -> Store:
    """Returns a scratch grid in a temporary file.

    Where the system allows it, the file is unlinked at once, so that not even a killed process leaves it.
    """
    import h5py

    with _as_file_errors(f"make {_SCRATCH}"):
        descriptor, name = tempfile.mkstemp(".h5", "volkit-")
        os.close(descriptor)
        file = h5py.File(name, "w", rdcc_nbytes=0)
        with suppress(OSError):
            Path(name).unlink()
        chunks = tuple(map(min, shape, _SCRATCH_CHUNK))
        store = Store(file.create_dataset("scratch", shape, dtype, chunks=chunks), _SCRATCH)
    weakref.finalize(store, _discard, file, Path(name))
    return store


def _discard(file: "h5py.File", path: Path) -> None:
    with suppress(OSError, RuntimeError):
        file.close()
        path.unlink()


def first_chunks(grids: Iterable[object]) -> Sequence[int]:
    """Returns the chunk shape of the first grid that is chunked.

    Tiles should follow it, since to write part of a chunk is to read it too.
    """
    return next(
        (each.chunks for each in grids if isinstance(each, Store) and max(each.chunks) > 1), (1, 1, 1)
    )
