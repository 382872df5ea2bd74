"""Opens HDF5 files and follows their links, and names what is wrong with broken ones."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py

from volkit.datasets import file_errors
from volkit.errors import BusyFileError, FileError, MissingFileError, VolkitError

_NO_LOCK = "unable to lock"


@contextmanager
def reading(path: Path, swmr: bool = True) -> Iterator[h5py.File]:
    """Yields a file that is open for reading, and explains any error in the block.

    With `swmr`, it also opens a file whose writer allows readers (single writer, multiple readers).
    """
    with file_errors.explained(path):
        try:
            with _opened(path, swmr) as file:
                yield file
        except (OSError, KeyError, RuntimeError) as error:
            if isinstance(error, VolkitError) or not (cause := _cause(path, str(error))):
                raise
            raise cause from error


def _opened(path: Path, allows_swmr: bool, **options: bool) -> h5py.File:
    """Opens a file, and tries again without locks on a disk that has none, or by SWMR if that is allowed."""
    try:
        return h5py.File(path, "r", **options)
    except OSError as error:
        if _NO_LOCK in str(error) and not _is_lock_held(str(error)) and "locking" not in options:
            return _opened(path, allows_swmr, **options, locking=False)
        if allows_swmr and "already open for write" in str(error):
            return _opened(path, False, **options, swmr=True)
        raise


def _is_lock_held(text: str) -> bool:
    """Tells from HDF5's message whether another program holds the lock, or the disk has no locks.

    Many clusters have none. 33 is Windows' ERROR_LOCK_VIOLATION.
    """
    return bool(re.search(rf"errno = ({errno.EAGAIN}|{errno.EACCES})\b|GetLastError\(\) = 33\b", text))


def _cause(path: Path, text: str) -> FileError | None:
    """Returns the error that HDF5's message `text` stands for, or None if it is not a known one."""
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
        return file_errors.truncated(path)
    if "signature not found" in text:
        return FileError(f"{path} is {'not an HDF5 file' if path.stat().st_size else 'empty'}.")
    return None


def encoded(name: str) -> bytes:
    """Returns a link's name as the bytes that the file has, which need not be valid UTF-8."""
    return name.encode(errors="surrogateescape")


def follow(group: h5py.Group, path: Path, key: bytes) -> h5py.HLObject:
    """Returns `group[key]`, but refuses a link to a pipe or a device, where HDF5 would wait for ever."""
    if group.id.links.get_info(key).type == h5py.h5l.TYPE_EXTERNAL:
        target = Path(group.file.filename).parent / os.fsdecode(group.id.links.get_val(key)[0])
        if target.exists():
            file_errors.checked_source(path, target)
    return group[key]


def entry_at(root: h5py.Group, path: Path, name: str) -> h5py.HLObject | None:
    """Returns the group or dataset `name`, or None if there is none. A broken link to another file raises."""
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
                raise _broken_link_error(path, Path(entry.file.filename).parent, name, link) from error
            if isinstance(link, h5py.SoftLink):
                return _beyond_soft_link(entry, path, link.path, str(error))
            raise
    return entry


def _beyond_soft_link(group: h5py.Group, path: Path, target: str, reason: str) -> h5py.HLObject | None:
    """Follows a broken soft link by hand, to name the lost file that it may lead to. A cycle gives None."""
    if "too many links" in reason:
        return None
    return entry_at(group.file if target.startswith("/") else group, path, target)


def _broken_link_error(path: Path, folder: Path, name: str, link: h5py.ExternalLink) -> FileError:
    """Returns the error for an external link that cannot be followed."""
    target = folder / link.filename
    subject = f"In {path}, {name!r} links to {link.path!r} in {link.filename!r}"
    if not target.is_file():
        return MissingFileError(f"{subject}, which is missing.")
    with reading(target, swmr=False):
        return FileError(f"{subject}, which leads nowhere.")
