"""Notices that a file has changed since it was opened, so that new voxels never get an old description."""

import io
import os
import pickle
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from volkit.datasets import faults

_TICK_SECONDS = 0.016  # of the clock that stamps files
_FRESH_NANOSECONDS = 10**9
_SAMPLES, _SAMPLE_BYTES = 8, 4096


def _changed_at(status: os.stat_result) -> int:
    """A copy can keep the time of modification, but not this one. On Windows it would be the file's birth."""
    return status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns


def _sample_of(path: Path, size: int) -> int:
    """A checksum of parts from all over the file."""
    checksum = 0
    with path.open("rb", buffering=0) as file:
        for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
            file.seek(start)
            checksum = zlib.crc32(file.read(_SAMPLE_BYTES), checksum)
    return checksum


class FileVersion:
    """A file as it is now. One of thousands, such as a slice, is not `sampled`."""

    def __init__(self, path: Path, sampled: bool = True) -> None:
        self.path, status = path.absolute(), path.stat()
        self.size, self._written_at = status.st_size, status.st_mtime_ns
        self._changed_at, self._inode = _changed_at(status), status.st_ino
        self._sample = _sample_of(path, self.size) if sampled else None

    @property
    def identity(self) -> bytes:
        return os.fsencode(f"{self.path} {self.size} {self._written_at} {self._changed_at}")

    @property
    def has_changed(self) -> bool:
        status = self.path.stat()
        if (status.st_size, status.st_mtime_ns) != (self.size, self._written_at):
            return True
        # The inode alone tells nothing, since some network disks renumber their files.
        if _changed_at(status) == self._changed_at:
            return False
        # It is either a copy that has kept its times, or the same file with other permissions or links.
        is_alike = self._sample is None or self._sample == _sample_of(self.path, self.size)
        return status.st_ino != self._inode or not is_alike

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Surrounds a read. It checks afterwards too, since a write may begin in the middle of one."""
        self._check()
        try:
            yield
        except Exception:
            self._check()
            raise
        self._check()

    def _check(self) -> None:
        with faults.explained(self.path):
            if self.has_changed:
                raise faults.changed(self.path)


class OpeningTime:
    """Stands in for the versions of files that are too many to list, or are found only by reading."""

    identity = b"opening time"

    def __init__(self) -> None:
        self._time = time.time_ns()

    def precedes_change_of(self, path: Path) -> bool:
        # A time in the future comes from a server whose clock is ahead, and tells nothing.
        return self._time < _changed_at(path.stat()) <= time.time_ns() + _FRESH_NANOSECONDS


def outwait_tick(path: Path) -> None:
    """Lets the clock move on from a file that was just written, so that the next write gets another stamp."""
    if abs(time.time_ns() - _changed_at(path.stat())) < _FRESH_NANOSECONDS:
        time.sleep(_TICK_SECONDS)


class _IdentityPickler(pickle.Pickler):
    def persistent_id(self, part: object) -> bytes | None:
        own = getattr(part, "identity", None)
        return own if isinstance(own, bytes) else None


def identity_of(array: object) -> bytes:
    """Bytes that are the same whenever the same array of the same files is opened.

    A part with an attribute `identity` counts as that, so the time of opening has no say.
    """
    _IdentityPickler(content := io.BytesIO()).dump(array)
    return content.getvalue()
