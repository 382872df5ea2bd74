"""Turns captured constants that change into numbers, so that a further change needs no new build."""

from volkit.stencils.graph import operations
from volkit.stencils.graph.nodes import Node, constant_value, node, rewritten, with_operands

_MAX_NUMBERS = 16  # a table of weights that changes is better built anew

_Place = tuple[Node | None, int]  # a node and one of its operands, or None and one of the outputs


def with_changes_as_numbers(
    before: tuple[Node, ...], now: tuple[Node, ...], first: int, has_wide_integers: bool
) -> tuple[tuple[Node, ...], tuple[float, ...]]:
    """Returns the graph `now` with a number for each constant that differs from `before`, and their values.

    The numbers' positions start at `first`. If the graphs differ in more than a few constants, `now` is
    returned as it is. Each operation stays one node, since a returned value is known by its node.
    """
    changes = _changes(before, now, first)
    numbers: dict[tuple[Node, Node], Node] = {}
    values: list[float] = []

    def replaced(user: Node | None, index: int, operand: Node) -> Node:
        old, value = changes.get((user, index)), constant_value(operand)
        if old is None or value is None:
            return operand
        # Beside a wide integer, 1.0 is chosen as an integer, and only a constant keeps its exact range.
        is_whole = isinstance(value, float) and value.is_integer()
        if has_wide_integers and is_whole and user and user.operation in operations.CHOICES:
            return operand
        if (old, operand) not in numbers:
            numbers[old, operand] = node("number", detail=first + len(values))
            values.append(value)
        return numbers[old, operand]

    def with_numbers(user: Node, operands: list[Node]) -> Node:
        return with_operands(user, [replaced(user, *each) for each in enumerate(operands)])

    graph = tuple(
        replaced(None, *each) for each in enumerate(rewritten(now, with_numbers) if changes else now)
    )
    return (graph, tuple(values)) if len(values) <= _MAX_NUMBERS else (now, ())


def _changes(before: tuple[Node, ...], now: tuple[Node, ...], first: int) -> dict[_Place, Node]:
    """Returns what stood in the place of each changed constant, or nothing if more has changed."""
    changes: dict[_Place, Node] = {}
    seen: set[tuple[Node, Node]] = set()
    stack: list[tuple[Node | None, tuple[Node, ...], tuple[Node, ...]]] = [(None, before, now)]
    while stack:
        user, olds, currents = stack.pop()
        if len(olds) != len(currents):
            return {}
        for index, (old, current) in enumerate(zip(olds, currents, strict=True)):
            if old is current or (old, current) in seen:
                continue
            was_constant = old.operation == "constant" or (old.operation == "number" and old.detail >= first)
            if was_constant and current.operation == "constant":
                changes.setdefault((user, index), old)
            elif (old.operation, old.detail) != (current.operation, current.detail):
                return {}
            else:
                seen.add((old, current))
                stack.append((current, old.operands, current.operands))
    return changes
