"""Finite differences, for use inside stencils. They apply to fields and to expressions of them."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from operator import add

import numpy as np

from volkit import checks
from volkit.errors import InputError, InputTypeError
from volkit.stencils.difference_weights import checked_accuracy, exact_weights
from volkit.stencils.tracing.context import traced_ndim
from volkit.stencils.tracing.tracer import Tracer, grid_axis

__all__ = ["derivative", "gradient", "laplacian"]

_MAX_ORDER = 8

Spacing = float | Tracer | Sequence[float | Tracer] | np.ndarray


def derivative(
    u: Tracer, axis: int, n: int = 1, accuracy: int = 2, spacing: Spacing = 1.0, stagger: int = 0
) -> Tracer:
    """Returns a finite-difference derivative along one axis, for use inside a stencil.

    Parameters
    ----------
    u : traced value
        A field that is an argument of the stencil, or an expression of such fields.
    axis : int
        0, 1 or 2, for z, y or x; in a 2D problem 0 or 1. A negative axis counts from the end.
    n : int, default 1
        The order of the derivative, from 1 to 8.
    accuracy : int, default 2
        The order of the truncation error: an even number from 2 to 16.
    spacing : float or sequence of floats, default 1.0
        The distance between voxels, for all axes or for each. It must be above zero, and may be a traced
        argument of the stencil.
    stagger : {0, 1, -1}, default 0
        0 gives the central difference at the voxel. 1 evaluates the derivative half a voxel up the axis, and
        -1 half a voxel down, as on a staggered grid.

    Returns
    -------
    traced value
        The derivative at the voxel being written.

    Raises
    ------
    VolkitError
        If it is called outside a stencil, or a parameter is out of range.

    See Also
    --------
    gradient, laplacian

    Examples
    --------
    >>> forward = vk.stencil(lambda u: vk.fd.derivative(u, axis=2, spacing=0.5, stagger=1))
    >>> forward(np.float32([[[0, 1, 4, 9]]])).ravel().tolist()
    [2.0, 6.0, 10.0, 0.0]
    """
    axis = grid_axis(axis) - 3  # counted from the end, it suits any number of axes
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


def gradient(u: Tracer, accuracy: int = 2, spacing: Spacing = 1.0) -> tuple[Tracer, ...]:
    """Returns the first derivatives along all axes, by central differences, for use inside a stencil.

    Parameters
    ----------
    u : traced value
        A field that is an argument of the stencil, or an expression of such fields.
    accuracy : int, default 2
        The order of the truncation error: an even number from 2 to 16.
    spacing : float or sequence of floats, default 1.0
        The distance between voxels, for all axes or for each. It must be above zero, and may be a traced
        argument of the stencil.

    Returns
    -------
    tuple of traced values
        The derivative along each axis: z, y and x.

    Raises
    ------
    VolkitError
        If it is called outside a stencil, or a parameter is out of range.

    See Also
    --------
    derivative, laplacian

    Examples
    --------
    >>> gradient = vk.stencil(lambda u: vk.fd.gradient(u))
    >>> z, y, x = np.indices((3, 3, 3), np.float32)
    >>> [float(each[1, 1, 1]) for each in gradient(z + 2 * y + 3 * x)]
    [1.0, 2.0, 3.0]
    """
    return tuple(derivative(u, axis, 1, accuracy, spacing) for axis in range(traced_ndim.get()))


def laplacian(u: Tracer, accuracy: int = 2, spacing: Spacing = 1.0) -> Tracer:
    """Returns the sum of the second derivatives along all axes, for use inside a stencil.

    It reads ``accuracy // 2`` voxels to each side, so the default is the 7-point stencil, or in 2D the
    5-point one.

    Parameters
    ----------
    u : traced value
        A field that is an argument of the stencil, or an expression of such fields.
    accuracy : int, default 2
        The order of the truncation error: an even number from 2 to 16.
    spacing : float or sequence of floats, default 1.0
        The distance between voxels, for all axes or for each. It must be above zero, and may be a traced
        argument of the stencil.

    Returns
    -------
    traced value
        The Laplacian at the voxel being written.

    Raises
    ------
    VolkitError
        If it is called outside a stencil, or a parameter is out of range.

    See Also
    --------
    derivative, gradient

    Examples
    --------
    >>> @vk.stencil
    ... def heat(u, alpha):
    ...     return u + alpha * vk.fd.laplacian(u)
    >>> heat(np.float32([[[0, 8, 0, 0]]]), 0.125).ravel().tolist()
    [1.0, 6.0, 1.0, 0.0]
    """
    edges, axes = _spacings(spacing), range(-traced_ndim.get(), 0)
    if not all(edge is edges[0] or (edge == edges[0]) is True for edge in edges):
        return reduce(add, (derivative(u, axis, 2, accuracy, edges) for axis in axes))
    # With one spacing, the taps at each distance share a multiplication.
    weights = exact_weights(2, checked_accuracy(accuracy), 0)
    total = _scaled(_along(u, -1, 0), len(axes) * weights[0])
    for distance in range(1, accuracy // 2 + 1):
        shell = reduce(add, (_along(u, axis, distance) + _along(u, axis, -distance) for axis in axes))
        total = total + _scaled(shell, weights[distance])
    return _scaled(total, edges[0] ** -2)


def _spacings(spacing: object) -> list[float | Tracer]:
    """Returns the spacing along each axis. Plain numbers are checked, and tracers pass as they are."""
    ndim = traced_ndim.get()
    edges = list(spacing) if checks.is_sequence(spacing) else [spacing] * ndim
    if len(edges) != ndim:
        raise InputError(f"spacing is one number, or one for each of the {ndim} axes; not {spacing!r}.")
    return [edge if isinstance(edge, Tracer) else checks.positive("spacing", edge) for edge in edges]


def _along(u: object, axis: int, offset: int) -> Tracer:
    """Returns `u` at `offset` voxels along `axis`, which is negative, as a float."""
    if isinstance(u, tuple | list):
        raise InputTypeError(
            "vk.fd takes one component at a time, as in [vk.fd.laplacian(v) for v in velocity]."
        )
    if not isinstance(u, Tracer):
        raise InputTypeError("vk.fd works on the arguments of a function that is marked @vk.stencil.")
    value = u[tuple(offset if each == axis else 0 for each in range(-traced_ndim.get(), 0))]
    return value.astype(complex if value.is_complex else float)


def _scaled(value: Tracer, factor: float | Fraction | Tracer) -> Tracer:
    if isinstance(factor, Tracer):
        return factor * value
    return value if factor == 1 else float(factor) * value
