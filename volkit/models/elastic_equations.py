"""A time step of elastic waves on a staggered grid, with either kind of absorbing layer."""
# ruff: noqa: ANN401

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from volkit import fd
from volkit.checks import Triple
from volkit.stencils.stencil import stencil
from volkit.stencils.tracing.intrinsics import index, size

PAIRS = (0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1)  # the axes of each stress, in Voigt's order
_STEPS = (1, 0, 0), (0, 1, 0), (0, 0, 1)
_STATIC = "accuracy", "spacing", "free", "margins"
_SPONGE_SHARE = 0.28  # of a layer's thickness

_Fields = tuple[list[Any], list[Any]]
_Sponge = Callable[[Any, tuple[int, ...]], Any]  # damps the velocity or the stress with these axes


@stencil(static=_STATIC)
def elastic(
    velocity: Sequence[Any], stress: Sequence[Any], vp: Any, vs: Any, density: Any, dt: Any, friction: Any,
    accuracy: int, spacing: Triple, free: Sequence[Sequence[bool]], margins: Sequence[Sequence[int]],
) -> _Fields:  # fmt: skip
    """The simulation adds a PML to this step. Friction at the outer faces keeps that stable."""

    def d(value: Any, axis: int, stagger: int) -> Any:
        return fd.derivative(value, axis, accuracy=accuracy, spacing=spacing, stagger=stagger)

    return _advanced(
        velocity, stress, d, (vp, vs, density), dt, free, _sponge(friction * dt, spacing, margins)
    )


@stencil(static=_STATIC)
def elastic_on_supergrid(
    velocity: Sequence[Any], stress: Sequence[Any], vp: Any, vs: Any, density: Any, dt: Any, narrowing: Any,
    viscosity: Any, friction: Any, accuracy: int, spacing: Triple, free: Sequence[Sequence[bool]],
    margins: Sequence[Sequence[int]],
) -> _Fields:  # fmt: skip
    """`narrowing` and `viscosity` are those of a `Supergrid`."""
    axes = [axis for axis in range(3) if any(margins[axis])]

    def d(value: Any, axis: int, stagger: int) -> Any:
        plain = fd.derivative(value, axis, accuracy=accuracy, spacing=spacing, stagger=stagger)
        return narrowing[2 * axis + (stagger > 0)] * plain if axis in axes else plain

    def viscous(a: int, axis: int) -> Any:
        up = 1 if a == axis else -1  # where the velocity lies, from its third difference
        flux = viscosity[2 * axis + (up < 0)] * fd.derivative(velocity[a], axis, n=3, stagger=-up)
        return narrowing[2 * axis + (up > 0)] * fd.derivative(flux, axis, n=3, stagger=up)

    damped = [v + sum(viscous(a, axis) for axis in axes) for a, v in enumerate(velocity)]
    return _advanced(damped, stress, d, (vp, vs, density), dt, free, _sponge(friction * dt, spacing, margins))


def _force(stress: Sequence[Any], d: Callable[[Any, int, int], Any]) -> list[Any]:
    def term(a: int, b: int) -> Any:
        return d(stress[a], b, 1) if a == b else d(stress[6 - a - b], b, -1)

    return [term(a, 0) + term(a, 1) + term(a, 2) for a in range(3)]


def _advanced(
    velocity: Sequence[Any], stress: Sequence[Any], d: Callable[[Any, int, int], Any], medium: Sequence[Any],
    dt: Any, free: Sequence[Sequence[bool]], sponge: _Sponge,
) -> _Fields:  # fmt: skip
    """Returns the next velocity and stress. `d` takes a derivative along an axis, half a voxel up or down."""
    (vp, vs, density), force = medium, _force(stress, d)
    velocity = [
        sponge(v + 2 * dt / (density + density[_STEPS[a]]) * force[a], (a,)) for a, v in enumerate(velocity)
    ]
    mu, strains = density * vs * vs, [d(v, a, -1) for a, v in enumerate(velocity)]
    lam = density * vp * vp - 2 * mu
    on_top = {a: index(a) == 0 for a in range(3) if free[a][0]}
    for surface in on_top.values():
        # In a free surface the solid gives way across it, which softens it along the other axes.
        lam = np.where(surface, np.where(mu > 0, 2 * lam * (mu / (lam + 2 * mu)), 0), lam)
    new = [stress[a] + dt * (lam * sum(strains[1:], strains[0]) + 2 * mu * strains[a]) for a in range(3)]
    new = [np.where(on_top[a], 0, each) if a in on_top else each for a, each in enumerate(new)]
    for (a, b), old in zip(PAIRS[3:], stress[3:], strict=True):
        # The harmonic mean is zero beside a fluid, which bears no shear.
        softness = 1 / mu + (1 / mu)[_STEPS[a]]
        shear = old + 4 * dt / (softness + softness[_STEPS[b]]) * (
            d(velocity[a], b, 1) + d(velocity[b], a, 1)
        )
        for axis in (each for each in (a, b) if free[each][1]):
            shear = np.where(index(axis) == size(axis) - 1, 0, shear)
        new.append(shear)
    return velocity, list(map(sponge, new, PAIRS))


def _sponge(drag: Any, spacing: Triple, margins: Sequence[Sequence[int]]) -> _Sponge:
    """Returns the friction at the outer faces. `drag` over the spacing is its strength at a wall.

    Friction reflects slanting waves, so it keeps to the end of a layer, where they have faded.
    """

    def kept(axis: int, is_staggered: bool) -> Any:
        (low, high), at = margins[axis], index(axis) + (1.0 if is_staggered else 0.5)
        to_walls: list[Any] = [at] * (low > 0) + [size(axis) - at] * (high > 0)
        thickness = _SPONGE_SHARE * (max(low, high) + 0.5)
        depth = np.maximum(1 - reduce(np.minimum, to_walls) * (1 / thickness), 0)
        # The loss stays below 1 at any strength, and no voxel pays for a division or a general power.
        return 1 - drag / (drag + spacing[axis]) * (depth**4) ** 4

    layered = [axis for axis in range(3) if any(margins[axis])]
    return lambda value, axes: value * math.prod(kept(a, axes.count(a) == 1) for a in layered)
