"""A simulation's inputs, of which each rank reads only the planes that it holds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from volkit.checks import Shape
from volkit.datasets.volume import Volume
from volkit.datasets.volume_internals import fields_of, first_voxels
from volkit.ndimage.tiling.stores import Store, is_lazy
from volkit.opencl.field import Voxels
from volkit.simulation.mpi.slab import Slab
from volkit.stencils.call import with_three_axes
from volkit.stencils.tracing.traced_function import field_argument


class LazyGrid:
    """A grid that is read or made on demand. `read` returns an array for each of a list of plane ranges."""

    def __init__(
        self, shape: Shape, dtype: np.dtype, read: Callable[[list[range]], list[np.ndarray]]
    ) -> None:
        self.shape, self.dtype, self.read = shape, dtype, read

    @classmethod
    def from_function(cls, shape: Shape, dtype: np.dtype, make: Callable[[range], np.ndarray]) -> "LazyGrid":
        """Returns a lazy grid whose planes come from `make`, one range at a time."""
        return cls(shape, dtype, lambda ranges: list(map(make, ranges)))


InputGrid = Voxels | LazyGrid


def as_grid(name: str, value: Any) -> InputGrid:  # noqa: ANN401 (datasets are told by their attributes)
    """Returns the argument `name` as a grid with three axes, without reading it."""
    if isinstance(value, LazyGrid):
        return value
    if isinstance(value, Volume):
        if fields_of(value):
            return field_argument(name, first_voxels(value))
        return LazyGrid.from_function(
            value.shape, value.dtype, lambda planes: first_voxels(value, _region(planes))
        )
    if is_lazy(value) and len(value.shape) == 3 and not hasattr(value, "queue"):
        return LazyGrid.from_function(
            tuple(value.shape), value.dtype, partial(_read, Store(value, repr(name)))
        )
    return with_three_axes(field_argument(name, value))


def _read(store: Store, planes: range) -> np.ndarray:
    return store[_region(planes)]


def _region(planes: range) -> tuple[slice, ...]:
    return slice(planes.start, planes.stop), slice(None), slice(None)


def read(grid: InputGrid, ranges: list[range]) -> list[np.ndarray]:
    """Returns an array for each range of planes."""
    if isinstance(grid, LazyGrid):
        return grid.read(ranges)
    return [grid[planes.start : planes.stop] for planes in ranges]


def read_all(grid: InputGrid) -> Voxels:
    """Reads a lazy grid whole, and returns any other as it is."""
    return grid.read([range(grid.shape[0])])[0] if isinstance(grid, LazyGrid) else grid


def part_of(grid: InputGrid, slab: Slab) -> Voxels:
    """Reads the planes that `slab` stores. A grid of one plane is broadcast, so every rank takes that."""
    if slab.is_whole:
        return read_all(grid)
    parts = read(grid, slab.stored_ranges if grid.shape[0] > 1 else [range(1)])
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
