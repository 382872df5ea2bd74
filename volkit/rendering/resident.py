"""A volume as it stays on the device for rendering: its voxels, its bricks' ranges and its statistics."""

import math
from typing import Any

import numpy as np

from volkit import kernels
from volkit.checks import Shape
from volkit.opencl import field as fields
from volkit.opencl import pacing
from volkit.opencl.field import Field
from volkit.opencl.memory import Block
from volkit.opencl.runtime import Runtime
from volkit.opencl.storage import C_TYPES, Form, Storage, vector4
from volkit.rendering import statistics
from volkit.rendering.narrowing import ValueScale

BRICK = 8
_SURVEYED = 1 << 20

# The image format that interpolates each type, and the factor back from its normalised values.
_IMAGE_FORMATS = {
    "bool": ("UNORM_INT8", 255),
    "uint8": ("UNORM_INT8", 255),
    "int8": ("SNORM_INT8", 127),
    "uint16": ("UNORM_INT16", 65535),
    "int16": ("SNORM_INT16", 32767),
    "float16": ("HALF_FLOAT", 1),
    "float32": ("FLOAT", 1),
}


def image_obstacle(runtime: Runtime, shape: Shape, dtype: np.dtype[Any]) -> str | None:
    if dtype == np.float16 and runtime.capabilities.misreads_one_channel_halves:
        return "this driver misreads float16 images"
    obstacle = runtime.allocator.image_obstacle(shape, "R", _IMAGE_FORMATS[dtype.name][0])
    return obstacle or ("a 3D image needs more than one plane" if shape[0] == 1 else None)


class ResidentVolume:
    """A snapshot: later changes to `field` do not reach it. A `private` field is taken over, not copied."""

    def __init__(self, field: Field, scale: ValueScale, as_image: bool, private: bool) -> None:
        source = fields.storage_of(field)
        dense = source.to(Form.DENSE)
        self.runtime, self.shape, self.scale, self.as_image = source.runtime, field.shape, scale, as_image
        self.bricks = tuple(-(-size // BRICK) for size in self.shape)
        self._dtype = field.dtype
        # The width and height of the block whose rays one item marches, as lanes.cl has them.
        self.item_pixels = (4, 2) if self.runtime.capabilities.is_cpu and not as_image else (1, 1)
        self.ranges = self._brick_ranges(dense)
        self._survey = self._take_survey(dense)
        if as_image:
            self.voxels = dense.to_filtered_image(_IMAGE_FORMATS[self._dtype.name][0])
        else:
            self.voxels = (
                dense if private or dense.block is not source.block else dense.copy(Form.DENSE)
            ).block

    def measure(self, within: statistics.Statistics | None = None) -> statistics.Statistics:
        return statistics.measure(
            self.runtime, self._survey, (self.ranges, 2 * math.prod(self.bricks)), within
        )

    def sampling_source(self) -> str:
        """The OpenCL that samples this volume."""
        offset = "long" if math.prod(self.shape) >= 2**31 else "uint"
        constants: dict[str, object]
        if self.as_image:
            parts = ["sample_image", "sample_points"]
            constants = {
                "USES_IMAGES": 1,
                "IMAGE_SCALE": f"{_IMAGE_FORMATS[self._dtype.name][1]}.0f",
            }
        elif not self.runtime.capabilities.is_cpu:
            parts = ["sample_buffer", "sample_points"]
            constants = {"OFFSET": offset}
        else:
            parts = ["sample_vectors"]
            constants = {"OFFSET": offset, "OFFSETS": f"{offset}8"}
            if self.shape[2] > 1 and self._dtype != np.float16:
                constants["PAIR_BITS"] = 16 * self._dtype.itemsize
                constants["WORDS"] = "int8" if self._dtype.kind == "i" else "uint8"
        sources = map(kernels.load, ["lanes", *parts])
        return "\n".join(
            [kernels.defines(LANES=math.prod(self.item_pixels), **constants), self._voxel_source(), *sources]
        )

    def _voxel_source(self) -> str:
        half = {"HALF_VOXELS": 1} if self._dtype == np.float16 else {}
        constants = kernels.defines(VOXEL=C_TYPES[self._dtype.name], BRICK=BRICK, **half)
        return constants + kernels.load("vectors") + kernels.load("voxels")

    def _brick_ranges(self, dense: Storage) -> Block:
        runtime = self.runtime
        ranges = runtime.allocator.buffer(8 * math.prod(self.bricks))
        kernel = runtime.kernel(self._voxel_source() + kernels.load("brick_ranges"), "brick_ranges")
        seconds = 40 * math.prod(self.shape) / runtime.capabilities.operations_per_second
        group = runtime.fit_group(kernel, (16, 2, 1))
        for first, end in pacing.spans(self.bricks[0], seconds):
            arguments = dense.block, ranges, vector4(self.shape), np.int32(first)
            items = self.bricks[2], self.bricks[1], end - first
            runtime.launch(kernel, items, group, arguments, seconds * (end - first) / self.bricks[0])
        return ranges

    def _take_survey(self, dense: Storage) -> tuple[Block, int]:
        runtime, voxels = self.runtime, math.prod(self.shape)
        stride = -(-voxels // min(_SURVEYED, runtime.capabilities.max_alloc // 4))
        count = voxels // stride
        picked = runtime.allocator.buffer(4 * count)
        kernel = runtime.kernel(self._voxel_source() + kernels.load("survey"), "survey")
        runtime.launch_each(
            kernel, count, [dense.block, picked, vector4(self.shape), np.uint32(stride), np.uint32(count)]
        )
        return picked, count
