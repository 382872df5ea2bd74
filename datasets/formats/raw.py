"""Voxels with no header, whose shape and type the user gives."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from volkit import checks
from volkit.datasets import limits
from volkit.datasets.arrays.raw_array import RawArray
from volkit.datasets.arrays.streams import Stream
from volkit.datasets.metadata import axes
from volkit.datasets.metadata.scan import Scan
from volkit.errors import FileError, InputError

_COUNTED = 32 << 20  # packed files up to this size are unpacked to check their length
_AMBIGUOUS = "float", "int", "uint", "long", "ulong"  # to NumPy 64 bits, but to C mostly 32


def read(path: Path, shape: Any, dtype: Any, offset: Any) -> Scan:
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
    # Voxels may begin like a packed file by chance.
    is_packed = held != start + needed or path.suffix.lower() in (".gz", ".bz2")
    stream = Stream.of(path) if is_packed else Stream(path.absolute())
    if stream.packing:
        held = stream.length(start + needed + limits.LONGEST_HEADER) if held <= _COUNTED else start + needed
    if offset is None and held > needed + limits.LONGEST_HEADER:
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


def _checked_shape(shape: Any) -> tuple[int, ...]:
    sizes = tuple(checks.integer("shape", size) for size in shape) if checks.is_sequence(shape) else ()
    if not 2 <= len(sizes) <= 5 or min(sizes) < 1:
        raise InputError(f"shape is the sizes of the stored axes, such as (z, y, x), not {shape!r}.")
    return sizes


def _checked_dtype(dtype: Any) -> np.dtype:
    if isinstance(dtype, str) and dtype.strip().lower() in _AMBIGUOUS:
        raise InputError(f"dtype {dtype!r} has no size. Give one such as float32 or uint16.")
    try:
        voxel = np.dtype(dtype.strip().lower() if isinstance(dtype, str) and len(dtype) > 2 else dtype)
    except (TypeError, ValueError, SyntaxError) as error:
        raise InputError(f"dtype is such as uint16, float32 or >u2 (big-endian), not {dtype!r}.") from error
    checks.voxel_dtype(voxel)
    return voxel


def advice(path: Path) -> str:
    """Names such as skull_256x256x128_uint8.raw list x first."""
    if found := re.search(r"(\d+)[x_ ](\d+)[x_ ](\d+)", path.name, re.IGNORECASE):
        x, y, z = map(int, found.groups())
        width = path.stat().st_size / max(x * y * z, 1)
        if usual := {1.0: "uint8", 2.0: "uint16", 4.0: "float32", 8.0: "float64"}.get(width):
            named = re.search(r"(u?int|float)\d+", path.name)
            dtype = named[0] if named else usual
            return f"If it is raw, its name and size suggest: --shape {z},{y},{x} --dtype {dtype}"
    return "If it is raw voxels, give --shape Z,Y,X and --dtype (shape=, dtype=)."
