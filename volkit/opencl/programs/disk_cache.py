"""Built programs, tunings and levels on disk. Every failure is a miss, and the next store repairs it."""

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
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _digest(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


class DiskCache(NamedTuple):
    """A folder with a file for each entry, so that writers never share one half-written."""

    name: str
    max_bytes: int

    @property
    def folder(self) -> Path:
        return Path(os.environ.get("VOLKIT_CACHE_DIR") or platformdirs.user_cache_dir("volkit")) / self.name

    def load(self, name: str) -> bytes | None:
        try:
            entry = (self.folder / name).read_bytes()
        except OSError:
            return None
        # Drivers may crash on a damaged binary, so none is given one.
        content = entry[_DIGEST_BYTES:]
        return content if entry[:_DIGEST_BYTES] == _digest(name, content) else None

    def touch(self, name: str) -> None:
        """So that it is among the last to be dropped."""
        with suppress(OSError):
            os.utime(self.folder / name)

    def store(self, name: str, content: bytes, tidies: bool = True) -> bool:
        """Whether it could."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with atomic_write(self.folder / name, overwrite=True) as partial:
                partial.write_bytes(_digest(name, content) + content)
        except OSError:
            return False
        if tidies:
            self.tidy()
        return True

    def tidy(self, is_stale: Callable[[str], bool] = lambda name: False) -> None:
        """Drops the stale entries, and the oldest that there is no room for."""
        with suppress(OSError):
            entries = [(path.stat(), path) for path in self.folder.iterdir()]
            total = 0
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                if is_stale(path.name) or (total := total + status.st_size) > self.max_bytes:
                    path.unlink(missing_ok=True)


KERNELS = DiskCache("kernels", 512 << 20)
TUNINGS = DiskCache("tuning", 1 << 20)
