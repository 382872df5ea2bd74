"""Detects that a file has changed since it was opened, so that new voxels never get an old description."""

import io
import os
import pickle
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from volkit.datasets import file_errors

_TICK_SECONDS = 0.016  # the resolution of the clock that stamps files
_FRESH_NANOSECONDS = 10**9
_SAMPLES, _SAMPLE_BYTES = 8, 4096


def _changed_at(status: os.stat_result) -> int:
    """Returns the file's ctime, which a copy cannot preserve.

    On Windows that is the time of creation, so the time of modification is used there.
    """
    return status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns


def _sampled_checksum(path: Path, size: int) -> int:
    """Returns a checksum of a few parts spread over the file."""
    checksum = 0
    with path.open("rb", buffering=0) as file:
        for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
            file.seek(start)
            checksum = zlib.crc32(file.read(_SAMPLE_BYTES), checksum)
    return checksum


class FileVersion:
    """Records a file's size, times and checksum, to tell later whether it has changed.

    Where there are thousands, such as slices, `sampled=False` saves reading each for the checksum.
    """

    def __init__(self, path: Path, sampled: bool = True) -> None:
        self.path, status = path.absolute(), path.stat()
        self.size, self._written_at = status.st_size, status.st_mtime_ns
        self._changed_at, self._inode = _changed_at(status), status.st_ino
        self._checksum = _sampled_checksum(path, self.size) if sampled else None

    @property
    def identity(self) -> bytes:
        """The bytes that stand for this version in `identity_of`."""
        return os.fsencode(f"{self.path} {self.size} {self._written_at} {self._changed_at}")

    @property
    def has_changed(self) -> bool:
        status = self.path.stat()
        if (status.st_size, status.st_mtime_ns) != (self.size, self._written_at):
            return True
        # The inode alone tells nothing, since some network disks renumber their files.
        if _changed_at(status) == self._changed_at:
            return False
        # This is either a copy that has kept its times, or the same file with other permissions or links.
        is_alike = self._checksum is None or self._checksum == _sampled_checksum(self.path, self.size)
        return status.st_ino != self._inode or not is_alike

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Raises if the file has changed before or after the enclosed read; a write may begin during it."""
        self._check()
        try:
            yield
        except Exception:
            self._check()
            raise
        self._check()

    def _check(self) -> None:
        with file_errors.explained(self.path):
            if self.has_changed:
                raise file_errors.changed(self.path)


class OpeningTime:
    """Detects changes by the time of opening, for files too many to list or found only by reading."""

    identity = b"opening time"

    def __init__(self) -> None:
        self._time = time.time_ns()

    def precedes_change_of(self, path: Path) -> bool:
        # A time in the future comes from a server whose clock is ahead, and tells nothing.
        return self._time < _changed_at(path.stat()) <= time.time_ns() + _FRESH_NANOSECONDS


def wait_for_clock_tick(path: Path) -> None:
    """Waits for the clock to tick if a file was just written, so that the next write gets a new stamp."""
    if abs(time.time_ns() - _changed_at(path.stat())) < _FRESH_NANOSECONDS:
        time.sleep(_TICK_SECONDS)


class _IdentityPickler(pickle.Pickler):
    """Pickles an object that has an `identity` as just those bytes."""

    def persistent_id(self, part: object) -> bytes | None:
        own = getattr(part, "identity", None)
        return own if isinstance(own, bytes) else None


def identity_of(array: object) -> bytes:
    """Returns bytes that are the same whenever the same array of the same files is opened.

    A part that has an attribute `identity` counts as that, so the time of opening does not matter.
    """
    _IdentityPickler(content := io.BytesIO()).dump(array)
    return content.getvalue()
