"""The grids of a simulation: its fields' own, and the spare ones with which they trade places."""

import math
from collections.abc import Sequence
from typing import Any

from volkit.errors import DeviceMemoryError
from volkit.opencl import field as fields
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.field import Field
from volkit.opencl.voxels.storage import MemoryLayout, Storage
from volkit.stencils.execution.planning import ProgramPlan

Slots = list[Any]  # a `Storage` for each field and each spare, and None for the other arguments


class Grids:
    """Lends the fields' grids to the steps, from `take` until `give_back`."""

    def __init__(self, runtime: Runtime, plan: ProgramPlan) -> None:
        program, self._runtime, self._count = plan.program, runtime, plan.slots.count
        self._layout = MemoryLayout.IMAGE if plan.path == "image" else MemoryLayout.PADDED
        self._evolving = [each.position for each in program.results]
        self._fixed = [position for position in program.halos if position not in self._evolving]
        self._program = program
        self.spares = [plan.new_spare(runtime, number) for number in range(len(plan.slots.spares))]

    @property
    def nbytes(self) -> int:
        """The memory that the fields and the spares take, without padding."""
        problem = self._program.problem
        own = (
            math.prod(1 if flat else size for flat, size in zip(each.broadcast, problem.shape, strict=True))
            * each.dtype.itemsize
            for each in problem.step.fields.values()
        )
        return sum(own) + sum(math.prod(each.shape) * each.dtype.itemsize for each in self.spares)

    def extra(self, count: int) -> list[Storage] | None:
        """Allocates more grids like the first result's, or returns None if there is no room."""
        shape, dtype = self._program.problem.shape, self._program.results[0].dtype
        if self.nbytes + count * math.prod(shape) * dtype.itemsize > 0.8 * self._runtime.capabilities.memory:
            return None
        try:
            return [Storage.empty(self._runtime, shape, dtype, self._layout) for _ in range(count)]
        except DeviceMemoryError:
            return None

    def take(self, values: Sequence[Any]) -> Slots:
        """Returns the grids as they are now: the user may have changed or shared them since the last step."""
        slots: Slots = [None] * self._count
        for position in self._evolving:
            slots[position] = self._writable(values[position])
        for position in self._fixed:
            slots[position] = fields.in_layout(values[position], self._layout)
        return slots + self.spares

    def _writable(self, field: Field) -> Storage:
        fields.invalidate_snapshot(field)
        # A shared buffer must stay with its field, so it cannot join the rotation.
        if fields.is_shared(field):
            return fields.storage_of(field).copy(self._layout)
        return fields.in_layout(field, self._layout)

    def give_back(self, values: Sequence[Any], slots: Slots) -> None:
        """Gives each evolving field the grid that holds its newest values."""
        for position in self._evolving:
            fields.adopt(values[position], slots[position])
        self.spares = slots[self._count :]
