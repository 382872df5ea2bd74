"""Reads part of a grid from the device, and transfers little more than that part."""

import numbers
from typing import Any

import numpy as np

from volkit.errors import InputIndexError
from volkit.opencl.drivers.driver import cl, enqueue
from volkit.opencl.memory.allocator import copy_box
from volkit.opencl.voxels.storage import MemoryLayout, Storage


def read(storage: Storage, index: object, ndim: int) -> np.ndarray | np.generic:
    """Returns what NumPy would for an index of integers, slices and an ellipsis into the last `ndim` axes."""
    parts = [0] * (3 - ndim) + expand_index(index, storage.shape[-ndim:])
    z, y, x = taken = [part if isinstance(part, range) else range(part, part + 1) for part in parts]
    out = np.empty([len(each) for each in taken], storage.dtype)
    if out.size:
        rows, columns = (range(min(each[0], each[-1]), max(each[0], each[-1]) + 1) for each in (y, x))
        runs = [z] if z.step == 1 else [range(plane, plane + 1) for plane in z]
        for first, planes in enumerate(runs):
            out[first : first + len(planes)] = _download_box(storage, planes, rows, columns)[
                :, :: y.step, :: x.step
            ]
    return out[tuple(slice(None) if isinstance(part, range) else 0 for part in parts)]


def expand_index(index: object, shape: tuple[int, ...]) -> list[range | int]:
    """Checks an index, and expands it to a range or a non-negative integer for each axis."""
    parts: list[Any] = list(index) if isinstance(index, tuple) else [index]
    gap = next((at for at, part in enumerate(parts) if part is Ellipsis), len(parts))
    parts[gap : gap + 1] = [slice(None)] * (len(shape) - len(parts) + (gap < len(parts)))
    if len(parts) != len(shape) or any(
        isinstance(part, bool) or not isinstance(part, slice | numbers.Integral) for part in parts
    ):
        raise InputIndexError(
            f"A field of shape {shape} takes at most one integer or slice for each axis. "
            "For more, index field.numpy()."
        )
    try:
        return [range(size)[part] for size, part in zip(shape, parts, strict=True)]
    except (IndexError, TypeError, ValueError) as error:
        raise InputIndexError(f"Cannot index a field of shape {shape} with {index}.") from error


def _download_box(storage: Storage, planes: range, rows: range, columns: range) -> np.ndarray:
    """Returns a box of the grid as a new array. The ranges must have a step of 1."""
    runtime, itemsize = storage.runtime, storage.dtype.itemsize
    voxels_per_texel = 4 if storage.layout is MemoryLayout.IMAGE else 1
    first, width = (
        columns.start // voxels_per_texel * voxels_per_texel,
        (columns[-1] // voxels_per_texel - columns.start // voxels_per_texel + 1) * voxels_per_texel,
    )
    box = np.empty((len(planes), len(rows), width), storage.dtype)
    block = runtime.allocator.buffer(box.nbytes)
    if storage.layout is MemoryLayout.IMAGE:
        origin, region = (first // 4, rows.start, planes.start), (width // 4, len(rows), len(planes))
        enqueue(
            cl.enqueue_copy,
            runtime.queue,
            block.handle,
            storage.block.handle,
            offset=0,
            origin=origin,
            region=region,
        )
    else:
        origin = (first * itemsize, rows.start, planes.start)
        region = (width * itemsize, len(rows), len(planes))
        row = width * itemsize
        pitches = (row, row * len(rows)), storage.byte_pitches
        copy_box(runtime.queue, block, storage.block, origin, region, pitches)
    runtime.transfers.download(block, box, storage.dtype, (len(rows), width))
    return box[..., columns.start - first :][..., : len(columns)]
