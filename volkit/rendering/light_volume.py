"""Shadows and ambient occlusion: how much light reaches each cell of a coarse grid, found on the device."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import kernels
from volkit.opencl import pacing
from volkit.opencl.memory import Block
from volkit.opencl.runtime import Runtime
from volkit.rendering import program
from volkit.rendering.camera import Vector
from volkit.rendering.geometry import Placement
from volkit.rendering.program import LIGHT_MARGIN, Features

_VOXELS_A_CELL = 8
_FEWEST_CELLS, _MOST_CELLS, _MOST_ALONG = 1 << 20, 1 << 24, 1024
_FINEST_EDGE = 0.6
_CORNERS = np.array(list(product((-1, 1), repeat=2)))
_SUN_SPREAD, _SKY_SPREAD = 0.06, 0.5  # in cells sideways, a cell onwards
_OCCLUSION_REACH = 0.2  # of the volume's width


class LightGrid:
    """Cells that are nearly cubes, along the volume's axes. All is (x, y, z)."""

    def __init__(self, placement: Placement, max_alloc: int) -> None:
        voxels = np.array(placement.shape[::-1])
        lengths = voxels * np.linalg.norm(np.linalg.inv(placement.to_voxel), axis=0)
        wanted = min(max(math.prod(placement.shape) / _VOXELS_A_CELL, _FEWEST_CELLS), _MOST_CELLS)
        self.edge = max(math.cbrt(lengths.prod() / wanted), lengths.max() / _MOST_ALONG, _FINEST_EDGE)
        while True:
            inner = np.maximum(np.rint(lengths / self.edge), 1).astype(int)
            self.size = inner + 2 * LIGHT_MARGIN
            if 4 * self.size.prod() <= max_alloc or inner.max() == 1:
                break
            self.edge *= 1.1
        self.cells_a_voxel = inner / voxels
        self.to_cells = self.cells_a_voxel[:, None] * placement.to_voxel
        self.reach = _OCCLUSION_REACH * placement.mean_edge / self.edge

    @property
    def count(self) -> int:
        return int(self.size.prod())


def light_cells(
    runtime: Runtime,
    grid: LightGrid,
    features: Features,
    scene_arguments: Sequence[Any],
    to_sun: Vector | None,
    has_sky: bool,
) -> Block:
    """The buffer or image that light_lookup.cl reads."""
    depths = _depths(runtime, grid, features, scene_arguments)
    sun = sky = depths
    if to_sun is not None:
        runtime.clear(sun := runtime.allocator.buffer(4 * grid.count))
        way = grid.to_cells @ to_sun
        axis = int(np.argmax(abs(way)))
        sideways = np.delete(way, axis) / abs(way[axis]) + _SUN_SPREAD * _CORNERS
        _sweep(runtime, grid, depths, sun, axis, way[axis] > 0, sideways, 1 / abs(way[axis]) / grid.edge, 0)
    if has_sky:
        runtime.clear(sky := runtime.allocator.buffer(4 * grid.count))
        length, recovery = math.hypot(1, _SKY_SPREAD, _SKY_SPREAD), -math.expm1(-1 / grid.reach)
        for axis, from_high in product(range(3), (False, True)):
            _sweep(runtime, grid, depths, sky, axis, from_high, _SKY_SPREAD * _CORNERS, length, recovery)
    cells = runtime.allocator.buffer(4 * grid.count)
    kernel = runtime.kernel(kernels.load("vectors") + kernels.load("light_cells"), "light_cells")
    flags = np.int32(to_sun is not None), np.int32(has_sky)
    runtime.launch_each(
        kernel, grid.count, [sun, sky, cells, np.uint32(grid.count), np.uint32(grid.size[0]), *flags]
    )
    x, y, z = map(int, grid.size)
    return runtime.to_image(cells, (z, y, x), "RGBA", "UNORM_INT8") if features.sampling.as_image else cells


def _depths(runtime: Runtime, grid: LightGrid, features: Features, scene_arguments: Sequence[Any]) -> Block:
    # Cells are too coarse to tell one interpolation from another.
    plain = features._replace(cubic=False, preintegrated=False, light_volume=False, slices=False)
    kernel = runtime.kernel(program.source(plain, "light_depths"), "light_depths")
    depths, (width, height, planes) = runtime.allocator.buffer(4 * grid.count), map(int, grid.size)
    operations = 400 * (features.channels + 1) * (8 if runtime.capabilities.is_cpu else 1)
    seconds = operations * grid.count / runtime.capabilities.operations_per_second
    group, columns = runtime.fit_group(kernel, (8, 8, 1)), -(-width // math.prod(plain.sampling.item_pixels))
    for first, end in pacing.spans(planes, seconds):
        arguments = *scene_arguments, depths, np.int32(first)
        runtime.launch(
            kernel, (columns, height, end - first), group, arguments, seconds * (end - first) / planes
        )
    return depths


def _sweep(
    runtime: Runtime,
    grid: LightGrid,
    depths: Block,
    arriving: Block,
    axis: int,
    from_high: bool,
    sideways: NDArray[Any],
    length: float,
    recovery: float,
) -> None:
    """Adds the light that comes along `axis`. Each plane, it moves `length` cells and regains `recovery`."""
    kernel = runtime.kernel(kernels.load("vectors") + kernels.load("light_sweep"), "light_sweep")
    strides = np.cumprod([1, *grid.size[:2]])
    plane_size, plane_strides = (np.delete(each, axis).astype(np.int32) for each in (grid.size, strides))
    # Bilinear weights of the three by three cells upstream, for each of the four directions.
    along_u, along_v = np.maximum(1 - abs(sideways.clip(-1, 1).T[:, None] - np.arange(-1, 2)[:, None]), 0)
    weights = runtime.upload((along_v[:, None] * along_u[None]).astype(np.float32))
    before, after = (runtime.allocator.buffer(16 * int(plane_size.prod())) for _ in range(2))
    group, items = runtime.fit_group(kernel, (16, 4)), plane_size.tolist()
    seconds = 100 * math.prod(items) / runtime.capabilities.operations_per_second
    for number, plane in enumerate(range(grid.size[axis])[:: -1 if from_high else 1]):
        place = plane_size, plane_strides, np.int32(plane * strides[axis]), np.int32(number == 0)
        arguments = (
            depths,
            before,
            after,
            arriving,
            weights,
            *place,
            np.float32(length / 2),
            np.float32(recovery),
        )
        runtime.launch(kernel, items, group, arguments, seconds)
        before, after = after, before
