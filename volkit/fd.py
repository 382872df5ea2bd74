"""Finite differences, for use inside stencils. They apply to fields and to expressions of them."""

from functools import reduce
from operator import add
from typing import Any

from volkit import checks
from volkit.errors import InputError, InputTypeError
from volkit.stencils.difference_weights import checked_accuracy, exact_weights
from volkit.stencils.tracing.tracer import Tracer, checked_axis

__all__ = ["derivative", "gradient", "laplacian"]

_MAX_ORDER = 8


def derivative(
    u: Any, axis: int, n: int = 1, accuracy: int = 2, spacing: Any = 1.0, stagger: int = 0
) -> Tracer:
    """The `n`-th derivative along `axis`, with an error of order `accuracy`.

    `stagger=1` evaluates it half a voxel up the axis, and `stagger=-1` half a voxel down.
    """
    axis = checked_axis(axis)
    if not 1 <= checks.integer("n", n) <= _MAX_ORDER:
        raise InputError(f"n, the order of the derivative, is 1 to {_MAX_ORDER}, not {n}.")
    if checks.integer("stagger", stagger) not in (-1, 0, 1):
        raise InputError(f"stagger is -1, 0 or 1, not {stagger}.")
    terms = []
    for offset, weight in exact_weights(n, checked_accuracy(accuracy), stagger).items():
        partner = stagger - offset  # the tap as far away on the other side
        if offset == partner and weight:
            terms.append(_scaled(_along(u, axis, offset), weight))
        elif offset > partner:
            ahead, behind = _along(u, axis, offset), _along(u, axis, partner)
            terms.append(_scaled(ahead - behind if n % 2 else ahead + behind, weight))
    return _scaled(reduce(add, terms), _spacings(spacing)[axis] ** -n)


def gradient(u: Any, accuracy: int = 2, spacing: Any = 1.0) -> tuple[Tracer, Tracer, Tracer]:
    """The first derivatives along z, y and x."""
    z, y, x = (derivative(u, axis, 1, accuracy, spacing) for axis in range(3))
    return z, y, x


def laplacian(u: Any, accuracy: int = 2, spacing: Any = 1.0) -> Tracer:
    """The sum of the second derivatives along z, y and x."""
    edges = _spacings(spacing)
    if not all(edge is edges[0] or (edge == edges[0]) is True for edge in edges):
        return reduce(add, (derivative(u, axis, 2, accuracy, edges) for axis in range(3)))
    # With one spacing, the six taps at each distance share a multiplication.
    weights = exact_weights(2, checked_accuracy(accuracy), 0)
    total = _scaled(_along(u, 0, 0), 3 * weights[0])
    for distance in range(1, accuracy // 2 + 1):
        shell = reduce(add, (_along(u, axis, distance) + _along(u, axis, -distance) for axis in range(3)))
        total = total + _scaled(shell, weights[distance])
    return _scaled(total, edges[0] ** -2)


def _spacings(spacing: Any) -> list[Any]:
    edges = list(spacing) if checks.is_sequence(spacing) else [spacing] * 3
    if len(edges) != 3:
        raise InputError(f"spacing is one number or three, (z, y, x), not {spacing!r}.")
    return [edge if isinstance(edge, Tracer) else checks.positive("spacing", edge) for edge in edges]


def _along(u: object, axis: int, offset: int) -> Tracer:
    if not isinstance(u, Tracer):
        raise InputTypeError("vk.fd works on the arguments of a function that is marked @vk.stencil.")
    return +u[tuple(offset if each == axis else 0 for each in range(3))]


def _scaled(value: Tracer, factor: Any) -> Tracer:
    if isinstance(factor, Tracer):
        return factor * value
    return value if factor == 1 else float(factor) * value
