"""The expression graph of a stencil. Equal subexpressions are one node, so each is computed once."""

import threading
import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from volkit.boxes import Box
from volkit.errors import InputError

Offset = tuple[int, int, int]

STEP = -1  # the step number's position among the arguments: it is passed after all others

MAX_RADIUS = 32
MAX_READS = 1500
MAX_NODES = 25_000


class Read(NamedTuple):
    """A field's value at an offset from the voxel being written."""

    argument: int
    offset: Offset


class WeightedSum(NamedTuple):
    """The sum of a field's values in a box of offsets, each times its weight. None marks a gap."""

    argument: int
    box: Box
    weights: tuple[float | None, ...]


class Node:
    """An operation on other nodes, or a leaf of the graph.

    A leaf's `detail` depends on its operation: "read" has a `Read`, "number" an argument's position,
    "index" an (axis, offset), "constant" a float in hex, and "sum" a `WeightedSum`.
    """

    __slots__ = ("__weakref__", "depth", "detail", "operands", "operation")

    operation: str
    operands: tuple["Node", ...]
    detail: Any
    depth: int  # the length of the longest path to a leaf


_nodes: weakref.WeakValueDictionary[object, Node] = weakref.WeakValueDictionary()
_lock = threading.Lock()


def node(operation: str, *operands: Node, detail: Hashable = None) -> Node:
    """Returns the one node with this operation, operands and detail, and creates it if there is none."""
    key = operation, tuple(map(id, operands)), detail
    with _lock:
        result = _nodes.get(key)
        if result is None:
            # Checking here stops a loop with a huge count while it is still being traced.
            _check_size(depth := 1 + max((each.depth for each in operands), default=0))
            result = _nodes[key] = Node()
            result.depth = depth
            result.operation, result.operands, result.detail = operation, operands, detail
        return result


def _check_size(operations: int) -> None:
    if operations > MAX_NODES:
        raise InputError(f"A stencil may have {MAX_NODES} operations. Split this one into several.")


def constant(value: float) -> Node:
    # The value is kept as text, so that NaN equals itself and the two zeros differ.
    return node("constant", detail=float(value).hex())


def topological_order(outputs: Iterable[Node]) -> list[Node]:
    """Lists every node once, after its operands. It does not recurse, since a long sum is a deep graph."""
    ordered: list[Node] = []
    seen: set[Node] = set()
    stack = [(output, False) for output in reversed(list(outputs))]
    while stack:
        current, operands_done = stack.pop()
        if operands_done:
            ordered.append(current)
        elif current not in seen:
            seen.add(current)
            _check_size(len(seen))
            stack.append((current, True))
            stack.extend((operand, False) for operand in reversed(current.operands))
    return ordered


def with_leaves(expression: Node, replaced: Callable[[Node], Node]) -> Node:
    """Returns a copy of the graph in which each leaf is `replaced(leaf)`."""
    new: dict[Node, Node] = {}
    for each in topological_order([expression]):
        operands = [new[operand] for operand in each.operands]
        new[each] = node(each.operation, *operands, detail=each.detail) if operands else replaced(each)
    return new[expression]


def shifted(expression: Node, by: Offset) -> Node:
    """Returns `expression` as evaluated at the offset `by` from the voxel being written."""

    def moved(leaf: Node) -> Node:
        detail = leaf.detail
        if leaf.operation == "read":
            z, y, x = (old + step for old, step in zip(detail.offset, by, strict=True))
            detail = Read(detail.argument, (z, y, x))
        elif leaf.operation == "index":
            detail = detail[0], detail[1] + by[detail[0]]
        return node(leaf.operation, detail=detail)

    return with_leaves(expression, moved)


class Expression:
    """The graphs of a stencil's outputs, with a summary of what they read and cost."""

    def __init__(self, outputs: tuple[Node, ...]) -> None:
        self.outputs = outputs
        self.nodes = topological_order(outputs)
        self.operation_counts = Counter(each.operation for each in self.nodes)
        self.reads: list[Read] = sorted(self._details("read"))
        self.sums: list[WeightedSum] = self._details("sum")
        # `fields` and `numbers` are the positions of the arguments that are used.
        self.fields = {read.argument for read in self.reads} | {each.argument for each in self.sums}
        self.cost = len(self.nodes) + sum(len(each.weights) for each in self.sums)  # operations per voxel
        self.numbers: list[int] = sorted(self._details("number"))
        self.index_axes: list[int] = sorted({axis for axis, _ in self._details("index")})
        extremes: list[tuple[int, ...]] = [(0, 0, 0), *(read.offset for read in self.reads)]
        extremes += [tuple(span[end] for span in each.box) for each in self.sums for end in (0, -1)]
        # The stencil's radius along z, y and x.
        self.reach: list[int] = [max(map(abs, steps)) for steps in zip(*extremes, strict=True)]
        if (radius := max(self.reach)) > MAX_RADIUS:
            raise InputError(f"A stencil may reach {MAX_RADIUS} voxels, not {radius}. Apply it in passes.")
        if len(self.reads) > MAX_READS:
            raise InputError(
                f"A stencil may read {MAX_READS} values, not {len(self.reads)}. Split it into several."
            )

    def read_only_at_centre(self, argument: int) -> bool:
        """Returns whether none of this field's neighbours is read."""
        summed = any(each.argument == argument for each in self.sums)
        return not summed and all(
            read.offset == (0, 0, 0) for read in self.reads if read.argument == argument
        )

    def _details(self, operation: str) -> list[Any]:
        return [each.detail for each in self.nodes if each.operation == operation]
