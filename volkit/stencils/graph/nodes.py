"""The nodes of a stencil's graph. Equal subexpressions are one node, so each is computed once.

A traced graph has these nodes besides NumPy's element-wise operations, with this `detail`:

field      a field argument at the voxel itself; its position
number     a number argument; its position, or `STEP` or one of `SIZES`
index      the voxel's index; the axis
constant   an int, or a float in hex
shift      its operand at another voxel; the offset
stage      its operand, which beyond the faces follows a rule; a `Boundary`, an argument's position, or None.
           Any further operands are "now" nodes, each with an argument's value at the stage's time
sample     its first operand between the voxels, at the offsets that the others give; how far those go along z
gather     the same, at whole offsets
take       the entry of a `Table` at its operand, as in NumPy. A "lookup" takes only indices from 0 on
random     one of four random fractions for a voxel, a step and a seed; which one
solve      the solution of an equation over the whole grid; its `Solver`
sparse     its second operand, which is zero wherever its first does not hold, as at most voxels
store      its first operand, as a value of its own for a grid. It waits for the second, if there is one
broadcast  its operand at every voxel, even if it is a number or a profile
like       its first operand, in the type and the shape of its second
cast       its operand as an integer; the dtype
to_float   its operand as a float
reduce     its operand's "sum", "min" or "max" over the whole grid. A sum has three more operands, which hold
           at the first voxel of each axis

Nodes are never changed, and a graph has no cycles and no effects, so it can also be walked backwards.
"""

import threading
import weakref
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from volkit.errors import InputError
from volkit.stencils.graph import operations

Offset = tuple[int, int, int]
CENTRE: Offset = (0, 0, 0)

# These numbers are passed after a function's own arguments.
SIZES = (-4, -3, -2)
STEP = -1

MAX_RADIUS = 32
MAX_NODES = 25_000


class Node:
    """An operation on other nodes, or a leaf of the graph.

    `kind` is "b" for a condition, and else "f". Lowering adds "i" and "u", for integers of 64 bits.
    """

    __slots__ = ("__weakref__", "depth", "detail", "kind", "operands", "operation", "varies")

    operation: str
    operands: tuple["Node", ...]
    detail: Any
    kind: str
    depth: int  # the length of the longest path to a leaf
    varies: bool  # whether it has a value for each voxel, and is not one number for the whole grid


_nodes: weakref.WeakValueDictionary[object, Node] = weakref.WeakValueDictionary()
_lock = threading.Lock()
_VARYING = frozenset({"field", "index", "broadcast", "read", "sum", "sample", "gather", "store"})


def node(operation: str, *operands: Node, detail: Hashable = None, kind: str = "f") -> Node:
    """Returns the one node with this operation, operands, detail and kind, which it creates if need be."""
    kind = "b" if operation in operations.MASKS else kind
    key = operation, tuple(map(id, operands)), detail, kind
    with _lock:
        result = _nodes.get(key)
        if result is None:
            # Checking here stops a loop with a huge count while it is still being traced.
            check_size(depth := 1 + max((each.depth for each in operands), default=0))
            result = _nodes[key] = Node()
            result.operation, result.operands, result.detail = operation, operands, detail
            result.kind, result.depth = kind, depth
            result.varies = operation in _VARYING or (
                operation != "reduce" and any(each.varies for each in operands)
            )
        return result


def check_size(count: int) -> None:
    """Refuses a graph of that many operations if it is too large."""
    if count > MAX_NODES:
        raise InputError(f"A stencil may have {MAX_NODES} operations. Split this one into several.")


def constant(value: float, kind: str = "f") -> Node:
    # A float is kept as text, so that NaN equals itself and the two zeros differ.
    return node("constant", detail=value if isinstance(value, int) else float(value).hex(), kind=kind)


def constant_value(leaf: Node) -> float | None:
    """Returns a constant's value, and None for any other node."""
    if leaf.operation != "constant":
        return None
    return leaf.detail if isinstance(leaf.detail, int) else float.fromhex(leaf.detail)


def moved(offset: Offset, by: Offset, sign: int = 1) -> Offset:
    return offset[0] + sign * by[0], offset[1] + sign * by[1], offset[2] + sign * by[2]


def shift(value: Node, by: Offset) -> Node:
    """Returns `value` as it is at the offset `by` from the voxel being written."""
    return node("shift", value, detail=by, kind=value.kind) if value.varies and by != CENTRE else value


def unshifted(value: Node) -> tuple[Node, Offset]:
    """Returns the node below any shifts, and their total offset."""
    offset = CENTRE
    while value.operation == "shift":
        value, offset = value.operands[0], moved(offset, value.detail)
    return value, offset


def with_operands(old: Node, operands: Iterable[Node]) -> Node:
    return node(old.operation, *operands, detail=old.detail, kind=old.kind)


def topological_order(outputs: Iterable[Node], is_leaf: Callable[[Node], bool] | None = None) -> list[Node]:
    """Lists every node once, after its operands, without those below a node that `is_leaf`.

    It does not recurse, since a long sum is a deep graph.
    """
    ordered: list[Node] = []
    seen: set[Node] = set()
    stack = [(output, False) for output in reversed(list(outputs))]
    while stack:
        current, operands_done = stack.pop()
        if operands_done:
            ordered.append(current)
        elif current not in seen:
            seen.add(current)
            stack.append((current, True))
            if not (is_leaf and is_leaf(current)):
                stack.extend((operand, False) for operand in reversed(current.operands))
    return ordered


def rewritten(outputs: Iterable[Node], rewrite: Callable[[Node, list[Node]], Node]) -> tuple[Node, ...]:
    """Returns a copy of the graph in which each node is `rewrite(node, its operands' copies)`."""
    outputs = tuple(outputs)
    new: dict[Node, Node] = {}
    for each in topological_order(outputs):
        new[each] = rewrite(each, [new[operand] for operand in each.operands])
    return tuple(new[each] for each in outputs)
