"""What a file may ask of the machine. A few bytes can declare any size, so these come before the work."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from volkit.errors import FileError, HostMemoryError
from volkit.host import resources

Files = Callable[[], Iterable[Path]]

MOST_ENTRIES = 10_000  # of a file's or a folder's tree, in the search for volumes
MOST_PARTS = 200_000  # slices, frames or time points that are stored apart
MOST_VALUES = 1 << 20  # of an array that only describes another, such as its coordinates
MOST_MOMENTS = 1_000_000  # time points times channels, in a file that is written
LONGEST_SKIP = 1 << 30  # of a packed stream, before its voxels
LONGEST_HEADER = 16 << 20

_ALWAYS_FITS = 64 << 20
_MOST_CRUMBS, _CRUMB_BYTES = 100_000, 4096
_LARGE_CHUNK, _LARGEST_CHUNK = 256 << 20, 4 << 30
_LARGEST_HOLLOW, _MOST_SHRINKAGE = 64 << 30, 100_000
_LEAST_EDGE = 64  # a thinner volume takes as many chunks


def amount(size: float) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= factor:
            return f"{size / factor:,.1f} {unit}"
    return f"{size} bytes"


def check_memory(needed: int, work: str, advice: str) -> None:
    if needed > _ALWAYS_FITS and needed > (available := resources.available_memory()):
        raise HostMemoryError(
            f"{work} needs {needed:,} bytes ({amount(needed)}) of memory, "
            f"but {available:,} ({amount(available)}) are available. {advice}"
        )


def check_parts(path: Path, count: int, most: int = MOST_PARTS) -> None:
    if count > most:
        raise FileError(f"{path} comes in {count:,} parts. At most {most:,} can be joined.")


def check_chunks(path: Path, count: int, chunk_bytes: int, whole_bytes: int, files: Files) -> None:
    if count > _MOST_CRUMBS and chunk_bytes < _CRUMB_BYTES and _bytes_held(files(), count) < count:
        raise FileError(
            f"This read of {path} would take {count:,} chunks of {chunk_bytes} bytes, "
            "nearly all unwritten. Read a region."
        )
    if chunk_bytes > min(max(_LARGE_CHUNK, 8 * whole_bytes), _LARGEST_CHUNK):
        raise FileError(f"{path} has chunks of {amount(chunk_bytes)}, too large to read. Store smaller ones.")
    check_memory(2 * chunk_bytes, f"A chunk of {path}", "Store it in smaller chunks.")


def check_substance(moments: int, shape: Sequence[int], itemsize: int, files: Files) -> None:
    """Before a pass over all voxels, which could take days for a file that holds next to none of them."""
    bytes_each = math.prod(shape) * itemsize
    work = moments * math.prod(max(size, _LEAST_EDGE) for size in shape) * itemsize
    if work > _LARGEST_HOLLOW and (places := sorted(files())):
        least = work // _MOST_SHRINKAGE
        if (held := _bytes_held(places, least)) < least:
            parts = f" in {moments:,} time points and channels" * (moments > 1)
            raise FileError(
                f"{places[0]} declares {amount(moments * bytes_each)} of voxels{parts}, "
                f"but holds {amount(held)}. It is unwritten or damaged. A part of it can still be read."
            )


def _bytes_held(places: Iterable[Path], enough: int) -> int:
    held = 0
    for file in (file for place in places for file in (place.rglob("*") if place.is_dir() else [place])):
        if (held := held + (file.stat().st_size if file.is_file() else 0)) >= enough:
            break
    return held
