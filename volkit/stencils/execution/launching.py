"""Runs a plan on voxels that are on the device."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from volkit import kernels
from volkit.checks import Shape
from volkit.opencl.devices.runtime import BoundLaunch, Runtime
from volkit.opencl.drivers import pacing
from volkit.opencl.voxels.storage import Storage
from volkit.rounding import divide_up
from volkit.stencils.execution.planning import Plan, kernel_of
from volkit.stencils.graph import operations
from volkit.stencils.schedules.schedule import Launch

# Rough costs in plain operations, for keeping launches short.
_FUNCTION_COST = 20
_MEMORY_COST = 30
_CPU_SLOWDOWN = {"buffer": 1, "local": 4, "image": 20}


Box = tuple[int, int, int, int]  # the first and the end of z, then of y


class Launcher:
    """A plan's kernel, and the launches that cover a grid."""

    def __init__(self, runtime: Runtime, plan: Plan, shape: Shape) -> None:
        self._runtime, self._schedule, self._shape = runtime, plan._schedule, shape
        self._kernel = kernel_of(runtime, plan._schedule)
        self._seconds = _seconds_a_voxel(runtime, plan) * plan._schedule.steps
        self._whole = self._cover((0, shape[0], 0, shape[1]))

    def _cover(self, box: Box) -> list[tuple[Launch, list[np.int32], float]]:
        max_group, launches = self._runtime.group_limit(self._kernel), []
        for z_first, z_end, y_first, y_end in _parts(box, self._seconds * self._shape[2]):
            part = z_end - z_first, y_end - y_first, self._shape[2]
            launch = self._schedule.launch(part, max_group)
            integers = map(np.int32, (*self._shape[::-1], y_first, y_end, z_first, z_end, *launch.extents))
            launches.append((launch, list(integers), self._seconds * math.prod(part)))
        return launches

    def launch(self, arguments: Sequence[object]) -> None:
        """`arguments` are the kernel's own: fields with their constants, outputs, numbers."""
        for launch, integers, seconds in self._whole:
            self._runtime.launch(self._kernel, launch.items, launch.group, [*arguments, *integers], seconds)

    def bind(self, arguments: Sequence[object], box: Box | None) -> list[BoundLaunch]:
        return [
            self._runtime.bind(self._kernel, launch.items, launch.group, [*arguments, *integers], seconds)
            for launch, integers, seconds in (self._cover(box) if box else self._whole)
        ]


def pack_halves(wide: Storage) -> Storage:
    """`wide` as float16, on a device that cannot store fewer than 32 bits."""
    runtime = wide.runtime
    packed = Storage.empty(runtime, wide.shape, np.dtype(np.float16), wide.layout)
    count = wide.shape[0] * wide.shape[1] * wide.pitch
    kernel = runtime.kernel(kernels.source("stencils/pack_halves.cl"), "pack_halves")
    runtime.launch_each(kernel, divide_up(count, 2), [wide.block, packed.block, np.uint32(count)])
    return packed


def _seconds_a_voxel(runtime: Runtime, plan: Plan) -> float:
    spec, capabilities = plan._spec, runtime.capabilities
    functions = sum(
        spec.expression.operation_counts[name] for name in (*operations.BUILTINS, *operations.HELPERS)
    )
    cost = spec.expression.cost + _FUNCTION_COST * functions + _MEMORY_COST
    # Consumer GPUs do float64 at a small fraction of their float32 rate.
    cost *= (2 if capabilities.is_cpu else 8) if spec.real == np.float64 else 1
    cost *= _CPU_SLOWDOWN[plan.path] if capabilities.is_cpu else 1
    return cost / capabilities.operations_per_second


def _parts(box: Box, seconds_a_row: float) -> Iterator[Box]:
    z, y, planes, rows = box[0], box[2], box[1] - box[0], box[3] - box[2]
    for z_first, z_end in pacing.spans(planes, seconds_a_row * rows * planes):
        for y_first, y_end in pacing.spans(rows, seconds_a_row * rows if z_end - z_first == 1 else 0):
            yield z + z_first, z + z_end, y + y_first, y + y_end
