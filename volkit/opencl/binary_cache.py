"""Built programs on disk. Every failure here is a miss, and the next build repairs the entry."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from volkit.files import atomic_write

_MAX_BYTES = 512 << 20
_DIGEST_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    return Path(os.environ.get("VOLKIT_CACHE_DIR") or platformdirs.user_cache_dir("volkit")) / "kernels"


def key(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _digest(name: str, binary: bytes) -> bytes:
    return hashlib.sha256(name.encode() + binary).digest()


def load(name: str) -> bytes | None:
    try:
        entry = (folder() / name).read_bytes()
    except OSError:
        return None
    # Drivers may crash on a damaged binary, so none is given one.
    binary = entry[_DIGEST_BYTES:]
    return binary if entry[:_DIGEST_BYTES] == _digest(name, binary) else None


def store(name: str, binary: bytes) -> None:
    with suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        with atomic_write(folder() / name, overwrite=True) as partial:
            partial.write_bytes(_digest(name, binary) + binary)
        _drop_oldest()


def _drop_oldest() -> None:
    entries = [(path.stat(), path) for path in folder().iterdir()]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        total += status.st_size
        if total > _MAX_BYTES:
            path.unlink()
