"""A simulation's field whose voxels lie on several ranks."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from volkit import boxes
from volkit.boxes import Box
from volkit.errors import InputError
from volkit.opencl import field as fields
from volkit.opencl.array_protocol import ArrayProtocol, read_only
from volkit.opencl.devices.device import Device
from volkit.opencl.field import Field
from volkit.opencl.voxels import halo_staging, reductions, slicing
from volkit.simulation.mpi.axis_part import AxisPart
from volkit.simulation.mpi.gathering import assembled, own_piece, own_voxels
from volkit.simulation.mpi.subdomain import Subdomain
from volkit.simulation.state import inputs
from volkit.stencils.call import with_three_axes

_COPIED_VOXELS = 1 << 25  # how many a reduction copies at a time, to leave out the ghosts of y and x


class DistributedField(inputs.LazyGrid, ArrayProtocol):
    """Stands for the whole grid, of which it shows the last `ndim` axes, with the methods of a `Field`.

    The methods are collective: every rank must call each one, and every rank gets its answer.
    """

    def __init__(self, name: str, part: Field, subdomain: Subdomain, ndim: int) -> None:
        self._name, self._part, self._subdomain, self._ranks = name, part, subdomain, subdomain.ranks
        super().__init__(subdomain.grid_shape[-ndim:], part.dtype, self._fetch)

    def _with_part(self, part: Field) -> "DistributedField":
        return DistributedField(self._name, part, self._subdomain, self.ndim)

    def with_three_axes(self) -> "DistributedField":
        return DistributedField(self._name, self._part, self._subdomain, 3)

    @property
    def device(self) -> Device:
        return self._part.device

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def real(self) -> "DistributedField":
        return self._with_part(self._part.real)

    @property
    def imag(self) -> "DistributedField":
        return self._with_part(self._part.imag)

    def min(self) -> float:
        return cast(float, np.min(self._reduced("min")).item())

    def max(self) -> float:
        return cast(float, np.max(self._reduced("max")).item())

    def sum(self) -> float | complex:
        if self.dtype.kind == "c":
            return complex(self.real.sum().real, self.imag.sum().real)
        return sum(self._reduced("sum"))

    def mean(self) -> float | complex:
        if self.dtype.kind == "c":
            return self.sum() / self.size
        return sum(self._reduced("mean"))

    def norm(self) -> float:
        if self.dtype.kind == "c":
            return math.hypot(self.real.norm(), self.imag.norm())
        return math.hypot(*self._reduced("norm"))

    def dot(self, other: object) -> float | complex:
        """Returns `np.vdot` with another distributed field, or with a grid that every rank has whole."""
        with self._ranks.collective(f"finding the dot of {self._name!r}"):
            part = fields.operand_for(self._part, self._part_of(other))
        real = self.real._dot(part)  # noqa: SLF001
        return real - 1j * self.imag._dot(part) if self.dtype.kind == "c" else real  # noqa: SLF001

    def _dot(self, part: Field) -> float | complex:
        if part.dtype.kind == "c":
            return complex(self._dot(part.real).real, self._dot(part.imag).real)
        return sum(self._reduced("dot", part))

    def _part_of(self, other: object) -> fields.Voxels:
        """Returns the voxels of another grid that this rank stores."""
        grid = with_three_axes(other) if isinstance(other, np.ndarray) else inputs.as_grid("other", other)
        if grid.shape != self._subdomain.grid_shape:
            shape = getattr(other, "shape", grid.shape)
            raise InputError(f"The shapes must be the same, but are {self.shape} and {shape}.")
        is_here = isinstance(grid, DistributedField) and grid.device is self.device
        if is_here and (same := cast(DistributedField, grid))._subdomain == self._subdomain:  # noqa: SLF001
            return same._part  # noqa: SLF001
        return inputs.part_of(grid, self._subdomain)

    def _reduced(self, operation: str, other: Field | None = None) -> list[float]:
        """Returns the reductions of boxes that cover the grid. A mean is weighted by its box's share."""
        with self._ranks.collective(activity := f"finding the {operation} of {self._name!r}"):
            own = [
                result * (voxels / self.size) if operation == "mean" else result
                for result, voxels in self._own_reductions(operation, other)
            ]
            return [result for each in self._ranks.allgather(activity, own) for result in each]

    def _own_reductions(self, operation: str, other: Field | None) -> Iterator[tuple[float, int]]:
        """Yields the reductions of boxes that cover this rank's own voxels, each with their number."""
        if self._subdomain.is_copy:
            return
        own, first = self._subdomain.own_indices, fields.storage_of(self._part)
        second = None if other is None else fields.storage_of(other)
        if self._subdomain.split[1:] == (1, 1):
            yield reductions.reduce(first, operation, own[0], second), boxes.voxels_in(own)
            return
        _, rows, columns = boxes.shape_of(own)
        for box in boxes.tiles(own, (max(_COPIED_VOXELS // (rows * columns), 1), rows, columns)):
            copy, others_copy = (
                halo_staging.dense_copy(first, box),
                second and halo_staging.dense_copy(second, box),
            )
            yield reductions.reduce(copy, operation, other=others_copy), boxes.voxels_in(box)

    def set(self, array: object) -> None:
        """Replaces the values with those of a whole grid, of which each rank reads only its part."""
        with self._ranks.collective(f"setting the field {self._name!r}"):
            if (grid := inputs.as_grid("array", array)).shape != self._subdomain.grid_shape:
                shape = getattr(array, "shape", grid.shape)
                raise InputError(f"Cannot set a field of shape {self.shape} from shape {shape}.")
            self._part.set(inputs.part_of(grid, self._subdomain))

    def copy(self) -> "DistributedField":
        return self._with_part(self._part.copy())

    def astype(self, dtype: DTypeLike) -> "DistributedField":
        with self._ranks.collective(f"casting {self._name!r}"):
            return self._with_part(self._part.astype(dtype))

    def __getitem__(self, index: object) -> Any:  # noqa: ANN401 (an array or a scalar)
        with self._ranks.collective(activity := f"indexing {self._name!r}"):
            sides = [0] * (3 - self.ndim) + slicing.expand_index(index, self.shape)
            wanted = [side if isinstance(side, range) else range(side, side + 1) for side in sides]
            places, indices = zip(*map(_own_among, self._subdomain.axes, wanted), strict=True)
            piece = (places, self._part[indices]) if all(places) and not self._subdomain.is_copy else None
            self._ranks.check_equal("the index", sides)
            pieces = self._ranks.allgather(activity, piece)
        values = assembled(boxes.whole([*map(len, wanted)]), self.dtype, pieces)
        return read_only(values[tuple(slice(None) if isinstance(side, range) else 0 for side in sides)])

    def numpy(self) -> np.ndarray:
        """Returns the whole grid as a new array, on every rank."""
        return np.require(self.read([boxes.whole(self._subdomain.grid_shape)])[0], None, "W").reshape(
            self.shape
        )

    def _fetch(self, wanted: list[Box]) -> list[np.ndarray]:
        """Returns an array for each box, from its owners. Each rank may ask for other boxes."""
        read = partial(own_voxels, self._part, self._subdomain)
        with self._ranks.collective(activity := f"reading {self._name!r}"):
            replies = [
                [own_piece(self._subdomain, box, read) for box in asked]
                for asked in self._ranks.allgather(activity, wanted)
            ]
            by_box = zip(*self._ranks.alltoall(activity, replies), strict=True)
            return [assembled(box, self.dtype, pieces) for box, pieces in zip(wanted, by_box, strict=True)]

    def __repr__(self) -> str:
        return f"<DistributedField {self.shape} {self.dtype} on {self._ranks.size} ranks>"


def _own_among(axis: AxisPart, wanted: range) -> tuple[range, slice]:
    """Returns the places in `wanted` of the coordinates that are own, and the slice that reads them."""
    places = [place for place, each in enumerate(wanted) if each in axis.own]
    if not places:
        return range(0), slice(0)
    own, shift = wanted[places[0] : places[-1] + 1], axis.own_indices.start - axis.own.start
    end = own[-1] + shift + (1 if own.step > 0 else -1)
    return range(places[0], places[-1] + 1), slice(own[0] + shift, end if end >= 0 else None, own.step)
