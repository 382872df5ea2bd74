"""Reads Zarr 2 and 3, as a folder or a zip file, with zarr-python."""

import base64
import os
import re
import zipfile
from collections import deque
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.abc.store import Store

from volkit.datasets import size_limits
from volkit.datasets.formats import folders
from volkit.datasets.formats.zarr import ome_zarr
from volkit.datasets.formats.zarr.zarr_array import ZarrArray, node_at, open_store
from volkit.datasets.metadata import conventions, dataset_choice
from volkit.datasets.metadata.scan import Scan
from volkit.errors import FileError

_MAX_NODES = 2000


def read(path: Path, wanted: str | None) -> Scan:
    if wanted is None and path.is_dir():
        path, wanted = _from_its_store(path)
    with open_store(path) as store:
        guesses: list[str] = []
        name, *others = _candidates(path, store, guesses) if wanted is None else [wanted.strip("/")]
        scan = _describe(path, store, name)
        if scan is None:
            raise dataset_choice.unknown_dataset(path, name, _candidates(path, store, guesses))
        scan.alternatives, scan.guesses = others, guesses + scan.guesses
        return scan


def _from_its_store(path: Path) -> tuple[Path, str | None]:
    """Returns the root of the store that an array's folder lies in, and its name there.

    An array's geometry is in the groups above it. Any other path is returned as it is.
    """
    groups = list(takewhile(folders.is_zarr, path.resolve().parents))
    with open_store(path) as store:
        if not groups or not isinstance(node_at(store, ""), zarr.Array):
            return path, None
    return groups[-1], path.resolve().relative_to(groups[-1]).as_posix()


def _candidates(path: Path, store: Store, guesses: list[str]) -> list[str]:
    """Returns the store's volumes, the likeliest first. OME-Zarr images come before plain arrays."""
    images, levels, shapes, others = [], set(), {}, []
    names = list(islice(_node_names(path), _MAX_NODES + 1))
    if len(names) > _MAX_NODES:
        guesses.append(f"The store has too many entries to look at; saw {_MAX_NODES:,}.")
    for name in names:
        node = None if name in levels else node_at(store, name)
        for paths in ome_zarr.level_paths(node):
            images.append(_joined(name, paths[0]))
            levels |= {_joined(name, each) for each in paths}
        if isinstance(node, zarr.Array):
            if dataset_choice.could_be_volume(node.shape, node.dtype.kind):
                shapes[name] = node.shape
            others.append(name)
    # If none could be a volume, the first is opened, so that its refusal gives the reason.
    if found := sorted(images, key=dataset_choice.is_auxiliary) + dataset_choice.ranked(shapes) or others[:1]:
        return found
    raise FileError(f"{path} holds no volume: it is Zarr with no array{' in sight' * bool(guesses)}.")


def _node_names(path: Path) -> Iterator[str]:
    """Yields the names of groups and arrays, breadth first. zarr's listing would open all of a million."""
    if path.is_file():
        with zipfile.ZipFile(path) as archive:
            parts = [name.rpartition("/") for name in archive.namelist()]
        yield from sorted(
            {group for group, _, last in parts if last in folders.ZARR_METADATA_FILES},
            key=lambda name: (name.count("/"), dataset_choice.natural_key(name)),
        )
        return
    waiting, seen = deque([""]), set()
    while waiting:
        folder = path / (name := waiting.popleft())
        if folder.resolve() in seen or not folders.is_zarr(folder):
            continue
        seen.add(folder.resolve())
        yield name
        if not (folder / ".zarray").exists() and len(waiting) < _MAX_NODES:
            with os.scandir(folder) as entries:
                keys = [entry.name for entry in islice(entries, _MAX_NODES + 1) if entry.is_dir()]
            waiting += (_joined(name, key) for key in sorted(keys, key=dataset_choice.natural_key))


def _joined(group: str, key: str) -> str:
    return f"{group}/{key}".strip("/")


def _describe(path: Path, store: Store, name: str) -> Scan | None:
    """Describes `name` as an OME-Zarr image or level, or else as a plain array, if it is either."""

    def array(place: str) -> ZarrArray:
        if not isinstance(found := node_at(store, place), zarr.Array):
            raise FileError(f"{path} names the array {place!r}, which is missing.")
        return ZarrArray(path, place, found)

    node = node_at(store, name)
    if paths := ome_zarr.level_paths(node):
        name = _joined(name, paths[0][0])
    parts = name.split("/")
    for group in ("/".join(parts[:count]) for count in reversed(range(len(parts)))):
        owner, key = node_at(store, group), name.removeprefix(group).strip("/")
        if image := ome_zarr.image_of(owner, key):
            return ome_zarr.describe(owner, image, key, lambda level: array(_joined(group, level)), name)  # noqa: B023
    return _plain(path, store, name, node) if isinstance(node, zarr.Array) else None


def _plain(path: Path, store: Store, name: str, array: zarr.Array) -> Scan:
    """Describes an array by the usual attributes, and by xarray's coordinates."""
    group = name.rpartition("/")[0]
    attrs = {"dimension_names": getattr(array.metadata, "dimension_names", None), **array.attrs}
    scan = Scan("Zarr", ZarrArray(path, name, array), conventions.named_axes(attrs, array.ndim), name or "/")
    conventions.add_packing(scan, attrs | {"_FillValue": _missing_value(array, attrs)})
    for at, (axis, size) in enumerate(zip(scan.axes, array.shape, strict=True)):
        scale = (
            node_at(store, place := _joined(group, axis.name))
            if axis.name and size <= size_limits.MAX_VALUES
            else None
        )
        if isinstance(scale, zarr.Array) and scale.shape == (size,) and scale.dtype.kind in "iuf":
            values = ZarrArray(path, place, scale)[(slice(None),)]
            scan.axes[at] = conventions.coordinate_axis(axis, dict(scale.attrs), values, size)
    if not conventions.has_spacing(scan) and not conventions.add_spacing(scan, attrs):
        conventions.add_spacing(scan, dict(getattr(node_at(store, group), "attrs", {})))
    return scan


def _missing_value(array: zarr.Array, attrs: dict[str, Any]) -> object:
    """Returns the value that xarray marks as missing.

    It is Zarr 2's fill value, and in Zarr 3 an attribute, where a float is in base64.
    """
    if isinstance(stated := attrs.get("_FillValue"), str) and re.fullmatch(r"[\w+/]{11}=", stated):
        return np.frombuffer(base64.b64decode(stated), "<f8")
    if stated is not None or "_ARRAY_DIMENSIONS" not in attrs:
        return stated
    # For plain integers, zero is only other writers' default.
    return (
        array.fill_value if array.fill_value or array.dtype.kind == "f" or "scale_factor" in attrs else None
    )
