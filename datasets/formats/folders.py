"""Lists a folder's files, and detects whether it holds Zarr, DICOM or an image sequence."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from volkit.datasets import size_limits
from volkit.datasets.formats import signatures
from volkit.datasets.metadata import dataset_choice
from volkit.errors import FileError

ZARR_METADATA_FILES = "zarr.json", ".zarray", ".zgroup", ".zattrs"
SLICE_SUFFIXES = ".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".jp2", ".pgm"

_FEW_PICTURES = 20
_MAX_FILES_CHECKED = 2000


def kind_of(folder: Path) -> str:
    """Returns "zarr", "dicom" or "image_sequence", or refuses the folder."""
    if is_zarr(folder):
        return "zarr"
    own = files_in(folder)
    others = [file for file in own if file.suffix.lower() not in SLICE_SUFFIXES]
    pictures = len(own) - len(others)
    # A DICOM export may come with previews. If they are few, its scans may be in folders below.
    if any(
        map(is_dicom, islice(files_below(folder) if pictures < _FEW_PICTURES else others, _MAX_FILES_CHECKED))
    ):
        return "dicom"
    if pictures:
        return "image_sequence"
    names = [entry.name for entry in _entries(folder)]
    listing = f" Open one of: {dataset_choice.listing(names, 8)}." if names else ""
    raise FileError(f"{folder} is a folder with no slices, DICOM files or Zarr in it.{listing}")


def is_zarr(folder: Path) -> bool:
    return any((folder / mark).is_file() for mark in ZARR_METADATA_FILES)


def is_dicom(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as opened:
        return signatures.kind_of(opened.read(512), file) == "dicom"
    return False


def files_in(folder: Path) -> list[Path]:
    return [Path(entry) for entry in _entries(folder) if entry.is_file()]


def files_below(folder: Path) -> Iterator[Path]:
    """Yields the files in a folder and those below it, nearest first. Links to folders are not followed."""
    waiting = deque([folder])
    for _ in range(size_limits.MAX_ENTRIES):
        if not waiting:
            return
        with suppress(PermissionError):
            for entry in _entries(waiting.popleft()):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(Path(entry))
                elif entry.is_file():
                    yield Path(entry)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """Returns a folder's entries in natural order, without hidden ones."""
    with os.scandir(folder) as found:
        entries = list(islice(found, size_limits.MAX_PARTS + 1))
    if len(entries) > size_limits.MAX_PARTS:
        raise FileError(
            f"{folder} has more than {size_limits.MAX_PARTS:,} entries, the most that are looked at."
        )
    visible = (entry for entry in entries if not entry.name.startswith("."))
    return sorted(visible, key=lambda entry: dataset_choice.natural_key(entry.name))
