"""Tells a dataset that its writer has added to from another that has taken its place."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

_SAMPLE_EDGE = 16
_LARGEST_SAMPLED_CHUNK = 64 << 20


class Growth:
    """Remembers a dataset that can grow: its file, its attributes, and some voxels at both of its ends."""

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

    def _sampled(self, dataset: Any) -> list[NDArray[Any]]:
        chunks = dataset.chunks or self._shape
        is_cheap = not dataset.chunks or math.prod(chunks) * dataset.dtype.itemsize <= _LARGEST_SAMPLED_CHUNK
        if not (is_cheap and self._shape and all(self._shape) and dataset.dtype.kind in "biuf"):
            return []
        # Each sample lies within one chunk.
        middle = [
            slice(size // 2, min(size // 2 + _SAMPLE_EDGE, (size // 2 // edge + 1) * edge, size))
            for size, edge in zip(self._shape[1:], chunks[1:], strict=True)
        ]
        with suppress(OSError):  # reading the voxels names such a fault
            return [np.asarray(dataset[at, *middle]) for at in (0, self._shape[0] - 1)]
        return []


def _is_live(dataset: Any) -> bool:
    """Whether its writer has it open: another program by SWMR, or this one."""
    return bool(dataset.file.swmr_mode or dataset.file.mode != "r")


def _facts(dataset: Any) -> tuple[object, ...]:
    given = {}
    for key in dataset.attrs:
        with suppress(OSError, TypeError):  # NumPy lacks some of HDF5's types
            given[key] = repr(np.asarray(dataset.attrs[key]).tolist())
    return Path(dataset.file.filename).stat().st_ino, dataset.ndim, dataset.dtype.str, dataset.chunks, given
