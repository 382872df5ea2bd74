"""The memory variables of the layers: on the device, where only their ends are stored, and in files.

A checkpoint has an array for each layer, which holds its part of its axis's variables, one after another
along z.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from volkit.boxes import Box, inside, moved_to, overlap, shape_of, slices
from volkit.checks import Shape
from volkit.opencl import field as fields
from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.voxels.storage import MemoryLayout, Storage
from volkit.rounding import divide_up, round_up
from volkit.simulation.mpi.gathering import Piece, StreamedArray, streamed_box
from volkit.simulation.mpi.subdomain import Subdomain, Support
from volkit.simulation.pml.stretching import Cells, Variable, near_margin
from volkit.stencils.graph.specification import Ends, Gaps, gap_unit, stored_shape

if TYPE_CHECKING:
    import h5py

_ZEROS_ALONG_X = 4, 3  # how far a vector whose middle is on one side of a gap may reach to the other

Face = tuple[int, int]  # an axis, and 0 for its low side or 1 for its high one


class Memory:
    """The `fields` of some variables, whose layers have these `cells` along each axis. They start at zero.

    Each has its `gaps` in this rank's subdomain, and its support in the whole grid.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        cells: Mapping[int, Cells],
        subdomain: Subdomain,
        dtype: np.dtype,
        device: Device,
    ) -> None:
        self.variables, self.cells, self._subdomain, self.dtype = variables, cells, subdomain, dtype
        self._shape = subdomain.grid_shape
        self.gaps = [self._gaps(each.axis) for each in variables]
        self.supports = [self._support(each.axis) for each in variables]
        shapes = (stored_shape(subdomain.stored_shape, each) for each in self.gaps)
        self.fields = [
            fields.wrap(device, Storage.empty(runtime_of(device), each, dtype, MemoryLayout.PADDED))
            for each in shapes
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

    def _kept(self, axis: int) -> tuple[int, int]:
        """Returns how many voxels are stored at the low and at the high face of the whole grid."""
        # A ghost that is computed but never exchanged could keep a NaN, so a cut axis keeps all of those.
        computed = max(near_margin(self.variables[n]) for n in self._numbers(axis))
        low, high = (
            self._thickness(axis, side)
            + max(_ZEROS_ALONG_X[side] * (axis == 2), computed * self._subdomain.axes[axis].is_cut)
            for side in (0, 1)
        )
        return low, high

    def _support(self, axis: int) -> Support:
        (low, high), size = self._kept(axis), self._shape[axis]
        ends = [range(low), range(size - high, size)] if low + high < size else [range(size)]
        return tuple(ends if each == axis else [range(self._shape[each])] for each in range(3))

    def _gaps(self, axis: int) -> Gaps:
        """Returns the gaps that leave stored what this rank holds of the two ends."""
        (low, high), part = self._kept(axis), self._subdomain.axes[axis]
        if part.is_cut:
            coordinates = np.concatenate([run for run, _ in part.stored_runs])
            # Even a rank that is far from the layers stores some zeros at either end.
            least = _ZEROS_ALONG_X if axis == 2 else (1, 1)
            low = int(max([least[0], *np.flatnonzero(coordinates < low) + 1]))
            high = int(max([least[1], *np.flatnonzero(coordinates[::-1] >= part.size - high) + 1]))
        return tuple(Ends(round_up(low, gap_unit(axis)), high) if each == axis else None for each in range(3))

    def _box(self, face: Face) -> Box:
        """Returns a layer's voxels in the whole grid."""
        (axis, side), box = face, [*map(range, self._shape)]
        box[axis] = box[axis][-self._thickness(*face) :] if side else range(self._thickness(*face))
        return tuple(box)

    def _read(self, number: int, box: Box) -> np.ndarray:
        """Downloads some of a variable's own voxels, which lie in one layer."""
        stored = self._subdomain.past_gaps(self._subdomain.indices_of(box), self.gaps[number])
        return np.asarray(self.fields[number][slices(stored)])

    def streamed(self, face: Face) -> StreamedArray:
        """Returns a layer's array for a checkpoint."""
        layer, numbers = self._box(face), self._numbers(face[0])
        depth, height, width = shape_of(layer)

        def chunks() -> Iterator[Piece]:
            for turn, number in enumerate(numbers):
                place = range(turn * depth, (turn + 1) * depth), range(height), range(width)
                for box, values in streamed_box(
                    self._subdomain, layer, self.dtype, partial(self._read, number)
                ):
                    yield moved_to(box, layer, place), values

        return StreamedArray((len(numbers) * depth, height, width), self.dtype, chunks())

    def fill(self, layers: Mapping[Face, np.ndarray]) -> None:
        """Sets the variables to the arrays that `streamed` gives, and to zero in the other layers."""
        for axis in {each.axis for each in self.variables}:
            numbers = self._numbers(axis)
            for turn, number in enumerate(numbers):
                values = np.zeros(self.fields[number].shape, self.dtype)
                for face in (face for face in layers if face[0] == axis):
                    layer, given = self._box(face), np.split(layers[face], len(numbers))[turn]
                    for box, indices in self._subdomain.stored_boxes():
                        if all(part := overlap(layer, box)):
                            stored = self._subdomain.past_gaps(
                                moved_to(part, box, indices), self.gaps[number]
                            )
                            values[slices(stored)] = given[inside(part, layer)]
                self.fields[number].set(values)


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
