"""Opens HDF5 files, and names what is wrong with broken ones."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from volkit.datasets import faults
from volkit.errors import BusyFileError, FileError, MissingFileError, VolkitError

_NO_LOCK = "unable to lock"


@contextmanager
def reading(path: Path, swmr: bool = True) -> Iterator[Any]:
    """`swmr` also opens a file whose writer allows readers (SWMR)."""
    with faults.explained(path):
        try:
            with _opened(path, swmr) as file:
                yield file
        except (OSError, KeyError, RuntimeError) as error:
            if isinstance(error, VolkitError) or not (cause := _cause(path, str(error))):
                raise
            raise cause from error


def _opened(path: Path, follows: bool, **options: bool) -> Any:
    try:
        return h5py.File(path, "r", **options)
    except OSError as error:
        if _NO_LOCK in str(error) and not _is_lock_held(str(error)) and "locking" not in options:
            return _opened(path, follows, **options, locking=False)
        if follows and "already open for write" in str(error):
            return _opened(path, False, **options, swmr=True)
        raise


def _is_lock_held(text: str) -> bool:
    """Else the file system has no locks, as on many clusters. 33 is Windows' ERROR_LOCK_VIOLATION."""
    return bool(re.search(rf"errno = ({errno.EAGAIN}|{errno.EACCES})\b|GetLastError\(\) = 33\b", text))


def _cause(path: Path, text: str) -> FileError | None:
    if path.is_dir():
        return FileError(f"{path} is a folder, not an HDF5 file.")
    if _NO_LOCK in text and _is_lock_held(text):
        return BusyFileError(
            f"{path} is being written by another program. Try again when that has closed it."
        )
    if _NO_LOCK in text:
        return FileError(f"{path} is on a disk without locks. Set HDF5_USE_FILE_LOCKING=FALSE.")
    if "open for write" in text or "open for SWMR" in text:
        return BusyFileError(
            f"{path} has not been closed by its writer. Try again when that has finished; "
            "if it was killed, run h5clear -s on the file."
        )
    if "truncated file" in text:
        return faults.truncated(path)
    if "signature not found" in text:
        return FileError(f"{path} is {'not an HDF5 file' if path.stat().st_size else 'empty'}.")
    return None


def encoded(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def follow(group: Any, path: Path, key: bytes) -> Any:
    """`group[key]`, but not into a pipe or a device, where HDF5 would wait for ever."""
    if group.id.links.get_info(key).type == h5py.h5l.TYPE_EXTERNAL:
        target = Path(group.file.filename).parent / os.fsdecode(group.id.links.get_val(key)[0])
        if target.exists():
            faults.source_file(path, target)
    return group[key]


def entry_at(root: Any, path: Path, name: str) -> Any:
    """The group or dataset, or None if there is no such name. A link to another file must lead somewhere."""
    entry = root
    for key in map(encoded, filter(None, name.split("/"))):
        if not isinstance(entry, h5py.Group) or b"\0" in key or key == b"." or not entry.id.links.exists(key):
            return None
        try:
            entry = follow(entry, path, key)
        except (KeyError, OSError, RuntimeError) as error:
            if isinstance(error, VolkitError):
                raise
            link = entry.get(key, getlink=True)
            if isinstance(link, h5py.ExternalLink):
                raise _lost(path, Path(entry.file.filename).parent, name, link) from error
            if isinstance(link, h5py.SoftLink):
                return _beyond_soft_link(entry, path, link.path, str(error))
            raise
    return entry


def _beyond_soft_link(group: Any, path: Path, target: str, reason: str) -> Any:
    """Follows it by hand, to name the lost file that it may lead to. A cycle leads nowhere."""
    if "too many links" in reason:
        return None
    return entry_at(group.file if target.startswith("/") else group, path, target)


def _lost(path: Path, folder: Path, name: str, link: Any) -> FileError:
    target = folder / link.filename
    subject = f"In {path}, {name!r} links to {link.path!r} in {link.filename!r}"
    if not target.is_file():
        return MissingFileError(f"{subject}, which is missing.")
    with reading(target, swmr=False):
        return FileError(f"{subject}, which leads nowhere.")
