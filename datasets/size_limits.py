"""Limits on the memory and the work that a file may demand.

A few bytes of header can declare any size, so these checks come before the work.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from volkit.errors import FileError, HostMemoryError
from volkit.host import resources

Files = Callable[[], Iterable[Path]]

MAX_ENTRIES = 10_000  # entries of a file or a folder that are searched for volumes
MAX_PARTS = 200_000  # slices, frames or time points that are stored apart
MAX_VALUES = 1 << 20  # values of an array that only describes another, such as its coordinates
MAX_STACKS = 1_000_000  # time points times channels, in a file that is written
MAX_SKIP_BYTES = 1 << 30  # bytes of a compressed stream before its voxels
MAX_HEADER_BYTES = 16 << 20

_ALWAYS_FITS = 64 << 20
_MAX_TINY_CHUNKS, _TINY_CHUNK_BYTES = 100_000, 4096
_LARGE_CHUNK, _MAX_CHUNK = 256 << 20, 4 << 30
_ALWAYS_PLAUSIBLE_BYTES, _MAX_COMPRESSION_RATIO = 64 << 30, 100_000
_MIN_EDGE = 64  # a thinner volume takes as many chunks, so a side counts as at least this


def format_bytes(size: float) -> str:
    """Formats a number of bytes for a message, as in "1.5 GB"."""
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= factor:
            return f"{size / factor:,.1f} {unit}"
    return f"{size} bytes"


def check_memory(needed: int, work: str, advice: str) -> None:
    """Refuses `work` that needs more bytes than are available. `work` and `advice` go into the message."""
    if needed > _ALWAYS_FITS and needed > (available := resources.available_memory()):
        raise HostMemoryError(
            f"{work} needs {needed:,} bytes ({format_bytes(needed)}) of memory, "
            f"but {available:,} ({format_bytes(available)}) are available. {advice}"
        )


def check_part_count(path: Path, count: int, most: int = MAX_PARTS) -> None:
    """Refuses a volume that is stored in too many separate parts."""
    if count > most:
        raise FileError(f"{path} comes in {count:,} parts. At most {most:,} can be joined.")


def check_chunks(path: Path, count: int, chunk_bytes: int, whole_bytes: int, files: Files) -> None:
    """Refuses a read of `count` chunks that are huge, or that are tiny, many and nearly all unwritten."""
    if count > _MAX_TINY_CHUNKS and chunk_bytes < _TINY_CHUNK_BYTES and _bytes_held(files(), count) < count:
        raise FileError(
            f"This read of {path} would take {count:,} chunks of {chunk_bytes} bytes, "
            "nearly all unwritten. Read a region."
        )
    if chunk_bytes > min(max(_LARGE_CHUNK, 8 * whole_bytes), _MAX_CHUNK):
        raise FileError(
            f"{path} has chunks of {format_bytes(chunk_bytes)}, too large to read. Store smaller ones."
        )
    check_memory(2 * chunk_bytes, f"A chunk of {path}", "Store it in smaller chunks.")


def check_declared_size(stacks: int, shape: Sequence[int], itemsize: int, files: Files) -> None:
    """Refuses a pass over all voxels if the files declare vastly more of them than they can hold.

    Such a pass could take days. `stacks` counts the (time point, channel) pairs that it covers.
    """
    bytes_each = math.prod(shape) * itemsize
    work = stacks * math.prod(max(size, _MIN_EDGE) for size in shape) * itemsize
    if work > _ALWAYS_PLAUSIBLE_BYTES and (paths := sorted(files())):
        least = work // _MAX_COMPRESSION_RATIO
        if (held := _bytes_held(paths, least)) < least:
            parts = f" in {stacks:,} time points and channels" * (stacks > 1)
            raise FileError(
                f"{paths[0]} declares {format_bytes(stacks * bytes_each)} of voxels{parts}, "
                f"but holds {format_bytes(held)}. It is unwritten or damaged. A part of it can still be read."
            )


def _bytes_held(paths: Iterable[Path], enough: int) -> int:
    """Returns the size of these files and folders, counting no further than `enough`."""
    held = 0
    for file in (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path])):
        if (held := held + (file.stat().st_size if file.is_file() else 0)) >= enough:
            break
    return held
