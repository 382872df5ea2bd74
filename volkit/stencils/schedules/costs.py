"""Estimates the time of a pass over memory, from the bytes that it moves and the arithmetic that it does.

Times are for one voxel, and count in the plain operations that the device could do meanwhile. They serve only
to compare ways of running one step.
"""

import math

from volkit.checks import Shape
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.stencils.graph.specification import Specification

FUSED_SHARE = 0.8  # instructions for each operation, since many products join their sums

_GPU_OPERATIONS_PER_BYTE, _CPU_OPERATIONS_PER_BYTE = 9.0, 3.0
_GPU_LAUNCH, _CPU_LAUNCH = 1e6, 3e5  # a launch's cost, in operations of each compute unit
_CACHED_SHARE = 0.8  # of the reads that overlapping groups repeat
# Beyond this many reads, a plain kernel has no registers for them, and takes long to build.
_EASY_READS = 48


def grid_price(voxel_bytes: int, capabilities: Capabilities) -> float:
    """Returns the time to read or write one voxel of a grid."""
    return voxel_bytes * (_CPU_OPERATIONS_PER_BYTE if capabilities.is_cpu else _GPU_OPERATIONS_PER_BYTE)


def pass_time(
    spec: Specification, capabilities: Capabilities, shape: Shape, operations: float, overlap: float = 1
) -> float:
    """Returns the time of a kernel that takes so many operations, and visits each voxel `overlap` times."""
    read = sum(each.dtype.itemsize for each in spec.fields if not any(each.broadcast))
    written = 0 if spec.reductions else sum(each.dtype.itemsize for each in spec.outputs)
    memory = grid_price(1, capabilities) * (read * (1 + (1 - _CACHED_SHARE) * (overlap - 1)) + written)
    launch = (
        (_CPU_LAUNCH if capabilities.is_cpu else _GPU_LAUNCH) * capabilities.compute_units / math.prod(shape)
    )
    # The two overlap, but never fully.
    return math.hypot(memory, operations) + launch


def plain_time(spec: Specification, capabilities: Capabilities, shape: Shape) -> float:
    """Returns the time of a kernel in which each voxel computes all that it needs by itself."""
    expression = spec.expression
    operations = (
        (FUSED_SHARE * expression.cost + len(expression.reads) + 4 * len(spec.outputs))
        * spec.real.itemsize
        / 4
    )
    crowding = max(len(expression.reads) / _EASY_READS, 1)
    return pass_time(spec, capabilities, shape, operations * crowding)
