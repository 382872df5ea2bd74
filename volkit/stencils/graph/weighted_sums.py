"""Finds long sums of constant weights times neighbours, so that a kernel can loop over them.

Written out, a few hundred taps take minutes to build, and no device has the registers for them.
"""

import math
from collections import Counter, defaultdict

import numpy as np

from volkit.stencils.graph.expression import WeightedSum
from volkit.stencils.graph.nodes import (
    Node,
    Offset,
    constant,
    constant_value,
    node,
    topological_order,
    with_operands,
)

_MIN_TAPS = 64
_MIN_FILL = 0.3  # the share of their bounding box that the taps must fill; a ball fills half
_MAX_WEIGHTS = 7500  # as float64, these fit the 64 KiB of constant memory that every device has

Term = tuple[float, Node]  # a weight, and what it multiplies


def with_weighted_sums(outputs: tuple[Node, ...]) -> tuple[Node, ...]:
    """Returns the outputs with each long weighted sum as one leaf. Only the order of additions changes."""
    nodes = topological_order(outputs)
    if sum(each.operation == "read" for each in nodes) < _MIN_TAPS:
        return outputs
    uses = Counter([*outputs, *(operand for each in nodes for operand in each.operands)])
    found: dict[Node, tuple[list[WeightedSum], list[Term]]] = {}
    absorbed: set[Node] = set()
    room = _MAX_WEIGHTS
    for each in reversed(nodes):
        if each.operation in ("add", "subtract") and each.kind == "f" and each not in absorbed:
            sums, others = _split(_terms(each, uses, absorbed))
            if sums and (weights := sum(len(one.weights) for one in sums)) <= room:
                found[each], room = (sums, others), room - weights
    new: dict[Node, Node] = {}
    for each in nodes:
        if each in found:
            sums, others = found[each]
            total, *rest = [node("sum", detail=one) for one in sums] + [
                _scaled(weight, new[term]) for weight, term in others
            ]
            for term in rest:
                total = node("add", total, term)
            new[each] = total
        else:
            new[each] = with_operands(each, map(new.__getitem__, each.operands))
    return tuple(new[each] for each in outputs)


def _finite_constant(leaf: Node) -> float | None:
    value = constant_value(leaf)
    return value if value is not None and math.isfinite(value) else None


def _scaled(weight: float, term: Node) -> Node:
    return term if weight == 1 else node("multiply", constant(weight), term)


def _terms(root: Node, uses: Counter[Node], absorbed: set[Node]) -> list[Term]:
    """Flattens `root` into a list of terms, and adds the nodes that it takes apart to `absorbed`.

    A subexpression that is also used elsewhere stays whole, unless it is a single tap.
    """
    terms, stack = [], [(1.0, root)]
    while stack:
        weight, each = stack.pop()
        is_tap = all(not operand.operands for operand in each.operands)
        parts = (
            _linear_parts(each)
            if each is root or uses[each] == 1 or (is_tap and each.operation == "multiply")
            else []
        )
        if parts and all(_can_merge(weight, factor) for factor, _ in parts):
            absorbed.add(each)
            stack += [(weight * factor, part) for factor, part in reversed(parts)]
        else:
            terms.append((weight, each))
    return terms


def _can_merge(weight: float, factor: float) -> bool:
    """Returns whether the product stays well within float32's range, or a factor was negligible anyway."""
    product = abs(weight * factor)
    return product < 1e20 and (product > 1e-30 or min(abs(weight), abs(factor)) < 1e-20)


def _linear_parts(each: Node) -> list[Term]:
    """Returns a node as weighted operands, or nothing if it is not linear in them."""
    if each.operation in ("add", "subtract"):
        return [(1.0, each.operands[0]), (1.0 if each.operation == "add" else -1.0, each.operands[1])]
    if each.operation == "negative":
        return [(-1.0, each.operands[0])]
    if each.operation == "multiply":
        for factor, other in (each.operands, each.operands[::-1]):
            if (value := _finite_constant(factor)) is not None:
                return [(value, other)]
    # The mean of equal values is exact only if their sum is divided.
    if each.operation == "divide" and each.operands[0].operation not in ("add", "subtract"):
        value = _finite_constant(each.operands[1])
        return [(1 / value, each.operands[0])] if value else []
    return []


def _split(terms: list[Term]) -> tuple[list[WeightedSum], list[Term]]:
    """Separates the terms into a weighted sum for each field that has many taps, and the rest."""
    counts = Counter(term for _, term in terms)
    taps: dict[int, dict[Offset, float]] = defaultdict(dict)
    for weight, term in terms:
        if term.operation == "read" and counts[term] == 1:
            taps[term.detail.argument][term.detail.offset] = weight
    # Regrouping would spoil a sum of differences, such as u[i] - u[0].
    repeats = sum(count for term, count in counts.items() if count > 1 and term.operation == "read")
    if repeats >= _MIN_TAPS // 2:
        return [], terms
    sums = {argument: one for argument, weights in taps.items() if (one := _dense_sum(argument, weights))}
    others = [
        (weight, term)
        for weight, term in terms
        if term.operation != "read" or counts[term] > 1 or term.detail.argument not in sums
    ]
    return list(sums.values()), others


def _dense_sum(argument: int, weights: dict[Offset, float]) -> WeightedSum | None:
    """Returns the taps as a table, or None if they are too few or too sparse for one."""
    if len(weights) < _MIN_TAPS:
        return None
    offsets = np.array(list(weights))
    first, last = offsets.min(axis=0).tolist(), offsets.max(axis=0).tolist()
    z, y, x = (range(low, high + 1) for low, high in zip(first, last, strict=True))
    if len(weights) < _MIN_FILL * len(z) * len(y) * len(x):
        return None
    table = tuple(weights.get((dz, dy, dx)) for dz in z for dy in y for dx in x)
    return WeightedSum(argument, (z, y, x), table)
