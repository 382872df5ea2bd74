"""Defines the three memory layouts of voxels on a device, and copies between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Shape
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.drivers.driver import cl, enqueue
from volkit.opencl.memory.allocator import Block, copy_box
from volkit.rounding import round_up

ROW_MULTIPLE = 8
ROUND_PITCH, ROUND_HEIGHT = 64, 8
WIDE_ROW, WIDE_ROW_MULTIPLE = 512, 32

_TEXEL_TYPES = {
    "bool": "UNSIGNED_INT8",
    "uint8": "UNSIGNED_INT8",
    "uint16": "UNSIGNED_INT16",
    "uint32": "UNSIGNED_INT32",
    "int8": "SIGNED_INT8",
    "int16": "SIGNED_INT16",
    "int32": "SIGNED_INT32",
    "float16": "HALF_FLOAT",
    "float32": "FLOAT",
}

C_TYPES = {
    "bool": "uchar",
    "uint8": "uchar",
    "uint16": "ushort",
    "uint32": "uint",
    "uint64": "ulong",
    "int8": "char",
    "int16": "short",
    "int32": "int",
    "int64": "long",
    "float16": "half",
    "float32": "float",
    "float64": "double",
}


class MemoryLayout(Enum):
    """How a grid of voxels is laid out in device memory."""

    PADDED = "a buffer whose rows are padded to ROW_MULTIPLE elements, so that every vector is aligned"
    DENSE = "a buffer without padding, as other libraries expect"
    IMAGE = "an RGBA image of the padded rows, four voxels a texel"


def pitch_of(width: int, layout: MemoryLayout, capabilities: Capabilities) -> int:
    """Returns the distance between rows, in voxels, for a grid that is `width` voxels wide."""
    if layout is MemoryLayout.DENSE:
        return width
    # A GPU is faster where rows start on a cache line, and wide rows can afford the padding.
    multiple = WIDE_ROW_MULTIPLE if width > WIDE_ROW and not capabilities.is_cpu else ROW_MULTIPLE
    pitch = round_up(width, multiple)
    # A round pitch sends neighbouring rows and planes to the same few sets of a CPU's cache.
    return pitch + ROW_MULTIPLE * (capabilities.is_cpu and pitch % ROUND_PITCH == 0)


def height_of(rows: int, layout: MemoryLayout, capabilities: Capabilities) -> int:
    """Returns the distance between planes, in rows, for a grid that has so many."""
    # With a round number of rows, a voxel's neighbours along z would compete for a few sets of a CPU's cache.
    return rows + (layout is MemoryLayout.PADDED and capabilities.is_cpu and rows % ROUND_HEIGHT == 0)


def stored_plane(shape: Shape, layout: MemoryLayout, capabilities: Capabilities) -> tuple[int, int]:
    """Returns the rows and columns that a grid's plane takes in memory, with its padding."""
    return height_of(shape[1], layout, capabilities), pitch_of(shape[2], layout, capabilities)


def vector4(shape: Sequence[int]) -> NDArray[np.int32]:
    """Converts (z, y, x) to the int4 (x, y, z, 0) that kernels take."""
    return np.array([*shape[::-1], 0], np.int32)


def _texels(runtime: Runtime, shape: Shape) -> Shape:
    """Returns the shape, in texels, of the image that holds a grid."""
    # A 3D image may not be a single plane deep.
    return max(shape[0], 2), shape[1], pitch_of(shape[2], MemoryLayout.IMAGE, runtime.capabilities) // 4


def image_obstacle(runtime: Runtime, shape: Shape, dtype: np.dtype) -> str | None:
    """Returns why such a grid cannot take the image layout, or None if it can."""
    if dtype.name not in _TEXEL_TYPES:
        return f"images cannot hold {dtype.name}"
    return runtime.allocator.image_obstacle(_texels(runtime, shape), "RGBA", _TEXEL_TYPES[dtype.name])


@dataclass(frozen=True, eq=False)
class Storage:
    """A grid of voxels on a device: its block of memory, and how the voxels lie in it."""

    runtime: Runtime
    block: Block
    shape: Shape
    dtype: np.dtype
    layout: MemoryLayout

    @classmethod
    def empty(cls, runtime: Runtime, shape: Shape, dtype: np.dtype, layout: MemoryLayout) -> "Storage":
        """Allocates a grid, without initialising it."""
        if layout is MemoryLayout.IMAGE:
            block = runtime.allocator.image(_texels(runtime, shape), "RGBA", _TEXEL_TYPES[dtype.name])
        else:
            height, pitch = stored_plane(shape, layout, runtime.capabilities)
            row = pitch * dtype.itemsize
            block = runtime.allocator.buffer(shape[0] * height * row)
            block.strides = height * row, row, dtype.itemsize
        return cls(runtime, block, shape, dtype, layout)

    @classmethod
    def zeros(cls, runtime: Runtime, shape: Shape, dtype: np.dtype, layout: MemoryLayout) -> "Storage":
        """Allocates a grid of zeros, in a buffer."""
        storage = cls.empty(runtime, shape, dtype, layout)
        runtime.clear(storage.block)
        return storage

    @property
    def pitch(self) -> int:
        """The distance between rows, in voxels."""
        return pitch_of(self.shape[2], self.layout, self.runtime.capabilities)

    @property
    def height(self) -> int:
        """The distance between planes, in rows."""
        return height_of(self.shape[1], self.layout, self.runtime.capabilities)

    @property
    def plane(self) -> tuple[int, int]:
        """The `height` and the `pitch`."""
        return stored_plane(self.shape, self.layout, self.runtime.capabilities)

    @property
    def byte_pitches(self) -> tuple[int, int]:
        """The distances between rows and between planes, in bytes."""
        row = self.pitch * self.dtype.itemsize
        return row, row * self.height

    def to(self, layout: MemoryLayout) -> "Storage":
        """Returns these voxels in `layout`: in the same memory if that already fits, and else as a copy."""
        if layout is self.layout:
            return self
        plane = stored_plane(self.shape, layout, self.runtime.capabilities)
        if MemoryLayout.IMAGE in (layout, self.layout) or plane != self.plane:
            return self.copy(layout)
        return Storage(self.runtime, self.block, self.shape, self.dtype, layout)

    def as_buffer(self) -> "Storage":
        """Returns this storage if it is a buffer, and a padded copy if it is an image."""
        return self.to(MemoryLayout.PADDED) if self.layout is MemoryLayout.IMAGE else self

    def copy(self, layout: MemoryLayout) -> "Storage":
        result = Storage.empty(self.runtime, self.shape, self.dtype, layout)
        result.fill_from(self)
        return result

    def fill_from(self, source: "Storage") -> None:
        """Queues a copy from a grid of the same shape and dtype, in any layout."""
        (depth, height, width), origin = self.shape, (0, 0, 0)
        copy = partial(enqueue, cl.enqueue_copy, self.runtime.queue, self.block.handle, source.block.handle)
        buffers = [each for each in (self, source) if each.layout is not MemoryLayout.IMAGE]
        if not buffers:
            copy(src_origin=origin, dest_origin=origin, region=(self.pitch // 4, height, depth))
        elif len(buffers) == 2 and self.plane == source.plane:
            copy(byte_count=depth * self.byte_pitches[1])
        elif len(buffers) == 2:
            region, pitches = (
                (width * self.dtype.itemsize, height, depth),
                (self.byte_pitches, source.byte_pitches),
            )
            copy_box(self.runtime.queue, self.block, source.block, origin, region, pitches)
        elif self.pitch != source.pitch:
            self.fill_from(source.copy(MemoryLayout.PADDED))
        else:
            # A copy between an image and a buffer cannot skip the padding between planes.
            planes = depth if self.height == source.height else 1
            for z in range(0, depth, planes):
                offset = z * buffers[0].byte_pitches[1]
                copy(offset=offset, origin=(0, 0, z), region=(self.pitch // 4, height, planes))

    def to_filtered_image(self, texel_type: str) -> Block:
        """Returns a copy as a one-channel image of exactly this shape, for hardware interpolation."""
        return self.runtime.to_image(self.to(MemoryLayout.DENSE).block, self.shape, "R", texel_type)

    @classmethod
    def from_filtered_image(
        cls, runtime: Runtime, image: Block, corner: Shape, shape: Shape, dtype: np.dtype
    ) -> "Storage":
        """Returns a dense copy of the box at `corner` of an image that `to_filtered_image` made."""
        dense = cls.empty(runtime, shape, dtype, MemoryLayout.DENSE)
        region = {"offset": 0, "origin": corner[::-1], "region": shape[::-1]}
        enqueue(cl.enqueue_copy, runtime.queue, dense.block.handle, image.handle, **region)
        return dense
