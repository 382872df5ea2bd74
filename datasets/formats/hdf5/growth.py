"""Tells a dataset that its writer has only added to from another that has taken its place."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

import h5py
import numpy as np

_SAMPLE_EDGE, _MAX_PLANES, _MAX_SAMPLED_BYTES = 16, 9, 16 << 20
_MAX_SAMPLED_CHUNK = 64 << 20
# These attributes may bear on geometry or values. A writer may keep others up to date, such as a count.
_DESCRIBING = re.compile(
    r"size|spacing|resol|unit|origin|offset|scal|ax[ei]s|dimension|direction|grid|fill|missing|valid|^d[xyz]$",
    re.IGNORECASE,
)


class GrowthCheck:
    """Remembers a dataset that can grow: its file, its and its groups' attributes, and some voxels."""

    def __init__(self, dataset: h5py.Dataset) -> None:
        self._shape, self._is_live = dataset.shape, _is_live(dataset)
        self._invariants, self._samples = _invariants(dataset), self._sampled(dataset)

    @classmethod
    def of(cls, dataset: h5py.Dataset) -> "GrowthCheck | None":
        """Returns the record of a dataset, or None if it cannot grow."""
        return cls(dataset) if _is_live(dataset) or dataset.maxshape != dataset.shape else None

    def explains(self, dataset: object) -> bool:
        """Returns whether `dataset` is the same one, with more in it or with its writer still at work."""
        if not isinstance(dataset, h5py.Dataset) or _invariants(dataset) != self._invariants:
            return False
        if np.less(dataset.shape, self._shape).any():
            return False
        if dataset.shape == self._shape and not (self._is_live or dataset.file.swmr_mode):
            return False
        # A writer makes room first, so what held the fill value may have been written since.
        return all(
            np.all((now == then) | (then == dataset.fillvalue) | (then != then))
            for now, then in zip(self._sampled(dataset), self._samples, strict=False)
        )

    def _sampled(self, dataset: h5py.Dataset) -> list[np.ndarray]:
        """Reads small patches of a few planes within the remembered shape, unless that would be slow."""
        chunks = dataset.chunks or self._shape
        is_cheap = not dataset.chunks or math.prod(chunks) * dataset.dtype.itemsize <= _MAX_SAMPLED_CHUNK
        if not (is_cheap and self._shape and all(self._shape) and dataset.dtype.kind in "biuf"):
            return []
        # Each sample lies within one chunk.
        middle = [
            slice(size // 2, min(size // 2 + _SAMPLE_EDGE, (size // 2 // edge + 1) * edge, size))
            for size, edge in zip(self._shape[1:], chunks[1:], strict=True)
        ]
        count = np.clip(_MAX_SAMPLED_BYTES // (math.prod(chunks) * dataset.dtype.itemsize), 3, _MAX_PLANES)
        planes = np.unique(np.linspace(0, self._shape[0] - 1, count).astype(int)).tolist()
        with suppress(OSError):  # the error is reported when the voxels are read
            return [np.asarray(dataset[at, *middle]) for at in planes]
        return []


def _is_live(dataset: h5py.Dataset) -> bool:
    """Returns whether a writer has the dataset open: another program by SWMR, or this one."""
    return bool(dataset.file.swmr_mode or dataset.file.mode != "r")


def _invariants(dataset: h5py.Dataset) -> tuple[object, ...]:
    """Returns what stays the same while a dataset grows."""
    attrs, name = {}, PurePosixPath(os.fsdecode(dataset.name))
    for depth, owner in enumerate((dataset, *(dataset.file[os.fsencode(each)] for each in name.parents))):
        for key in filter(_DESCRIBING.search, map(str, owner.attrs)):
            with suppress(OSError, TypeError, KeyError):  # NumPy lacks some of HDF5's types
                attrs[depth, key] = repr(np.asarray(owner.attrs[key]).tolist())
    return Path(dataset.file.filename).stat().st_ino, dataset.ndim, dataset.dtype.str, dataset.chunks, attrs
