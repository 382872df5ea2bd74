"""Turns captured constants that change into numbers, so that a further change needs no new build."""

from volkit.stencils.graph.nodes import Node, constant_value, node, with_operands

_MAX_NUMBERS = 16  # a table of weights that changes is better built anew


def with_changes_as_numbers(
    before: tuple[Node, ...], now: tuple[Node, ...], first: int
) -> tuple[tuple[Node, ...], tuple[float, ...]]:
    """Returns the graph `now` with a number for each constant that differs from `before`, and their values.

    The numbers' positions start at `first`. If the graphs differ in more than a few constants, `now` is
    returned as it is.
    """
    if len(before) != len(now):
        return now, ()
    values: list[float] = []
    new: dict[tuple[Node, Node], Node] = {}
    stack = list(zip(before, now, strict=True))
    while stack:
        old, current = pair = stack[-1]
        was_constant = old.operation == "constant" or (old.operation == "number" and old.detail >= first)
        if pair in new or old is current:
            new.setdefault(stack.pop(), current)
        elif was_constant and (value := constant_value(current)) is not None and len(values) < _MAX_NUMBERS:
            new[stack.pop()] = node("number", detail=first + len(values))
            values.append(value)
        elif (old.operation, old.detail) != (current.operation, current.detail):
            return now, ()
        elif waiting := [
            each for each in zip(old.operands, current.operands, strict=True) if each not in new
        ]:
            stack += waiting
        else:
            new[stack.pop()] = with_operands(
                current, map(new.__getitem__, zip(old.operands, current.operands, strict=True))
            )
    return tuple(new[pair] for pair in zip(before, now, strict=True)), tuple(values)
