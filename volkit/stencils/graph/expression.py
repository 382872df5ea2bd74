"""The expression that a kernel computes for each voxel: a graph whose shifts have all moved to its leaves.

A leaf's `detail` depends on its operation: "read" has a `Read`, "sum" a `WeightedSum`, "index" an (axis,
offset), and "number" its position among the kernel's numbers. A "convert" gives its operand its own kind.
A "sample" or a "gather" has a `GridRead`, and only its offsets as operands.
"""

from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

from volkit.boxes import Box
from volkit.stencils.graph import operations
from volkit.stencils.graph.indirect_reads import GRID_READS, Table
from volkit.stencils.graph.nodes import CENTRE, Node, Offset, topological_order


class Read(NamedTuple):
    """A field's value at an offset from the voxel being written."""

    argument: int
    offset: Offset


class WeightedSum(NamedTuple):
    """The sum of a field's values in a box of offsets, each times its weight. None marks a gap."""

    argument: int
    box: Box
    weights: tuple[float | None, ...]


class Expression:
    """The graphs of a kernel's outputs, with a summary of what they read and cost."""

    def __init__(self, outputs: tuple[Node, ...]) -> None:
        self.outputs = outputs
        self.nodes = topological_order(outputs)
        self.operation_counts = Counter(each.operation for each in self.nodes)
        self.reads: list[Read] = sorted(set(self._details("read")))
        self.sums: list[WeightedSum] = self._details("sum")
        # `fields` and `numbers` are the positions of the kernel's arguments that are used.
        self.fields = {read.argument for read in self.reads} | {each.argument for each in self.sums}
        self.gathered: dict[int, set[str]] = {}  # the operations that read each field at computed offsets
        for each in (each for each in self.nodes if each.operation in GRID_READS):
            self.gathered.setdefault(each.detail.argument, set()).add(each.operation)
        self.fields |= self.gathered.keys()
        lookups = (each for each in self.nodes if each.operation == "lookup")
        self.tables: list[tuple[Table, str]] = [*dict.fromkeys((each.detail, each.kind) for each in lookups)]
        self.numbers: list[int] = sorted(self._details("number"))
        self.index_axes: list[int] = sorted({axis for axis, _ in self._details("index")})
        self.index_axes = [0, 1, 2] if self.gathered else self.index_axes
        # This counts plain operations for each voxel, without the reads.
        self.cost = sum(operations.cost(name) * count for name, count in self.operation_counts.items())
        self.cost += sum(len(each.weights) for each in self.sums)
        extremes: list[tuple[int, ...]] = [CENTRE, *(read.offset for read in self.reads)]
        extremes += [tuple(span[end] for span in each.box) for each in self.sums for end in (0, -1)]
        # The stencil's radius along z, y and x.
        self.reach: list[int] = [max(map(abs, steps)) for steps in zip(*extremes, strict=True)]

    def read_only_at_centre(self, argument: int) -> bool:
        """Returns whether none of this field's neighbours is read."""
        is_spread = argument in self.gathered or any(each.argument == argument for each in self.sums)
        return not is_spread and all(
            read.offset == CENTRE for read in self.reads if read.argument == argument
        )

    def _details(self, operation: str) -> list[Any]:
        return [each.detail for each in self.nodes if each.operation == operation]


@lru_cache(512)
def expression_of(*outputs: Node) -> Expression:
    """Returns the same object for the same outputs, so that what is cached for one expression is found."""
    return Expression(outputs)
