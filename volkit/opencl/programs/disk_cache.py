"""Caches kernel binaries, tunings and the levels of large volumes on disk.

Every failure counts as a miss, and the next store repairs it.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from volkit.host.files import atomic_write

_DIGEST_BYTES = hashlib.sha256().digest_size


def key(*parts: str) -> str:
    """Returns the name of the entry that depends on `parts`."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _digest(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


class DiskCache(NamedTuple):
    """A cache folder with one file for each entry, so that no two writers ever share a half-written file."""

    name: str
    max_bytes: int

    @property
    def folder(self) -> Path:
        return Path(os.environ.get("VOLKIT_CACHE_DIR") or platformdirs.user_cache_dir("volkit")) / self.name

    def has(self, name: str) -> bool:
        """Returns whether there is such an entry, without checking it."""
        return os.access(self.folder / name, os.R_OK)

    def load(self, name: str) -> bytes | None:
        """Returns an entry's content, or None if it is missing or damaged."""
        try:
            entry = (self.folder / name).read_bytes()
        except OSError:
            return None
        # Drivers may crash on a damaged binary, so each entry starts with a checksum.
        content = entry[_DIGEST_BYTES:]
        return content if entry[:_DIGEST_BYTES] == _digest(name, content) else None

    def touch(self, name: str) -> None:
        """Marks an entry as just used, so that it is among the last to be evicted."""
        with suppress(OSError):
            os.utime(self.folder / name)

    def store(self, name: str, content: bytes, evict: bool = True) -> bool:
        """Writes an entry and, if `evict`, trims the cache. Returns whether the entry was written."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with atomic_write(self.folder / name, overwrite=True) as partial:
                partial.write_bytes(_digest(name, content) + content)
        except OSError:
            return False
        if evict:
            self.evict()
        return True

    def evict(self, is_stale: Callable[[str], bool] = lambda name: False) -> None:
        """Evicts the stale entries, and the oldest of the rest until they fit in `max_bytes`."""
        with suppress(OSError):
            entries = [(path.stat(), path) for path in self.folder.iterdir()]
            total = 0
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                if is_stale(path.name) or (total := total + status.st_size) > self.max_bytes:
                    path.unlink(missing_ok=True)


KERNELS = DiskCache("kernels", 512 << 20)
TUNINGS = DiskCache("tuning", 1 << 20)
