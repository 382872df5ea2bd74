"""Turns whatever goes wrong with a file into an error of one line that names the cause."""

import importlib.util
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from volkit.errors import FileError, MissingExtraError, MissingFileError, VolkitError

_MAX_REASON_LENGTH = 300


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns any exception into a `VolkitError` about `path`. Readers raise all kinds on damaged files."""
    try:
        yield
    except VolkitError:
        raise
    except FileNotFoundError as error:
        raise MissingFileError(f"{error.filename or path} does not exist.") from error
    except PermissionError as error:
        raise FileError(f"Cannot read {error.filename or path}: permission denied.") from error
    except EOFError as error:
        raise truncated(path) from error
    except MemoryError as error:
        raise FileError(f"Reading {path} ran out of memory. It is too large, or damaged.") from error
    except Exception as error:
        raise damaged(path, str(error) or type(error).__name__) from error


def damaged(path: Path, reason: str) -> FileError:
    return FileError(
        f"Cannot read {path}, which may be damaged: {' '.join(reason.split())[:_MAX_REASON_LENGTH]}"
    )


def truncated(path: Path) -> FileError:
    return FileError(f"{path} is truncated: it ends before its data does. Copy it again.")


def changed(path: Path) -> FileError:
    return FileError(f"{path} has changed since it was opened. Open it again.")


def pickled(path: Path) -> FileError:
    return FileError(f"{path} holds pickled Python objects, which are never loaded. Save plain numbers.")


def checked_source(owner: Path, path: Path) -> Path:
    """Returns `path`, in which `owner` keeps its voxels, after checking that it is a regular file.

    A pipe or a device could keep a reader waiting for ever.
    """
    if not path.exists():
        raise MissingFileError(f"{owner} takes its voxels from {path}, which is missing.")
    if not stat.S_ISREG(path.stat().st_mode):
        raise FileError(f"{owner} takes its voxels from {path}, which is not a regular file.")
    return path


def require_extra(module: str, need: str) -> None:
    """Raises an error with the install command if `module`, of the extra `formats`, is missing."""
    if importlib.util.find_spec(module) is None:
        raise MissingExtraError(f"{need} needs {module}. Install it with: pip install 'volkit[formats]'")
