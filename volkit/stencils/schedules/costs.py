"""Estimates the time of a pass over memory, from the bytes that it moves and the arithmetic that it does.

Times are for one voxel, and count in the plain operations that the device could do meanwhile. They serve only
to compare ways of running one step.
"""

import math
from collections import Counter
from functools import lru_cache

from volkit.checks import Shape
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.stencils.graph.expression import Expression
from volkit.stencils.graph.nodes import Node
from volkit.stencils.graph.operations import cost
from volkit.stencils.graph.specification import Specification

_GPU_OPERATIONS_PER_BYTE, _CPU_OPERATIONS_PER_BYTE = 12.0, 3.0
_GPU_LAUNCH, _CPU_LAUNCH = 1.5e6, 3e5  # a launch's cost, in operations of each compute unit
_GPU_WAITING = 1.4  # a plain kernel's registers leave too few items to keep a compute unit busy
_OPERATIONS_FOR_A_LAUNCH = 150  # the most that a voxel should compute again to save one
# Beyond this many reads, a plain kernel has no registers for them, and takes long to build.
_EASY_READS = 48


@lru_cache(1024)
def instructions(expression: Expression) -> int:
    """Returns the arithmetic instructions for one voxel. A product that only one sum uses joins that sum."""
    uses = Counter(operand for each in expression.nodes for operand in each.operands)
    products = {each for each in expression.nodes if _is_product(each)}
    fused = sum(
        any(operand in products and uses[operand] == 1 for operand in each.operands)
        for each in expression.nodes
        if each.operation in ("add", "subtract")
    )
    return expression.cost - fused - sum(cost(each.operation) - 1 for each in products)


def _is_product(each: Node) -> bool:
    """Returns whether a node is a product, or a division by a constant, which costs little more."""
    is_scaling = each.operation == "divide" and each.operands[1].operation == "constant"
    return is_scaling or each.operation == "multiply"


def grid_price(voxel_bytes: int, capabilities: Capabilities) -> float:
    """Returns the time to read or write one voxel of a grid."""
    return voxel_bytes * (_CPU_OPERATIONS_PER_BYTE if capabilities.is_cpu else _GPU_OPERATIONS_PER_BYTE)


def memory_time(spec: Specification, capabilities: Capabilities) -> float:
    """Returns the time to read a kernel's fields and write its outputs, once each."""
    return grid_price(sum(each.dtype.itemsize for each in spec.whole_grids), capabilities)


def _launch_time(capabilities: Capabilities, shape: Shape) -> float:
    launch = _CPU_LAUNCH if capabilities.is_cpu else _GPU_LAUNCH
    return launch * capabilities.compute_units / math.prod(shape)


def pass_time(capabilities: Capabilities, shape: Shape, memory: float, operations: float) -> float:
    """Returns the time of a launch, given the times of its traffic with `memory` and of its `operations`."""
    # The two overlap, but never fully.
    return math.hypot(memory, operations) + _launch_time(capabilities, shape)


def plain_time(spec: Specification, capabilities: Capabilities, shape: Shape) -> float:
    """Returns the time of a kernel in which each voxel computes all that it needs by itself."""
    expression, words = spec.expression, spec.real.itemsize / 4
    operations = words * (instructions(expression) + len(expression.reads) + 4 * len(spec.outputs))
    operations *= max(len(expression.reads) / _EASY_READS, 1) * (1 if capabilities.is_cpu else _GPU_WAITING)
    # On a tiny grid any arithmetic would seem cheaper than a launch, but would take minutes to build.
    operations *= max(_launch_time(capabilities, shape) / _OPERATIONS_FOR_A_LAUNCH, 1)
    return pass_time(capabilities, shape, memory_time(spec, capabilities), operations)
