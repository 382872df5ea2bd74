"""Notices that a file has changed since it was opened, so that new voxels never get an old description."""

import io
import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from volkit.datasets import faults

_TICK_SECONDS = 0.016  # of the clock that stamps files
_FRESH_NANOSECONDS = 10**9


def _changed_at(status: os.stat_result) -> int:
    """A copy can keep the time of modification, but not this one. On Windows it would be the file's birth."""
    return status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns


def _stamp(path: Path) -> tuple[int, int, int]:
    """The inode is left out, since some network disks renumber their files."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, _changed_at(status)


class FileVersion:
    """A file as it is now."""

    def __init__(self, path: Path) -> None:
        self.path, self._stamp = path.absolute(), _stamp(path)
        self.size = self._stamp[0]

    @property
    def has_changed(self) -> bool:
        return _stamp(self.path) != self._stamp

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
