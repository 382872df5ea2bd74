"""The light volume for shadows and ambient occlusion: how much light reaches each cell of a coarse grid."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from volkit import kernels
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.drivers import pacing
from volkit.opencl.memory.allocator import Block
from volkit.opencl.programs.builds import KernelSource
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.raycasting import program, uniforms
from volkit.rendering.raycasting.program import LIGHT_MARGIN, KernelFeatures
from volkit.rendering.scene.camera import Vector
from volkit.rendering.scene.scene import Scene
from volkit.rounding import divide_up

Corner = Sequence[int] | np.ndarray  # of a box of cells, as (x, y, z)

_VOXELS_PER_CELL = 8
_FEWEST_CELLS, _MOST_CELLS, _MOST_ALONG = 1 << 20, 1 << 24, 1024
_FINEST_EDGE = 0.6
_CORNERS = np.array(list(product((-1, 1), repeat=2)))
_KEY_SPREAD, _AMBIENT_SPREAD = 0.06, 0.5  # how far the light spreads sideways, in cells per plane
_OCCLUSION_REACH = 0.2  # of the volume's width


def light_kernels(features: KernelFeatures) -> list[KernelSource]:
    """Returns the kernels that make a light volume."""
    return [program.light_depths_kernel(features), _plain_kernel("light_sweep"), _plain_kernel("light_cells")]


def _plain_kernel(name: str) -> KernelSource:
    return KernelSource(kernels.source(f"rendering/lighting/{name}.cl"), name)


class LightGrid:
    """The light volume's grid of nearly cubic cells, along the volume's axes. All vectors are (x, y, z)."""

    def __init__(self, placement: Placement, max_alloc: int) -> None:
        voxels = placement.extent[::-1]
        lengths = voxels * np.linalg.norm(np.linalg.inv(placement.to_voxel), axis=0)
        wanted = min(max(math.prod(placement.shape) / _VOXELS_PER_CELL, _FEWEST_CELLS), _MOST_CELLS)
        self.edge = max(math.cbrt(lengths.prod() / wanted), lengths.max() / _MOST_ALONG, _FINEST_EDGE)
        while True:
            inner = np.maximum(np.rint(lengths / self.edge), 1).astype(int)
            self.size = inner + 2 * LIGHT_MARGIN
            if 4 * self.size.prod() <= max_alloc or inner.max() == 1:
                break
            self.edge *= 1.1
        self._inner = inner
        self.to_cells = self.cells_per_voxel(placement)[:, None] * placement.to_voxel
        self.reach = _OCCLUSION_REACH * placement.mean_edge / self.edge

    def cells_per_voxel(self, level: Placement) -> NDArray[np.float64]:
        """Returns how many cells one voxel of a level spans along each axis."""
        return np.asarray(self._inner / level.extent[::-1])

    @property
    def count(self) -> int:
        return int(self.size.prod())


class LightVolume:
    """A light volume on the device, made by `find_depths` and then `propagate`.

    The prepared scenes of a volume's bricks, or of its levels, may share one.
    """

    def __init__(self, runtime: Runtime, placement: Placement) -> None:
        self._runtime, self.grid = runtime, LightGrid(placement, runtime.capabilities.max_alloc)
        self._depths: Block | None = None
        self._cells: Block | None = None
        self._image: Block | None = None  # a copy of the cells

    @property
    def is_lit(self) -> bool:
        return self._cells is not None

    def find_depths(
        self, features: KernelFeatures, scene_arguments: Sequence[object], first: Corner, end: Corner
    ) -> None:
        """Finds the optical depths of the cells in the box from `first` to `end`, which are (x, y, z)."""
        runtime, depths = self._runtime, self._cleared_depths()
        kernel = runtime.kernel(*program.light_depths_kernel(features))
        width, height, planes = np.subtract(end, first).tolist()
        operations = 400 * (features.channels + 1) * (8 if runtime.capabilities.is_cpu else 1)
        seconds = operations * width * height * planes / runtime.capabilities.operations_per_second
        group = runtime.fit_group(kernel, (8, 8, 1))
        columns = divide_up(width, math.prod(features.sampling.item_pixels))
        for low, high in pacing.launch_ranges(planes, seconds):
            box = (np.array([*corner, 0], np.int32) for corner in (np.add(first, (0, 0, low)), end))
            arguments = *scene_arguments, depths, *box
            runtime.launch(
                kernel, (columns, height, high - low), group, arguments, seconds * (high - low) / planes
            )

    def _cleared_depths(self) -> Block:
        if self._depths is None:
            self._depths = self._runtime.allocator.buffer(4 * self.grid.count)
            self._runtime.clear(self._depths)
        return self._depths

    def propagate(self, scene: Scene) -> None:
        """Sweeps the scene's light through the cells, once all of their depths have been found."""
        to_key_light = uniforms.fixed_light(scene) if scene.shadows else None
        self._cells = _light_cells(
            self._runtime, self.grid, self._cleared_depths(), to_key_light, scene.occlusion
        )
        self._depths = self._image = None

    def cells(self, as_image: bool) -> Block:
        """Returns the lit cells as light_lookup.cl reads them."""
        assert self._cells
        if not as_image:
            return self._cells
        if self._image is None:
            x, y, z = map(int, self.grid.size)
            self._image = self._runtime.to_image(self._cells, (z, y, x), "RGBA", "UNORM_INT8")
        return self._image


def _light_cells(
    runtime: Runtime, grid: LightGrid, depths: Block, to_key_light: Vector | None, has_ambient: bool
) -> Block:
    """Sweeps the key light and the ambient light through `depths`, and packs what arrives at each cell."""
    key_light = ambient_light = depths
    if to_key_light is not None:
        runtime.clear(key_light := runtime.allocator.buffer(4 * grid.count))
        direction = grid.to_cells @ to_key_light
        axis = int(np.argmax(abs(direction)))
        sideways = np.delete(direction, axis) / abs(direction[axis]) + _KEY_SPREAD * _CORNERS
        _sweep(
            runtime,
            grid,
            depths,
            key_light,
            axis,
            direction[axis] > 0,
            sideways,
            1 / abs(direction[axis]) / grid.edge,
            0,
        )
    if has_ambient:
        runtime.clear(ambient_light := runtime.allocator.buffer(4 * grid.count))
        length, recovery = math.hypot(1, _AMBIENT_SPREAD, _AMBIENT_SPREAD), -math.expm1(-1 / grid.reach)
        for axis, from_high in product(range(3), (False, True)):
            _sweep(
                runtime,
                grid,
                depths,
                ambient_light,
                axis,
                from_high,
                _AMBIENT_SPREAD * _CORNERS,
                length,
                recovery,
            )
    cells = runtime.allocator.buffer(4 * grid.count)
    kernel = runtime.kernel(*_plain_kernel("light_cells"))
    flags = np.int32(to_key_light is not None), np.int32(has_ambient)
    runtime.launch_1d(
        kernel,
        grid.count,
        [key_light, ambient_light, cells, np.uint32(grid.count), np.uint32(grid.size[0]), *flags],
    )
    return cells


def _sweep(
    runtime: Runtime,
    grid: LightGrid,
    depths: Block,
    arriving: Block,
    axis: int,
    from_high: bool,
    sideways: np.ndarray,
    length: float,
    recovery: float,
) -> None:
    """Adds the light that comes along `axis` to `arriving`.

    From one plane to the next, the light travels `length` cells and regains the share `recovery` of its loss.
    """
    kernel = runtime.kernel(*_plain_kernel("light_sweep"))
    strides = np.cumprod([1, *grid.size[:2]])
    plane_size, plane_strides = (np.delete(each, axis).astype(np.int32) for each in (grid.size, strides))
    # These are the bilinear weights of the three by three cells upstream, for each of the four directions.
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
