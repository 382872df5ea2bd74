"""Tells a dataset that its writer has added to from another that has taken its place."""

import math
import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import h5py
import numpy as np

_SAMPLE_EDGE, _MOST_PLANES, _MOST_SAMPLED_BYTES = 16, 9, 16 << 20
_LARGEST_SAMPLED_CHUNK = 64 << 20
# The attributes that may bear on geometry or values. A writer may keep others up to date, such as a count.
_DESCRIBING = re.compile(
    r"size|spacing|resol|unit|origin|offset|scal|ax[ei]s|dimension|direction|grid|fill|missing|valid|^d[xyz]$",
    re.IGNORECASE,
)


class Growth:
    """Remembers a dataset that can grow: its file, its and its groups' attributes, and some voxels."""

    def __init__(self, dataset: Any) -> None:
        self._shape, self._is_live = dataset.shape, _is_live(dataset)
        self._facts, self._samples = _facts(dataset), self._sampled(dataset)

    @classmethod
    def of(cls, dataset: Any) -> "Growth | None":
        return cls(dataset) if _is_live(dataset) or dataset.maxshape != dataset.shape else None

    def explains(self, dataset: Any) -> bool:
        """Whether this is the same dataset, with more in it or with its writer still at work."""
        if not isinstance(dataset, h5py.Dataset) or _facts(dataset) != self._facts:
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

    def _sampled(self, dataset: Any) -> list[np.ndarray]:
        chunks = dataset.chunks or self._shape
        is_cheap = not dataset.chunks or math.prod(chunks) * dataset.dtype.itemsize <= _LARGEST_SAMPLED_CHUNK
        if not (is_cheap and self._shape and all(self._shape) and dataset.dtype.kind in "biuf"):
            return []
        # Each sample lies within one chunk.
        middle = [
            slice(size // 2, min(size // 2 + _SAMPLE_EDGE, (size // 2 // edge + 1) * edge, size))
            for size, edge in zip(self._shape[1:], chunks[1:], strict=True)
        ]
        count = np.clip(_MOST_SAMPLED_BYTES // (math.prod(chunks) * dataset.dtype.itemsize), 3, _MOST_PLANES)
        planes = np.unique(np.linspace(0, self._shape[0] - 1, count).astype(int)).tolist()
        with suppress(OSError):  # reading the voxels names such a fault
            return [np.asarray(dataset[at, *middle]) for at in planes]
        return []


def _is_live(dataset: Any) -> bool:
    """Whether its writer has it open: another program by SWMR, or this one."""
    return bool(dataset.file.swmr_mode or dataset.file.mode != "r")


def _facts(dataset: Any) -> tuple[object, ...]:
    given, name = {}, PurePosixPath(os.fsdecode(dataset.name))
    for depth, owner in enumerate((dataset, *(dataset.file[os.fsencode(each)] for each in name.parents))):
        for key in filter(_DESCRIBING.search, map(str, owner.attrs)):
            with suppress(OSError, TypeError, KeyError):  # NumPy lacks some of HDF5's types
                given[depth, key] = repr(np.asarray(owner.attrs[key]).tolist())
    return Path(dataset.file.filename).stat().st_ino, dataset.ndim, dataset.dtype.str, dataset.chunks, given
