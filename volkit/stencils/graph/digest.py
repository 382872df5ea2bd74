"""Identifies an equation by its traced graph.

Checkpoints store the result, so a graph must keep its digest from one release to the next.
"""

import hashlib
from collections.abc import Sequence

from volkit.stencils.graph.indirect_reads import reach_of
from volkit.stencils.graph.nodes import Node, constant_value, topological_order

_COMMUTATIVE = frozenset(
    {"add", "multiply", "equal", "not_equal", "logical_and", "logical_or", "logical_xor"}
)


def digest(outputs: Sequence[Node]) -> str:
    """Returns a hash of what the outputs compute.

    It ignores how a number is spelt, and `a + b` is `b + a`.
    """
    found: dict[Node, str] = {}
    for each in topological_order(outputs):
        operands, detail = [found[operand] for operand in each.operands], each.detail
        if each.operation == "stage":
            del operands[1:]  # the others only say when it is
        if (value := constant_value(each)) is not None and float(value) == value:
            detail = float(value).hex()
        elif each.operation == "sample":
            detail = reach_of(each)[0]  # checkpoints know a sample by its reach along z alone
        elif isinstance(detail, tuple):
            detail = tuple(detail)  # a named tuple's repr has its names
        found[each] = _hash(
            each.operation, detail, *(sorted(operands) if each.operation in _COMMUTATIVE else operands)
        )
    return _hash(*(found[each] for each in outputs))


def _hash(*parts: object) -> str:
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:32]
