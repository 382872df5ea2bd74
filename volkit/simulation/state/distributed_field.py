"""A simulation's field whose planes lie on several ranks."""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from volkit.boxes import overlap
from volkit.checks import Shape
from volkit.errors import InputError
from volkit.opencl import field as fields
from volkit.opencl.array_protocol import ArrayProtocol, read_only
from volkit.opencl.devices.device import Device
from volkit.opencl.field import Field
from volkit.opencl.voxels import reductions, slicing
from volkit.simulation.mpi.gathering import own_planes
from volkit.simulation.mpi.slab import Slab
from volkit.simulation.state import inputs


class DistributedField(inputs.LazyGrid, ArrayProtocol):
    """Stands for the whole grid, with the methods of a `Field`.

    The methods are collective: every rank must call each one, and every rank gets its answer.
    """

    def __init__(self, name: str, part: Field, slab: Slab) -> None:
        self._name, self._part, self._slab = name, part, slab
        shape: Shape = (slab.depth, *fields.grid_of(part)[1:])
        super().__init__(shape, part.dtype, self._fetch)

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
        return DistributedField(self._name, self._part.real, self._slab)

    @property
    def imag(self) -> "DistributedField":
        return DistributedField(self._name, self._part.imag, self._slab)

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
        return sum(self._reduced("mean", weight=len(self._slab.own) / self.shape[0]))

    def norm(self) -> float:
        if self.dtype.kind == "c":
            return math.hypot(self.real.norm(), self.imag.norm())
        return math.hypot(*self._reduced("norm"))

    def dot(self, other: object) -> float | complex:
        """Returns `np.vdot` with another distributed field, or with a grid that every rank has whole."""
        with self._slab.ranks.collective(f"finding the dot of {self._name!r}"):
            part = fields.operand_for(self._part, self._part_of(other))
        real = self.real._dot(part)  # noqa: SLF001
        return real - 1j * self.imag._dot(part) if self.dtype.kind == "c" else real  # noqa: SLF001

    def _dot(self, part: Field) -> float | complex:
        if part.dtype.kind == "c":
            return complex(self._dot(part.real).real, self._dot(part.imag).real)
        return sum(self._reduced("dot", part))

    def _part_of(self, other: object) -> fields.Voxels:
        """Returns the planes of another grid that this rank stores."""
        grid = other if isinstance(other, np.ndarray) else inputs.as_grid("other", other)
        if grid.shape != self.shape:
            raise InputError(f"The shapes must be the same, but are {self.shape} and {grid.shape}.")
        if isinstance(grid, DistributedField) and grid._slab is self._slab and grid.device is self.device:  # noqa: SLF001
            return grid._part  # noqa: SLF001
        return inputs.part_of(grid, self._slab)

    def _reduced(self, operation: str, other: Field | None = None, weight: float = 1) -> list[float]:
        """Returns each rank's reduction over its own planes, times its `weight`."""
        (own,), ranks = self._slab.index_ranges(self._slab.own), self._slab.ranks
        with ranks.collective(activity := f"finding the {operation} of {self._name!r}"):
            second = None if other is None else fields.storage_of(other)
            result = reductions.reduce(fields.storage_of(self._part), operation, own, second)
            return ranks.allgather(activity, weight * result)

    def set(self, array: object) -> None:
        """Replaces the values with those of a whole grid, of which each rank reads only its part."""
        with self._slab.ranks.collective(f"setting the field {self._name!r}"):
            if (grid := inputs.as_grid("array", array)).shape != self.shape:
                raise InputError(f"Cannot set a field of shape {self.shape} from shape {grid.shape}.")
            self._part.set(inputs.part_of(grid, self._slab))

    def copy(self) -> "DistributedField":
        return DistributedField(self._name, self._part.copy(), self._slab)

    def astype(self, dtype: DTypeLike) -> "DistributedField":
        with self._slab.ranks.collective(f"casting {self._name!r}"):
            return DistributedField(self._name, self._part.astype(dtype), self._slab)

    def __getitem__(self, index: object) -> Any:  # noqa: ANN401 (an array or a scalar)
        with self._slab.ranks.collective(activity := f"indexing {self._name!r}"):
            z, *sides = slicing.expand_index(index, self.shape)
            planes = z if isinstance(z, range) else range(z, z + 1)
            box = tuple(map(_as_index, sides))
            mine = {
                plane: self._part[self._slab.index_of(plane), *box]
                for plane in self._slab.own
                if plane in planes
            }
            self._slab.ranks.check_equal("the index", (z, *sides))
            found = {
                plane: part
                for each in self._slab.ranks.allgather(activity, mine)
                for plane, part in each.items()
            }
        shape = len(planes), *(len(side) for side in sides if isinstance(side, range))
        stacked = np.array([found[plane] for plane in planes], self.dtype).reshape(shape)
        return read_only(stacked if isinstance(z, range) else stacked[0])

    def numpy(self) -> np.ndarray:
        """Returns the whole grid as a new array, on every rank."""
        return self.read([range(self.shape[0])])[0]

    def _fetch(self, ranges: list[range]) -> list[np.ndarray]:
        """Returns an array for each range of planes, from their owners.

        Each rank may ask for other ranges.
        """
        own, ranks = self._slab.own, self._slab.ranks
        with ranks.collective(activity := f"reading {self._name!r}"):
            replies = [
                [own_planes(self._part, self._slab, *overlap((planes,), (own,))) for planes in asked]
                for asked in ranks.allgather(activity, ranges)
            ]
            return [np.concatenate(parts) for parts in zip(*ranks.alltoall(activity, replies), strict=True)]

    def __repr__(self) -> str:
        return f"<DistributedField {self.shape} {self.dtype} on {self._slab.ranks.size} ranks>"


def _as_index(side: range | int) -> slice | int:
    if not isinstance(side, range):
        return side
    return slice(side.start, None if side.stop < 0 else side.stop, side.step) if side else slice(0)
