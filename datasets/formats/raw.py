"""Reads raw files: voxels with no header, whose shape and type the user gives."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from volkit import checks
from volkit.datasets import size_limits
from volkit.datasets.arrays.raw_array import RawArray
from volkit.datasets.arrays.streams import ByteStream
from volkit.datasets.metadata import axes
from volkit.datasets.metadata.scan import Scan
from volkit.errors import FileError, InputError

_MAX_COUNTED_BYTES = 32 << 20  # compressed files up to this size are decompressed to check their length
_AMBIGUOUS = "float", "int", "uint", "long", "ulong"  # these have 64 bits in NumPy, but mostly 32 in C


def read(path: Path, shape: Sequence[int] | None, dtype: DTypeLike | None, offset: int | None) -> Scan:
    if shape is None or dtype is None:
        raise InputError(
            "--shape, --dtype and --offset describe a raw file, which needs both of the first two."
        )
    if path.is_dir():
        raise FileError(f"{path} is a folder. --shape and --dtype describe one raw file.")
    sizes, voxel = _checked_shape(shape), _checked_dtype(dtype)
    start = 0 if offset is None else checks.integer("offset", offset)
    if start < 0:
        raise InputError(f"offset cannot be negative, but is {start}.")
    needed, held = math.prod(sizes) * voxel.itemsize, path.stat().st_size
    # Voxels may begin like a compressed file by chance.
    may_be_compressed = held != start + needed or path.suffix.lower() in (".gz", ".bz2")
    stream = ByteStream.of(path) if may_be_compressed else ByteStream(path.absolute())
    if stream.compression:
        held = (
            stream.length(start + needed + size_limits.MAX_HEADER_BYTES)
            if held <= _MAX_COUNTED_BYTES
            else start + needed
        )
    if offset is None and held > needed + size_limits.MAX_HEADER_BYTES:
        raise FileError(
            f"{path} has far more than the {needed:,} bytes of such voxels. Check --shape and --dtype."
        )
    if held < start + needed or (offset is None and held > needed):
        hint = f" If a header comes first, give --offset {held - needed} (offset=)." if held > needed else ""
        raise FileError(
            f"{path} has {held:,} bytes, but {' x '.join(map(str, sizes))} voxels of {voxel.name} need "
            f"{start + needed:,}. Check --shape and --dtype.{hint}"
        )
    return Scan("raw", RawArray(stream, start, sizes, voxel), axes.unnamed(len(sizes)))


def _checked_shape(shape: Sequence[int]) -> tuple[int, ...]:
    sizes = tuple(checks.integer("shape", size) for size in shape) if checks.is_sequence(shape) else ()
    if not 2 <= len(sizes) <= 5 or min(sizes) < 1:
        raise InputError(f"shape is the sizes of the stored axes, such as (z, y, x), not {shape!r}.")
    return sizes


def _checked_dtype(dtype: DTypeLike) -> np.dtype:
    if isinstance(dtype, str) and dtype.strip().lower() in _AMBIGUOUS:
        raise InputError(f"dtype {dtype!r} has no size. Give one such as float32 or uint16.")
    try:
        voxel = np.dtype(dtype.strip().lower() if isinstance(dtype, str) and len(dtype) > 2 else dtype)
    except (TypeError, ValueError, SyntaxError) as error:
        raise InputError(f"dtype is such as uint16, float32 or >u2 (big-endian), not {dtype!r}.") from error
    checks.voxel_dtype(voxel)
    return voxel


def advice(path: Path) -> str:
    """Suggests the options for opening a file as raw.

    Names such as skull_256x256x128_uint8.raw list x first.
    """
    if found := re.search(r"(\d+)[x_ ](\d+)[x_ ](\d+)", path.name, re.IGNORECASE):
        x, y, z = map(int, found.groups())
        width = path.stat().st_size / max(x * y * z, 1)
        if usual := {1.0: "uint8", 2.0: "uint16", 4.0: "float32", 8.0: "float64"}.get(width):
            named = re.search(r"(u?int|float)\d+", path.name)
            dtype = named[0] if named else usual
            return f"If it is raw, its name and size suggest: --shape {z},{y},{x} --dtype {dtype}"
    return "If it is raw voxels, give --shape Z,Y,X and --dtype (shape=, dtype=)."
