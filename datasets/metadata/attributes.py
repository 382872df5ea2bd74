"""Attributes of HDF5 and Zarr arrays, which every program stores in its own way."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.host.text import decoded

Attributes = Mapping[str, Any]


def texts(value: Any) -> list[str]:
    entries: Any = [] if value is None else np.ravel(np.asarray(value, object))
    return [
        (decoded(entry) if isinstance(entry, bytes) else entry).strip("\0 \t\r\n")
        for entry in entries
        if isinstance(entry, str | bytes)
    ]


def text(value: Any) -> str:
    """Also from an array of single characters."""
    if isinstance(value, np.ndarray) and value.dtype == "S1":
        value = value.tobytes()
    return next(iter(texts(value)), "")


def names(value: Any) -> list[str]:
    """From a list, or one text such as 'theta:y:x' or '[z, y, x]'."""
    entries = texts(value)
    if len(entries) != 1:
        return entries
    return [name.strip(" '\"") for name in re.split(r"[:,;]", entries[0].strip("[]()"))]


def numbers(value: Any) -> NDArray[np.float64]:
    """Also from text. Empty if it holds none."""
    try:
        array = np.asarray([] if value is None else value)
        if array.dtype.kind in "SUO":
            words = text(array) if array.dtype == "S1" else " ".join(texts(array))
            return np.array(re.split(r"[\s,;]+", words.strip("[]() ")), float)
        # Through text, so that a float32 0.15 reads as 0.15.
        return np.ravel(array.astype(str) if array.dtype == np.float32 else array).astype(float)
    except (TypeError, ValueError):
        return np.empty(0)


def number(value: Any, default: Any = None) -> Any:
    found = numbers(value)
    return float(found[0]) if found.size else default
