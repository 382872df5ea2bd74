"""Reads .npy and .npz files. NumPy parses only the header, so nothing is ever unpickled."""

import zipfile
from io import BufferedIOBase
from pathlib import Path
from typing import IO

import numpy as np

from volkit.datasets import file_errors, size_limits
from volkit.datasets.arrays.derived import Transposed
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.arrays.raw_array import RawArray
from volkit.datasets.arrays.streams import ByteStream
from volkit.datasets.metadata import axes, dataset_choice
from volkit.datasets.metadata.scan import Scan


def read(path: Path, wanted: str | None) -> Scan:
    stream = ByteStream.of(path)
    with stream.open() as file:
        is_archive = file.read(2) == b"PK"
    name, others = _choose(path, wanted) if is_archive else (None, [])
    data = _array(ByteStream(stream.path, "zip", member=f"{name}.npy") if is_archive else stream)
    return Scan("NumPy", data, axes.unnamed(len(data.shape)), name, alternatives=others)


def _header(file: IO[bytes] | BufferedIOBase) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Reads a .npy header: the shape, whether the order is Fortran's, and the type."""
    is_version_1 = np.lib.format.read_magic(file) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if is_version_1 else np.lib.format.read_array_header_2_0)(
        file
    )


def _array(stream: ByteStream) -> LazyArray:
    with stream.open() as file:
        (shape, is_fortran, dtype), offset = _header(file), file.tell()
    if dtype.hasobject:
        raise file_errors.pickled(stream.path)
    if is_fortran:
        return Transposed(RawArray(stream, offset, shape[::-1], dtype))
    return RawArray(stream, offset, shape, dtype)


def _choose(path: Path, wanted: str | None) -> tuple[str, list[str]]:
    """Returns the name of the array to open in an archive, and the names of the other volumes."""
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        if wanted is not None:
            return dataset_choice.pick(path, names, wanted)
        shapes = {}
        for member in archive.namelist()[: size_limits.MAX_ENTRIES]:
            # Opening each also finds a damaged name.
            with archive.open(member) as file:
                if member.endswith(".npy"):
                    shape, _, dtype = _header(file)
                    if dataset_choice.could_be_volume(shape, dtype.kind):
                        shapes[member.removesuffix(".npy")] = shape
    # If none could be a volume, the first is opened, so that its refusal gives the reason.
    return dataset_choice.pick(path, dataset_choice.ranked(shapes) or names[:1], None)
