"""Elastic waves in an isotropic solid, as velocities and stresses on a staggered grid."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from volkit import checks, fd
from volkit.checks import Shaped, Triple
from volkit.errors import InputError
from volkit.models.model import ModelOptions, Range, on_all_ranks, spacing_of
from volkit.models.open_domain import OpenModel, named_faces
from volkit.simulation.attachments.sources_and_receivers import Source
from volkit.simulation.pml.layer import FACES
from volkit.stencils.difference_weights import checked_accuracy, exact_weights
from volkit.stencils.stencil import stencil
from volkit.stencils.tracing.intrinsics import index, size

_PAIRS = (0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1)  # the axes of each stress, in Voigt's order
_STEPS = (1, 0, 0), (0, 1, 0), (0, 0, 1)
# Strata and plates guide waves that a plain PML makes grow. A large frequency shift holds down the slow ones,
# and friction near the outer faces the others. Both make long waves echo, so a medium gets what it needs.
# Each pair is for a medium that guides nothing, and for one that guides most.
_FREQUENCY_SHIFT = 0.01, 0.3
_FRICTION = 0.0, 3.0  # for each crossing of a layer by the fastest wave
_DAMPING = 0.63, 1.0  # as a share of the usual, which makes the shortest shear waves echo
# These limits were found on random media. The worst have a thin soft stratum near a free surface.
_FULL_CONTRAST = 3.6  # in speed or impedance
_LEAST_GUIDING = 0.15  # of any medium that is not uniform
_THIN = 10  # A body's own vibrations reach through fewer cells than this, and grow.


@stencil(static=("accuracy", "spacing", "free", "margins"))
def elastic(
    velocity: Sequence[Any], stress: Sequence[Any], vp: Any, vs: Any, density: Any, dt: Any,  # noqa: ANN401
    friction: Any, accuracy: int, spacing: Triple, free: Sequence[Sequence[bool]],  # noqa: ANN401
    margins: Sequence[Sequence[int]],
) -> tuple[list[Any], list[Any]]:  # fmt: skip
    def d(value: Any, axis: int, stagger: int) -> Any:  # noqa: ANN401
        return fd.derivative(value, axis, accuracy=accuracy, spacing=spacing, stagger=stagger)

    def force(a: int) -> Any:  # noqa: ANN401
        z, y, x = (d(stress[a if a == b else 6 - a - b], b, 1 if a == b else -1) for b in range(3))
        return z + y + x

    def damped(value: Any) -> Any:  # noqa: ANN401
        return (
            value * (1 - np.minimum(friction * dt, 0.5) * _depth(margins) ** 6) if np.any(margins) else value
        )

    velocity = [
        damped(v) + 2 * dt / (density + density[_STEPS[a]]) * force(a) for a, v in enumerate(velocity)
    ]
    mu, strains = density * vs * vs, [d(v, a, -1) for a, v in enumerate(velocity)]
    lam = density * vp * vp - 2 * mu
    on_top = {a: index(a) == 0 for a in range(3) if free[a][0]}
    for surface in on_top.values():
        # In a free surface the solid gives way across it, which softens it along the other axes.
        lam = np.where(surface, np.where(mu > 0, 2 * lam * (mu / (lam + 2 * mu)), 0), lam)
    new = [
        damped(stress[a]) + dt * (lam * sum(strains[1:], strains[0]) + 2 * mu * strains[a]) for a in range(3)
    ]
    new = [np.where(on_top[a], 0, each) if a in on_top else each for a, each in enumerate(new)]
    for (a, b), old in zip(_PAIRS[3:], stress[3:], strict=True):
        # The harmonic mean is zero beside a fluid, which bears no shear.
        softness = 1 / mu + (1 / mu)[_STEPS[a]]
        shear = damped(old) + 4 * dt / (softness + softness[_STEPS[b]]) * (
            d(velocity[a], b, 1) + d(velocity[b], a, 1)
        )
        for axis in (each for each in (a, b) if free[each][1]):
            shear = np.where(index(axis) == size(axis) - 1, 0, shear)
        new.append(shear)
    return velocity, new


def _depth(margins: Sequence[Sequence[int]]) -> Any:  # noqa: ANN401
    """Returns how far a voxel lies in the layers, from 0 to 1."""
    depth: Any = 0
    for axis, (low, high) in enumerate(margins):
        if low:
            depth = np.maximum(depth, 1 - index(axis) * (1 / low))
        if high:
            depth = np.maximum(depth, 1 - (size(axis) - 1 - index(axis)) * (1 / high))
    return depth


def _contrast(vp: np.ndarray, vs: np.ndarray, density: np.ndarray) -> float:
    """Returns the largest ratio of two speeds or impedances. A fluid beside a solid makes it infinite."""
    compared = (each for each in (vp, vs, density * vp, density * vs) if each.any())
    return max(float(each.max() / each.min()) if each.all() else math.inf for each in compared)


def _rules(axes: tuple[int, ...], free: np.ndarray, flat: np.ndarray) -> list[object]:
    """Returns the rules of the velocity or the stress with these axes. A free surface mirrors both."""
    sign = "anti" * (len(axes) == 2)

    def along(axis: int) -> list[str]:
        is_staggered = axes.count(axis) == 1
        images = ("reflect", "mirror") if is_staggered else ("mirror", "reflect")
        return [
            sign + rule if is_free else "constant" for rule, is_free in zip(images, free[axis], strict=True)
        ]

    return ["wrap" if flat[axis] else along(axis) for axis in range(3)]


class Elastic(OpenModel):
    """Elastic waves in an isotropic solid, which may have fluid parts.

    This is a `Simulation` with the evolving fields "velocity", of the components (z, y, x), and "stress", of
    (zz, yy, xx, yx, zx, zy). Its coefficients are "vp", "vs" and "density". The solid starts at rest. `shoot`
    adds explosions, and a `Source` or a `Receiver` names a component, such as "velocity[0]".

    The grid is staggered. The normal stresses lie at the voxels' centres. Each velocity lies half a voxel up
    its own axis, and each shear stress half a voxel up both of its axes. The velocities are half a step
    behind.

    Each face that is not a free surface gets a perfectly matched layer outside the grid of `vp`. The fields
    include those layers, and `interior` cuts them off. An axis of one voxel has no faces, as in a 2D problem.
    Where the medium may guide waves, as strata and plates do, the layers' outermost voxels also damp the
    fields, at the rate "friction". That keeps such waves from growing there, but long waves then echo more.
    The layers and "friction" are fitted anew whenever a coefficient is assigned.

    Parameters
    ----------
    vp : array_like, Field, Volume or dataset
        The speed of pressure waves at each voxel. It has three axes. The fields are float64 if a coefficient
        is, and else float32.
    vs, density : float, array_like, Field, Volume or dataset
        The speed of shear waves, which is 0 in a fluid and always below `vp`, and the density, above zero.
    spacing : float or sequence of three floats, default None
        The distance between voxels, for all axes or for (z, y, x). By default it is that of `vp` if that is a
        `Volume`, and otherwise 1.
    dt : float, default None
        The time step, above zero. By default it is 0.85 of the largest stable one.
    accuracy : int, default 4
        The order of the derivatives: an even number from 2 to 16.
    absorbing : int, default 20
        The thickness of the absorbing layers, in voxels. With 0, those faces reflect.
    free_surface : str or sequence of str, default ()
        The faces that bear no stress, among 'z-', 'z+', 'y-', 'y+', 'x-' and 'x+'. A low one runs through the
        first voxels' centres, and a high one half a voxel beyond the last.
    origin : sequence of three floats, default (0.0, 0.0, 0.0)
        The position (z, y, x) of the first voxel of `vp`.
    **options
        The other options of `Simulation`, such as `device`, `receivers` and `comm`. `check_finite` is on.

    Attributes
    ----------
    interior : tuple of three slices
        The index that cuts the absorbing layers off a field.

    Raises
    ------
    VolkitError
        If `dt` is unstable, a coefficient is out of range or of another shape, or a face is unknown.

    See Also
    --------
    Acoustic : Far cheaper, where shear waves do not matter.

    Examples
    --------
    >>> vp = np.full((8, 8, 8), 3000, np.float32)  # in m/s
    >>> model = vk.models.Elastic(vp, 1700, 2200, spacing=10.0, absorbing=4, free_surface="z-")
    >>> model.shape, len(model["stress"]), model["velocity"][0][model.interior].shape
    ((12, 16, 16), 6, (8, 8, 8))
    """

    @on_all_ranks
    def __init__(
        self,
        vp: Shaped | ArrayLike,
        vs: Shaped | ArrayLike,
        density: Shaped | ArrayLike,
        spacing: float | Sequence[float] | np.ndarray | None = None,
        dt: float | None = None,
        accuracy: int = 4,
        absorbing: int = 20,
        free_surface: str | Sequence[str] = (),
        *,
        origin: Sequence[float] | np.ndarray = (0.0, 0.0, 0.0),
        **options: Unpack[ModelOptions],
    ) -> None:
        edges, flat = spacing_of(vp, spacing), self._flat_axes(vp)
        free, self._accuracy = named_faces(free_surface) & ~flat[:, None], checked_accuracy(accuracy)
        self._surround(vp, absorbing, free | flat[:, None])
        medium = {
            name: self._padded(name, each) for name, each in {"vp": vp, "vs": vs, "density": density}.items()
        }
        settings = {"accuracy": self._accuracy, "spacing": edges, "free": free.tolist()}
        settings |= {"margins": self._margins.tolist(), "friction": 0.0}
        boundary = {f"velocity[{a}]": _rules((a,), free, flat) for a in range(3)}
        boundary |= {f"stress[{n}]": _rules(pair, free, flat) for n, pair in enumerate(_PAIRS)}
        placement = self._placement(vp, edges, origin, options.pop("device", None))
        arguments = {"velocity": [0.0] * 3, "stress": [0.0] * 6, **medium, **settings}
        super().__init__(
            elastic, arguments, tuple(medium), dt, {"boundary": boundary, **placement, **options}
        )
        has_faster_shear = bool((self._own("vs") >= self._own("vp")).any())
        if any(self._ranks.allgather("checking the medium", has_faster_shear)):
            raise InputError("vs must be below vp everywhere.")
        self._is_plate = bool(free.all(axis=1).any())
        self._add_layers()
        self["friction"] = self._fit_layers()

    def _fit_layers(self) -> float:
        """Fits the layers to the medium, and returns the friction that they need."""
        guiding, fastest = self._guiding(), self._ranges["vp"].high
        shift, friction, damping = (
            float(np.interp(guiding, (0, 1), pair)) for pair in (_FREQUENCY_SHIFT, _FRICTION, _DAMPING)
        )
        for axis, side in np.argwhere(self._margins).tolist():
            # A layer's courant scales its shift as well as its damping.
            courant = fastest * self.dt / self.spacing[axis]
            self._layers.retune(FACES[2 * axis + side], courant * damping, shift / damping)
        return friction * fastest / min(self.spacing) / max(int(self._margins.max()), 1)

    def _guiding(self) -> float:
        """Returns how strongly the medium may guide waves into the layers, from 0 to 1."""
        if self._is_plate:
            return 1
        if all(low == high for low, high in self._ranges.values()):
            return 0
        if self._margins.max() < _THIN:
            return 1
        contrast = max(
            _contrast(*(self._in_layer(name, axis, side) for name in self._ranges))
            for axis, side in np.argwhere(self._margins).tolist()
        )
        return min(max((contrast**2 - 1) / (_FULL_CONTRAST**2 - 1), _LEAST_GUIDING), 1)

    def _in_layer(self, name: str, axis: int, side: int) -> np.ndarray:
        """Returns a coefficient in the two planes that bound a layer. Every rank gets all of them."""
        value, cells = self[name], int(self._margins[axis, side])
        planes = slice(-1 - cells, None, cells) if side else slice(0, cells + 1, cells)
        return np.array(value if checks.is_number(value) else value[(slice(None),) * axis + (planes,)], float)

    def __setitem__(self, name: str, value: object) -> None:
        """Changes an argument. A new coefficient fits the absorbing layers and "friction" anew."""
        super().__setitem__(name, value)
        if name in self._ranges:
            self["friction"] = self._fit_layers()

    def _follow_checkpoint(self) -> None:
        super()._follow_checkpoint()
        self._fit_layers()  # The checkpoint has its own friction.

    def _own(self, name: str) -> np.ndarray:
        return np.asarray(self[name]) if checks.is_number(self[name]) else self.local(name)

    def _stable_dt(self, ranges: dict[str, Range]) -> float:
        vp, vs, density = ranges.values()
        if not (density.low > 0 and vs.low < vp.low and vs.high < vp.high):
            raise InputError("density must be above zero, and vs below vp, everywhere.")
        nearest, *others = (
            abs(float(w)) for at, w in sorted(exact_weights(1, self._accuracy, 1).items()) if at > 0
        )
        # The further taps may join a stiff voxel to a far lighter one.
        response = (nearest + sum(others)) ** 2 + sum(w * w for w in others) * (
            density.high / density.low - 1
        )
        return 1 / (vp.high * math.sqrt(response * self._inverse_spacing_squared))

    def shoot(self, points: ArrayLike, wavelet: ArrayLike) -> None:
        """Adds explosions, which send out pressure waves alone.

        Parameters
        ----------
        points : array_like of shape (3,) or (points, 3)
            One point (z, y, x), or a list of them, in the units of `spacing`.
        wavelet : array_like of shape (steps,) or (steps, points)
            The rate of change of the seismic moment at each step from time 0, for all points or for each.

        Raises
        ------
        VolkitError
            If a point lies outside the grid, or an array has the wrong shape or is not finite.

        See Also
        --------
        ricker

        Examples
        --------
        >>> model = vk.models.Elastic(np.full((8, 8, 8), 2, np.float32), 1, 1, dt=0.125, absorbing=0)
        >>> model.shoot((4, 4, 4), [8.0])
        >>> model.step()
        >>> float(model["stress"][0][4, 4, 4])
        -1.0
        """
        signal = checks.voxel_array(wavelet) * (-self.dt / math.prod(self.spacing))
        for axis in range(3):
            self.add(Source(f"stress[{axis}]", points, signal))
