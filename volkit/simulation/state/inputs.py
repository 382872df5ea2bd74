"""A simulation's inputs, of which each rank reads only the voxels that it holds."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from volkit.boxes import Box, whole
from volkit.datasets.volume import Volume
from volkit.datasets.volume_internals import fields_of, first_voxels
from volkit.ndimage.tiling.stores import Store, is_lazy
from volkit.opencl.field import Voxels
from volkit.simulation.mpi.gathering import assembled
from volkit.simulation.mpi.subdomain import Subdomain
from volkit.stencils.call import with_three_axes
from volkit.stencils.tracing.traced_function import field_argument


class LazyGrid:
    """A grid that is read or made on demand. `read` returns an array for each of a list of boxes."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype, read: Callable[[list[Box]], list[np.ndarray]]
    ) -> None:
        self.shape, self.dtype, self.read = shape, dtype, read

    @classmethod
    def from_function(
        cls, shape: tuple[int, ...], dtype: np.dtype, make: Callable[[Box], np.ndarray]
    ) -> "LazyGrid":
        """Returns a lazy grid whose voxels come from `make`, one box at a time."""
        return cls(shape, dtype, lambda boxes: list(map(make, boxes)))

    def with_three_axes(self) -> "LazyGrid":
        """Returns the grid with the axes of its boxes, of which a 2D problem's field shows only the last."""
        return self


InputGrid = Voxels | LazyGrid


def as_grid(name: str, value: Any) -> InputGrid:  # noqa: ANN401 (datasets are told by their attributes)
    """Returns the argument `name` as a grid with three axes, without reading it."""
    if isinstance(value, LazyGrid):
        return value.with_three_axes()
    if isinstance(value, Volume):
        if fields_of(value):
            return field_argument(name, first_voxels(value))
        return LazyGrid.from_function(value.shape, value.dtype, lambda box: first_voxels(value, _region(box)))
    if is_lazy(value) and len(value.shape) == 3 and not hasattr(value, "queue"):
        return LazyGrid.from_function(
            tuple(value.shape), value.dtype, partial(_read, Store(value, repr(name)))
        )
    return with_three_axes(field_argument(name, value))


def _read(store: Store, box: Box) -> np.ndarray:
    return store[_region(box)]


def _region(box: Box) -> tuple[slice, ...]:
    """Returns the index of a box, which may be empty."""
    return tuple(slice(side.start, side.stop) for side in box)


def read(grid: InputGrid, boxes: list[Box]) -> list[np.ndarray]:
    """Returns an array for each box."""
    return grid.read(boxes) if isinstance(grid, LazyGrid) else [grid[_region(box)] for box in boxes]


def read_all(grid: InputGrid) -> Voxels:
    """Reads a lazy grid whole, and returns any other as it is."""
    return grid.read([whole(grid.shape)])[0] if isinstance(grid, LazyGrid) else grid


def part_of(grid: InputGrid, subdomain: Subdomain) -> Voxels:
    """Reads the voxels that a subdomain stores. Every rank takes an axis of length 1 whole."""
    if (subdomain := subdomain.for_field(grid.shape)).is_whole:
        return read_all(grid)
    boxes, indices = zip(*subdomain.stored_boxes(), strict=True)
    parts = read(grid, list(boxes))
    return assembled(whole(subdomain.stored_shape), parts[0].dtype, zip(indices, parts, strict=True))
