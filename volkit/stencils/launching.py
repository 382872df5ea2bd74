"""Runs a plan on voxels that are on the device."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from volkit import kernels
from volkit.checks import Shape
from volkit.opencl import pacing
from volkit.opencl.runtime import Runtime
from volkit.opencl.storage import Storage
from volkit.stencils import operations
from volkit.stencils.planning import Plan

# Rough costs in plain operations, for keeping launches short.
_FUNCTION_COST = 20
_MEMORY_COST = 30
_CPU_SLOWDOWN = {"buffer": 1, "local": 4, "image": 20}


class Launcher:
    """A plan's kernel, and the launches that cover a grid."""

    def __init__(self, runtime: Runtime, plan: Plan, shape: Shape) -> None:
        self._runtime = runtime
        self._kernel = runtime.kernel(
            plan.source, "stencil", exact_division=True, registers=plan._schedule.registers
        )
        max_group = min(self._kernel.max_group, runtime.capabilities.max_group)
        seconds = _seconds_a_voxel(runtime, plan)
        self._launches = []
        for z_first, z_end, y_first, y_end in _parts(shape, seconds):
            part = z_end - z_first, y_end - y_first, shape[2]
            items, group, extents = plan._schedule.launch(part, max_group)
            integers = list(map(np.int32, (*shape[::-1], y_first, y_end, z_first, z_end, *extents)))
            self._launches.append((items, group, integers, seconds * math.prod(part)))

    def launch(self, arguments: Sequence[object]) -> None:
        """`arguments` are the kernel's own: fields with their constants, outputs, numbers."""
        for items, group, integers, seconds in self._launches:
            self._runtime.launch(self._kernel, items, group, [*arguments, *integers], seconds)


def pack_halves(wide: Storage) -> Storage:
    """`wide` as float16, on a device that cannot store fewer than 32 bits."""
    runtime = wide.runtime
    packed = Storage.empty(runtime, wide.shape, np.dtype(np.float16), wide.form)
    count = wide.shape[0] * wide.shape[1] * wide.pitch
    kernel = runtime.kernel(kernels.load("pack_halves"), "pack_halves")
    runtime.launch_each(kernel, -(-count // 2), [wide.block, packed.block, np.uint32(count)])
    return packed


def _seconds_a_voxel(runtime: Runtime, plan: Plan) -> float:
    spec, capabilities = plan._spec, runtime.capabilities
    functions = sum(
        spec.expression.operation_counts[name] for name in (*operations.BUILTINS, *operations.HELPERS)
    )
    cost = len(spec.expression.nodes) + _FUNCTION_COST * functions + _MEMORY_COST
    # Consumer GPUs do float64 at a small fraction of their float32 rate.
    cost *= (2 if capabilities.is_cpu else 8) if spec.real == np.float64 else 1
    cost *= _CPU_SLOWDOWN[plan.path] if capabilities.is_cpu else 1
    return cost / capabilities.operations_per_second


def _parts(shape: Shape, seconds_a_voxel: float) -> Iterator[tuple[int, int, int, int]]:
    seconds_a_plane = seconds_a_voxel * shape[1] * shape[2]
    for z_first, z_end in pacing.spans(shape[0], seconds_a_plane * shape[0]):
        for y_first, y_end in pacing.spans(shape[1], seconds_a_plane if z_end - z_first == 1 else 0):
            yield z_first, z_end, y_first, y_end
