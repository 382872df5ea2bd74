"""Parses the attributes of HDF5 and Zarr arrays, which every program stores in its own way."""

import re
from collections.abc import Mapping
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from volkit.host.text import decoded

Attributes = Mapping[str, Any]


def texts(value: object) -> list[str]:
    """Returns the strings in a value of any shape, decoded and stripped. Other entries are left out."""
    entries: Any = [] if value is None else np.ravel(np.asarray(value, object))
    return [
        (decoded(entry) if isinstance(entry, bytes) else entry).strip("\0 \t\r\n")
        for entry in entries
        if isinstance(entry, str | bytes)
    ]


def text(value: object) -> str:
    """Returns the first string in a value, or "". An array of single characters counts as one string."""
    if isinstance(value, np.ndarray) and value.dtype == "S1":
        value = value.tobytes()
    return next(iter(texts(value)), "")


def names(value: object) -> list[str]:
    """Returns the names in a list, or in one string such as 'theta:y:x' or '[z, y, x]'."""
    entries = texts(value)
    if len(entries) != 1:
        return entries
    return [name.strip(" '\"") for name in re.split(r"[:,;]", entries[0].strip("[]()"))]


def numbers(value: object) -> NDArray[np.float64]:
    """Returns the numbers in a value or in its text, as a flat array that is empty if there are none."""
    try:
        array = np.asarray([] if value is None else value)
        if array.dtype.kind in "SUO":
            words = text(array) if array.dtype == "S1" else " ".join(texts(array))
            return np.array(re.split(r"[\s,;]+", words.strip("[]() ")), float)
        # Going through text makes a float32 0.15 read as 0.15.
        return np.ravel(array.astype(str) if array.dtype == np.float32 else array).astype(float)
    except (TypeError, ValueError):
        return np.empty(0)


@overload
def number(value: object, default: float) -> float: ...
@overload
def number(value: object, default: None = None) -> float | None: ...
def number(value: object, default: float | None = None) -> float | None:
    """Returns the first number in a value or in its text, or else `default`."""
    found = numbers(value)
    return float(found[0]) if found.size else default
