"""Finds the volume in a plain HDF5 file, and its geometry."""

import json
import math
import re
from collections import deque
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from volkit import checks
from volkit.errors import FileError, InputError, MissingFileError

FORMAT_VERSION = 1  # of the attributes that volkit itself writes

_MAX_ENTRIES = 20_000
_MAX_CHANNELS = 4  # a short axis at either end is taken for channels
_SIDE_DATA = re.compile(r"label|mask|seg|dark|white|flat|thumbnail|preview|histogram|error", re.IGNORECASE)
_MAIN_DATA = re.compile(r"(raw|volume|data|image|stack)$", re.IGNORECASE)


def candidates(file: Any, path: Path) -> list[str]:
    """The datasets that could be the volume, the likeliest first."""
    ranks: dict[str, tuple[object, ...]] = {}
    lost: list[str] = []
    others: list[str] = []
    for name, entry in _walk(file):
        if isinstance(entry, h5py.ExternalLink):
            lost.append(f"{name} links to {entry.path} in {entry.filename}")
        elif 3 <= entry.ndim <= 5 and entry.size and entry.dtype.kind in "biuf":
            ranks[name] = _rank(name, entry.shape)
        else:
            others.insert(0 if entry.ndim >= 3 else len(others), f"{name} is {entry.shape} {entry.dtype}")
    if lost and all(_SIDE_DATA.search(name) for name in ranks):
        raise MissingFileError(f"In {path}, {lost[0]}, which is missing.")
    if not ranks:
        listing = f" ({'; '.join(others[:3])})" if others else ""
        raise FileError(f"{path} holds no volume: no dataset of real numbers has 3 to 5 axes{listing}.")
    return sorted(ranks, key=ranks.__getitem__)


def _walk(file: Any) -> list[tuple[str, Any]]:
    """Datasets and dangling external links by name, nearest the root first. Links may form cycles."""
    found: list[tuple[str, Any]] = []
    seen, budget = {file["/"].id}, _MAX_ENTRIES
    waiting = deque([("", file)])
    while waiting:
        prefix, group = waiting.popleft()
        for key in group:
            if (budget := budget - 1) < 0:
                return found
            try:
                entry = group[key]
            except (KeyError, OSError, RuntimeError):
                if isinstance(link := group.get(key, getlink=True), h5py.ExternalLink):
                    found.append((f"{prefix}/{key}", link))
                continue
            if entry.id not in seen:
                seen.add(entry.id)
                if isinstance(entry, h5py.Group):
                    waiting.append((f"{prefix}/{key}", entry))
                elif isinstance(entry, h5py.Dataset):
                    found.append((f"{prefix}/{key}", entry))
    return found


def _rank(name: str, shape: tuple[int, ...]) -> tuple[object, ...]:
    spatial = [size for axis, size in zip(guess_axes(shape), shape, strict=True) if axis in "zyx"]
    return (
        1 in spatial,
        bool(_SIDE_DATA.search(name)),
        -math.prod(spatial),
        not _MAIN_DATA.search(name),
        len(shape),
    )


def named(file: Any, path: Path, name: str) -> Any:
    entry = file.get(name) if name else None
    if isinstance(entry, h5py.Dataset) and entry.shape:
        return entry
    if entry is None and name and isinstance(link := file.get(name, getlink=True), h5py.ExternalLink):
        raise MissingFileError(
            f"In {path}, {name} links to {link.path} in {link.filename}, which is missing."
        )
    raise InputError(f"{path} has no volume {name!r}. It has: {', '.join(candidates(file, path)[:20])}.")


def guess_axes(shape: tuple[int, ...]) -> str:
    if len(shape) == 4:
        return (
            "zyxc"
            if shape[3] <= min(_MAX_CHANNELS, shape[0])
            else "czyx"
            if shape[0] <= _MAX_CHANNELS
            else "tzyx"
        )
    if len(shape) == 5:
        return "tzyxc" if shape[4] <= _MAX_CHANNELS else "tczyx"
    return "zyx"


def geometry(dataset: Any, path: Path) -> dict[str, Any]:
    """What the attributes say of spacing, unit, origin, direction and axes, as `Volume`'s keywords."""
    attributes = dataset.attrs
    if "volkit_format" in attributes:
        if attributes["volkit_format"] > FORMAT_VERSION:
            raise FileError(f"{path} was written by a newer volkit. Upgrade to read it.")
        return {
            key: attributes[key]
            for key in ("spacing", "unit", "origin", "direction", "axes")
            if key in attributes
        }
    owner = dataset
    while "element_size_um" not in owner.attrs and owner.name != "/":
        owner = owner.parent
    if "element_size_um" not in owner.attrs:
        return {}
    sizes = np.ravel(owner.attrs["element_size_um"])
    # Through text, so that a float32 0.15 reads as 0.15.
    return {"spacing": [float(str(size)) if checks.is_number(size) else size for size in sizes], "unit": "um"}


def history(dataset: Any) -> list[Any]:
    """What volkit has done to these voxels, oldest first."""
    try:
        entries = json.loads(dataset.attrs["history"]) if "volkit_format" in dataset.attrs else []
    except (KeyError, TypeError, ValueError):
        return []
    return entries if isinstance(entries, list) else []
