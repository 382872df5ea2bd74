"""Launches a planned kernel on voxels that are on the device.

A box here and in simulations has ranges along z and y only, since a launch always covers whole rows.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from volkit import boxes, kernels
from volkit.boxes import Box
from volkit.opencl.devices.runtime import BoundLaunch, Runtime
from volkit.opencl.drivers import pacing
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels.storage import Storage
from volkit.rounding import divide_up
from volkit.stencils.execution.kernel_plans import KernelPlan, kernel_of
from volkit.stencils.graph.specification import Specification
from volkit.stencils.schedules.schedule import Launch, Script

# These rough costs, in plain operations, serve to keep launches short.
_MEMORY_COST = 15  # for each grid
_CPU_SLOWDOWN = {"buffer": 1, "local": 4, "image": 20}

_Planned = tuple[Launch, Sequence[object], float]  # with its last arguments, and its estimated seconds


class Launcher:
    """A plan's built kernel, and the launches that cover its grid or a box of it."""

    def __init__(self, runtime: Runtime, plan: KernelPlan) -> None:
        self._runtime, self._schedule, self._shape = runtime, plan.schedule, plan.shape
        self._kernel, self._overhang = kernel_of(runtime, plan.schedule), plan.spec.overhang
        self._voxel_seconds = _seconds_per_voxel(runtime, plan)
        scripted = list(map(self._scripted, plan.schedule.scripts))
        self._whole_grid = scripted or self._cover(boxes.whole(plan.shape[:2]))

    def _scripted(self, script: Script) -> _Planned:
        table = self._runtime.upload(np.array(script.table(), np.int32))
        seconds = self._voxel_seconds * script.rows * self._shape[2]
        return Launch((len(script.by_item),), (1,), ()), [*map(np.int32, self._shape[::-1]), table], seconds

    def _cover(self, box: Box) -> list[_Planned]:
        """Returns the launches for a box."""
        max_group, launches = self._runtime.group_limit(self._kernel), list[_Planned]()
        # What the kernel computes beyond a face belongs to the box that touches that face.
        box = tuple(
            range(side.start or -depth, side.stop + depth * (side.stop == size))
            for side, size, depth in zip(box, self._shape, self._overhang, strict=False)
        )
        width = self._shape[2] + 2 * self._overhang[2]
        for z, y in _short_parts(box, self._voxel_seconds * width):
            part = len(z), len(y), width
            launch = self._schedule.launch(part, max_group)
            integers = map(np.int32, (*self._shape[::-1], y.start, y.stop, z.start, z.stop, *launch.extents))
            launches.append((launch, list(integers), self._voxel_seconds * math.prod(part)))
        return launches

    def launch(self, arguments: Sequence[object]) -> None:
        """Queues the kernel over the whole grid. `arguments` are those that `accessors.parameters` lists."""
        for launch, integers, seconds in self._whole_grid:
            self._runtime.launch(self._kernel, launch.items, launch.group, [*arguments, *integers], seconds)

    def bind(self, arguments: Sequence[object], box: Box | None) -> list[BoundLaunch]:
        """Returns launches that can be queued many times. They cover `box`, or with None the whole grid."""
        return [
            self._runtime.bind(self._kernel, launch.items, launch.group, [*arguments, *integers], seconds)
            for launch, integers, seconds in (self._cover(box) if box else self._whole_grid)
        ]


def uploaded_tables(runtime: Runtime, spec: Specification) -> list[Block]:
    """Returns a buffer for each of a kernel's tables."""
    with np.errstate(over="ignore"):
        return [runtime.upload(table.values.astype(spec.dtype_of(kind))) for table, kind in spec.tables]


def pack_halves(wide: Storage) -> Storage:
    """Returns `wide` converted to float16, for a device that cannot store fewer than 32 bits at a time."""
    runtime = wide.runtime
    packed = Storage.empty(runtime, wide.shape, np.dtype(np.float16), wide.layout)
    count = wide.shape[0] * wide.height * wide.pitch
    kernel = runtime.kernel(kernels.source("stencils/pack_halves.cl"), "pack_halves")
    runtime.launch_1d(kernel, divide_up(count, 2), [wide.block, packed.block, np.uint32(count)])
    return packed


def _seconds_per_voxel(runtime: Runtime, plan: KernelPlan) -> float:
    """Estimates the time that the kernel takes for one voxel."""
    spec, capabilities = plan.spec, runtime.capabilities
    cost = sum(each.cost for each in spec.expressions) + _MEMORY_COST * (len(spec.fields) + len(spec.outputs))
    # Consumer GPUs do float64 at a small fraction of their float32 rate.
    cost *= (2 if capabilities.is_cpu else 8) if spec.real == np.float64 else 1
    cost *= _CPU_SLOWDOWN[plan.path] if capabilities.is_cpu else 1
    return cost / capabilities.operations_per_second


def _short_parts(box: Box, row_seconds: float) -> Iterator[Box]:
    """Cuts a box into parts that each make a short launch: along z, and a single plane also along y."""
    planes, rows = box
    for z_first, z_end in pacing.launch_ranges(len(planes), row_seconds * len(rows) * len(planes)):
        for y_first, y_end in pacing.launch_ranges(
            len(rows), row_seconds * len(rows) if z_end - z_first == 1 else 0
        ):
            yield planes[z_first:z_end], rows[y_first:y_end]
