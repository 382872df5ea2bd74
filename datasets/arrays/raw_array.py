"""Reads voxels that lie one after another in a stream of bytes, as in most formats with a header."""

import math
import threading
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from volkit.boxes import Box, shape_of, slices
from volkit.datasets import file_errors, size_limits
from volkit.datasets.arrays.changes import FileVersion
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.arrays.streams import ByteStream
from volkit.errors import FileError

_BATCH = 4 << 20
_MAX_COMPRESSION_RATIO = {"gzip": 1040, "zlib": 1040}  # deflate's own limit
_CHECKED_AHEAD = 256 << 20


class RawArray(LazyArray):
    """An array in C order that begins `offset` bytes into the decompressed stream."""

    runs_compiled_reader = False

    def __init__(self, stream: ByteStream, offset: int, shape: Sequence[int], dtype: DTypeLike) -> None:
        if (
            min(shape, default=0) < 0
            or offset < 0
            or (stream.compression and offset >= size_limits.MAX_SKIP_BYTES)
        ):
            raise file_errors.damaged(stream.path, f"it declares the shape {tuple(shape)} at byte {offset}.")
        # A compressed stream is best read by whole planes, in order.
        planes = (*(1,) * (len(shape) - 2), *shape[-2:]) if stream.compression else None
        super().__init__(shape, dtype, planes)
        self._stream, self._offset, self._version = stream, offset, FileVersion(stream.path)
        self._end = offset + math.prod(self.shape) * self.dtype.itemsize
        held = self._version.size - stream.start
        if self._end > held * (
            _MAX_COMPRESSION_RATIO.get(stream.compression, math.inf) if stream.compression else 1
        ):
            raise FileError(
                f"{stream.path} is truncated: its {size_limits.format_bytes(max(held, 0))} cannot hold "
                f"{' x '.join(map(str, self.shape))} voxels of {self.dtype.name}. Copy it again."
            )
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_lock", "_file")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._lock, self._position, self._is_checked = threading.Lock(), 0, False
        # This is kept between reads, so that the next slab need not decompress all before it.
        self._file: Any = None

    def read(self, box: Box) -> np.ndarray:
        with self._lock, self._version.unchanged(), file_errors.explained(self._stream.path):
            try:
                result = self._gather(box)
                self._finish()
            except BaseException:
                self._file = None
                raise
        return result

    def _gather(self, box: Box) -> np.ndarray:
        """Reads the box in runs along the first axis whose entries are small enough to read whole."""
        strides = [math.prod(self.shape[axis + 1 :]) * self.dtype.itemsize for axis in range(len(box))]
        axis = next(axis for axis, stride in enumerate(strides) if stride <= _BATCH)
        outer, along, inner = box[:axis], box[axis], box[axis + 1 :]
        entry, count = self.shape[axis + 1 :], max(_BATCH // (strides[axis] * along.step), 1)
        result = np.empty(shape_of(box), self.dtype)
        for place, index in zip(np.ndindex(*shape_of(outer)), product(*outer), strict=True):
            for first in range(0, len(along), count):
                run, target = along[first : first + count], result[*place, first : first + count]
                self._seek(self._offset + sum(map(math.prod, zip((*index, run[0]), strides, strict=False))))
                covered = (run[-1] - run[0] + 1, *entry)
                if covered == target.shape:
                    self._fill(target)
                else:
                    self._fill(batch := np.empty(covered, self.dtype))
                    target[...] = batch[:: run.step, *slices(inner)]
        return result

    def _seek(self, position: int) -> None:
        """Moves to a byte. A compressed stream must be read up to it, from the start if it lies behind."""
        if self._file is None or (self._stream.compression and position < self._position):
            self._file, self._position = self._stream.open(), 0
        if not self._stream.compression:
            self._position = self._file.seek(position)
        while self._position < position:
            self._fill(np.empty(min(position - self._position, _BATCH), np.uint8))

    def _fill(self, target: np.ndarray) -> None:
        if self._file.readinto(target.reshape(-1).view(np.uint8)) != target.nbytes:
            raise EOFError
        self._position += target.nbytes

    def _finish(self) -> None:
        """Reads a compressed stream on to its checksum if the end is near, and drops a finished file.

        Without the checksum, damage mostly decompresses to wrong voxels with no error.
        """
        left = self._end - self._position
        if self._stream.compression and not self._is_checked and left <= _CHECKED_AHEAD:
            self._seek(self._end)
            self._file.read(_BATCH)
            self._is_checked = True
        if not self._stream.compression or self._position >= self._end:
            self._file = None

    def files(self) -> set[Path]:
        return {self._stream.path}
