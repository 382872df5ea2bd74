"""Tells how far beyond the voxels being written each value of a graph is needed."""

from collections.abc import Iterable

from volkit.stencils.graph.nodes import CENTRE, Node, Offset, topological_order

_Span = tuple[int, int]


def ghost_depths(outputs: Iterable[Node]) -> dict[Node, Offset]:
    """Returns how far beyond the faces each value is read. A stage is computed only inside them."""
    return _extents(outputs, through_stages=False)


def halos(outputs: Iterable[Node]) -> dict[Node, Offset]:
    """Returns how far around a box each value must be known, for the outputs to be right in that box."""
    return _extents(outputs, through_stages=True)


def _extents(outputs: Iterable[Node], through_stages: bool) -> dict[Node, Offset]:
    outputs, nothing = tuple(outputs), ((0, 0),) * 3
    spans: dict[Node, tuple[_Span, ...]] = dict.fromkeys(outputs, nothing)
    depths: dict[Node, Offset] = {}
    for each in reversed(topological_order(outputs)):
        own = spans[each] if each.varies else nothing
        z, y, x = (max(-low, high) for low, high in own)
        depths[each] = z, y, x
        if each.operation == "shift":
            own = tuple((low + step, high + step) for (low, high), step in zip(own, each.detail, strict=True))
        elif each.operation == "stage":
            # A rule may fold a read beyond one side of the box to the other side.
            own = tuple((-depth, depth) for depth in (depths[each] if through_stages else CENTRE))
        for operand in each.operands:
            known = spans.setdefault(operand, own)
            if known != own:
                spans[operand] = tuple(
                    (min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(known, own, strict=True)
                )
    return depths
