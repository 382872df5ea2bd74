"""What a file may ask of the machine. A few bytes can declare any size, so these come before the work."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from volkit.errors import FileError, HostMemoryError

MOST_ENTRIES = 10_000  # of a file's or a folder's tree, in the search for volumes
MOST_PARTS = 200_000  # slices, frames or time points that are stored apart
MOST_MOMENTS = 1_000_000  # time points times channels, in a file that is written
LONGEST_HEADER = 16 << 20

_ALWAYS_FITS = 64 << 20
_MOST_CRUMBS, _CRUMB_BYTES = 250_000, 256
_LARGEST_CHUNK = 4 << 30
_LARGEST_HOLLOW, _MOST_SHRINKAGE = 256 << 30, 100_000


def amount(size: float) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= factor:
            return f"{size / factor:,.1f} {unit}"
    return f"{size} bytes"


def check_memory(needed: int, work: str, advice: str) -> None:
    if needed > _ALWAYS_FITS and needed > (available := _available_memory()):
        raise HostMemoryError(
            f"{work} needs {needed:,} bytes ({amount(needed)}) of memory, "
            f"but {available:,} ({amount(available)}) are available. {advice}"
        )


def _available_memory() -> int:
    import psutil

    available = int(psutil.virtual_memory().available)
    # A container's own limit.
    with suppress(OSError, ValueError):
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return available


def check_parts(path: Path, count: int, most: int = MOST_PARTS) -> None:
    if count > most:
        raise FileError(f"{path} comes in {count:,} parts. At most {most:,} can be joined.")


def check_chunks(path: Path, count: int, chunk_bytes: int) -> None:
    if count > _MOST_CRUMBS and chunk_bytes < _CRUMB_BYTES:
        raise FileError(
            f"This read of {path} would take {count:,} chunks of {chunk_bytes} bytes. "
            "Read a region, or store it in larger chunks."
        )
    if chunk_bytes > _LARGEST_CHUNK:
        raise FileError(
            f"{path} has chunks of {amount(chunk_bytes)}. At most {amount(_LARGEST_CHUNK)} are read."
        )
    check_memory(2 * chunk_bytes, f"A chunk of {path}", "Store it in smaller chunks.")


def check_substance(declared: int, files: Iterable[Path]) -> None:
    """Before a pass over all voxels, which could take days for a file that holds next to none of them."""
    if declared <= _LARGEST_HOLLOW:
        return
    held, first = 0, None
    for place in files:
        first = first or place
        for file in place.rglob("*") if place.is_dir() else [place]:
            held += file.stat().st_size
            if held * _MOST_SHRINKAGE >= declared:
                return
    if first:
        raise FileError(
            f"{first} declares {amount(declared)} of voxels, but holds {amount(held)}. "
            "It is unwritten or damaged. A region of it can still be read."
        )
