"""The memory variables of the layers: on the device, where only their ends are stored, and in files.

A checkpoint has an array for each layer, which holds its part of its axis's variables, one after another
along z.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from volkit.boxes import overlap
from volkit.checks import Shape
from volkit.opencl import field as fields
from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.voxels.storage import MemoryLayout, Storage
from volkit.rounding import divide_up, round_up
from volkit.simulation.mpi.gathering import StreamedArray
from volkit.simulation.mpi.slab import Slab
from volkit.simulation.pml.stretching import Cells, Variable
from volkit.stencils.graph.specification import Ends, Gaps, gap_unit, stored_shape

if TYPE_CHECKING:
    import h5py

_ZEROS_ALONG_X = 4, 3  # how far a vector whose middle is on one side of a gap may reach to the other

Face = tuple[int, int]  # an axis, and 0 for its low side or 1 for its high one


class Memory:
    """The `fields` of some variables, whose layers have these `cells` along each axis. They start at zero."""

    def __init__(
        self,
        variables: Sequence[Variable],
        cells: Mapping[int, Cells],
        shape: Shape,
        slab: Slab,
        dtype: np.dtype,
        device: Device,
    ) -> None:
        self.variables, self.cells, self._shape, self._slab, self.dtype = variables, cells, shape, slab, dtype
        self.gaps = [self._gaps(each.axis) for each in variables]
        grid: Shape = (len(slab.stored), *shape[1:])
        self.fields = [
            fields.wrap(
                device,
                Storage.empty(runtime_of(device), stored_shape(grid, each), dtype, MemoryLayout.PADDED),
            )
            for each in self.gaps
        ]
        self.clear()

    def clear(self) -> None:
        for each in self.fields:
            storage = fields.in_layout(each, MemoryLayout.PADDED)
            storage.runtime.clear(storage.block)

    def _numbers(self, axis: int) -> list[int]:
        return [number for number, each in enumerate(self.variables) if each.axis == axis]

    def _thickness(self, axis: int, side: int) -> int:
        """Returns in how many voxels at a face any variable may be other than zero."""
        beyond = max(math.ceil(self.variables[n].stagger * (1 if side else -1)) for n in self._numbers(axis))
        return (
            min(self.cells[axis][side] + max(beyond, 0), self._shape[axis]) if self.cells[axis][side] else 0
        )

    def _gaps(self, axis: int) -> Gaps:
        # Ranks exchange whole planes, so a slab has no gap along z.
        if axis == 0 and not self._slab.is_whole:
            return (None,) * 3
        low, high = (self._thickness(axis, side) + _ZEROS_ALONG_X[side] * (axis == 2) for side in (0, 1))
        return tuple(Ends(round_up(low, gap_unit(axis)), high) if each == axis else None for each in range(3))

    def _box(self, face: Face) -> list[range]:
        """Returns a layer's voxels in the whole grid."""
        (axis, side), box = face, [*map(range, self._shape)]
        box[axis] = box[axis][-self._thickness(*face) :] if side else range(self._thickness(*face))
        return box

    def _index(self, face: Face, planes: range) -> tuple[slice, ...]:
        """Returns where a variable stores a layer's voxels in some planes, which this rank must hold."""
        axis, box = face[0], [planes, *self._box(face)[1:]]
        starts = [self._slab.index_of(planes.start), box[1].start, box[2].start]
        if face[1] and (ends := self._gaps(axis)[axis]):
            starts[axis] -= ends.skipped(self._shape[axis], axis)
        return tuple(slice(start, start + len(span)) for start, span in zip(starts, box, strict=True))

    def streamed(self, face: Face) -> StreamedArray:
        """Returns a layer's array for a checkpoint."""
        (planes, rows, columns), ranks, numbers = self._box(face), self._slab.ranks, self._numbers(face[0])

        def chunks() -> Iterator[tuple[range, np.ndarray | None]]:
            for turn, number in enumerate(numbers):
                for owner, owned in enumerate(self._slab.partition):
                    if own := overlap((planes,), (owned,))[0]:
                        mine = self.fields[number][self._index(face, own)] if owner == ranks.rank else None
                        first = turn * len(planes) + own.start - planes.start
                        yield range(first, first + len(own)), ranks.send_to_root(owner, mine)

        return StreamedArray((len(numbers) * len(planes), len(rows), len(columns)), self.dtype, chunks())

    def fill(self, layers: Mapping[Face, np.ndarray]) -> None:
        """Sets the variables to the arrays that `streamed` gives, and to zero in the other layers."""
        for axis in {each.axis for each in self.variables}:
            numbers = self._numbers(axis)
            for turn, number in enumerate(numbers):
                values = np.zeros(self.fields[number].shape, self.dtype)
                for face in (face for face in layers if face[0] == axis):
                    planes = self._box(face)[0]
                    for stored in self._slab.stored_ranges:
                        if own := overlap((planes,), (stored,))[0]:
                            first = turn * len(planes) + own.start - planes.start
                            values[self._stored_index(face, own, stored)] = layers[face][
                                first : first + len(own)
                            ]
                self.fields[number].set(values)

    def _stored_index(self, face: Face, planes: range, run: range) -> tuple[slice, ...]:
        """Returns `_index` for planes of one of the slab's runs, which may be ghosts from round the end."""
        z, y, x = self._index(face, planes)
        if self._slab.is_whole:
            return z, y, x
        runs = self._slab.stored_ranges
        first = sum(map(len, runs[: runs.index(run)])) + planes.start - run.start
        return slice(first, first + len(planes)), y, x


def from_checkpoint(
    stored: "h5py.Dataset", face: Face, cells: int, accuracy: int, shape: Shape
) -> np.ndarray:
    """Returns a stored layer as `Memory.fill` takes it.

    Up to version 2 it is one row: coefficients, and then psi and zeta at the voxels' centres, in boxes of
    whole quads along x. Now psi lies half a voxel further on.
    """
    if stored.ndim == 3:
        return np.asarray(stored[()])
    (axis, side), size, unit = face, shape[face[0]], 4 if face[0] == 2 else 1
    thickness = min(cells + accuracy // 2, size)
    first, end = (size - thickness) // unit * unit * side, unit * divide_up(size if side else thickness, unit)
    box = [shape[0], shape[1], round_up(shape[2], 4)]
    box[axis] = end - first
    old = np.moveaxis(
        stored[-2 * math.prod(box) :].reshape(2, *box)[..., : shape[2] - first * (axis == 2)], 1 + axis, 1
    )
    kept = range(size - min(cells + 1, size), size) if side else range(cells)
    psi, zeta = np.concatenate([old, np.zeros_like(old[:, :1])], 1)[
        :, kept.start - first : kept.stop + 1 - first
    ]
    both = np.stack([(psi[:-1] + psi[1:]) / 2, zeta[:-1]])
    return np.concatenate(np.moveaxis(both, 1, 1 + axis))
