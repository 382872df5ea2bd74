"""A simulation's inputs, of which each rank reads only the planes that it holds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.checks import Shape
from volkit.datasets.volume import Volume
from volkit.datasets.volume_parts import fields_of, first_voxels
from volkit.ndimage.tiling.stores import Store, is_lazy
from volkit.opencl.field import Field, Voxels
from volkit.simulation.mpi.slab import Slab
from volkit.stencils.call import field_argument, with_three_axes


class Planes:
    """A grid that is not in memory. `read` gives an array for each of a list of runs of planes."""

    def __init__(
        self, shape: Shape, dtype: np.dtype[Any], read: Callable[[list[range]], list[NDArray[Any]]]
    ) -> None:
        self.shape, self.dtype, self.read = shape, dtype, read

    @classmethod
    def made_by(cls, shape: Shape, dtype: np.dtype[Any], make: Callable[[range], NDArray[Any]]) -> "Planes":
        return cls(shape, dtype, lambda runs: list(map(make, runs)))


Grid = Voxels | Planes


def as_grid(name: str, value: Any) -> Grid:
    """With three axes. Nothing is read."""
    if isinstance(value, Planes):
        return value
    if isinstance(value, Volume):
        if fields_of(value):
            return field_argument(name, first_voxels(value))
        return Planes.made_by(value.shape, value.dtype, lambda run: first_voxels(value, _region(run)))
    if is_lazy(value) and len(value.shape) == 3 and not hasattr(value, "queue"):
        return Planes.made_by(tuple(value.shape), value.dtype, partial(_read, Store(value, repr(name))))
    return with_three_axes(field_argument(name, value))


def _read(store: Store, run: range) -> NDArray[Any]:
    return store[_region(run)]


def _region(run: range) -> tuple[slice, ...]:
    return slice(run.start, run.stop), slice(None), slice(None)


def read(grid: Grid, runs: list[range]) -> list[NDArray[Any]]:
    if isinstance(grid, Planes):
        return grid.read(runs)
    return [grid[run.start : run.stop] for run in runs]


def whole(grid: Grid) -> Voxels:
    return grid.read([range(grid.shape[0])])[0] if isinstance(grid, Planes) else grid


def part_of(grid: Grid, slab: Slab) -> Voxels:
    """What `slab` holds of it. A single plane stands for all, and every rank takes it."""
    if slab.is_whole:
        return whole(grid)
    parts = read(grid, slab.runs if grid.shape[0] > 1 else [range(1)])
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def stand_in(grid: Grid) -> Voxels:
    """For tracing, which looks only at types."""
    return grid if isinstance(grid, Field) else np.empty((1, 1, 1), checks.voxel_dtype(grid.dtype))


def overlap(a: range, b: range) -> range:
    return range(max(a.start, b.start), min(a.stop, b.stop))
