"""Checks destinations, and writes files atomically so that a failure loses nothing."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from volkit.errors import ExistingFileError, FileError, VolkitError

StrPath = str | os.PathLike[str]


def expanded(path: StrPath) -> Path:
    """Returns the path with a leading `~` expanded."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own raises for an unknown user)


def link_target(path: Path) -> Path:
    """Returns the file that writing to `path` would write, even if that does not exist yet."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def check_destination(path: Path, overwrite: bool) -> None:
    """Raises unless `path` can become a regular file. An existing file needs `overwrite`."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except (OSError, ValueError) as error:
        raise FileError(f"Cannot write {str(path)!r}: {getattr(error, 'strerror', error)}.") from error
    if path.is_dir():
        raise FileError(f"{path} is a folder. Give a file name.")
    if path.exists() and not path.is_file():
        raise FileError(f"{path} is a device or a pipe. Give the name of a regular file.")
    if path.exists() and not overwrite:
        raise ExistingFileError(f"{path} exists. Replace it with --force (overwrite=True in Python).")
    if not (folder := link_target(path).parent).is_dir():
        raise FileError(f"The folder {folder} does not exist. Create it, or choose another.")


@contextmanager
def atomic_write(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yields a temporary path to write to, and renames that file to `path` only once it is complete."""
    check_destination(path, overwrite)
    target = link_target(path)
    partial = target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        check_destination(path, overwrite)
        with suppress(OSError):  # The new file gets the permissions of the one that it replaces.
            shutil.copymode(path, partial)
        partial.replace(target)
    except OSError as error:
        if isinstance(error, VolkitError):
            raise
        reason = os.strerror(error.errno) if error.errno else error
        raise FileError(f"Cannot write {path}: {reason}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()
