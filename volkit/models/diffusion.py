"""The diffusion equation, du/dt = div(diffusivity grad u), with explicit Euler steps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Unpack, cast

import numpy as np

from volkit import fd
from volkit.checks import Shaped
from volkit.datasets.volume import Volume
from volkit.models.model import Model, ModelOptions, Range, on_all_ranks, spacing_of
from volkit.simulation.state.arguments import with_three_entries
from volkit.stencils.call import problem_ndim
from volkit.stencils.graph.boundaries import BoundaryLike, named_in_dicts
from volkit.stencils.stencil import Stencil, stencil
from volkit.stencils.tracing.intrinsics import is_uniform
from volkit.stencils.tracing.tracer import Tracer


@cache
def diffusion_stencil(has_own_rule: bool) -> Stencil:
    """Returns the step. With a rule of its own, even a number may have another value beyond the faces."""

    @stencil(static=("spacing",))
    def diffusion(u: Tracer, diffusivity: Tracer, dt: Tracer, spacing: tuple[float, ...]) -> Tracer:
        if is_uniform(diffusivity) and not has_own_rule:
            return u + dt * diffusivity * fd.laplacian(u, spacing=spacing)
        change: Tracer | int = 0
        for step, edge in zip(np.eye(len(spacing), dtype=int), spacing, strict=True):
            # What leaves a voxel through a face enters its neighbour, so the total is kept.
            sides = tuple(-step), tuple(step)
            low, high = ((diffusivity[at] + diffusivity) * (u[at] - u) for at in sides)
            change += dt * (0.5 / edge**2) * (low + high)
        return u + change

    return diffusion


class _DiffusionOptions(ModelOptions, total=False):
    """The options that `Diffusion` passes on to `Simulation`."""

    origin: Sequence[float] | np.ndarray


class Diffusion(Model):
    """Diffusion through a material: du/dt = div(diffusivity grad u).

    This is a `Simulation` with the evolving field "u" and the coefficient "diffusivity". It is of second
    order in space, and with closed faces it conserves the sum of `u`.

    Parameters
    ----------
    u0 : ndarray, Field, Volume or dataset
        The values of `u` at time 0. With two axes or one, the problem is 2D or 1D.
    diffusivity : float, ndarray, Field, Volume or dataset
        The diffusivity, in units of spacing squared per unit of time. It must be finite and not negative.
    spacing : float or sequence of floats, default None
        The distance between voxels, for all axes or for each. By default it is that of `u0` or else of
        `diffusivity`, if one of them is a `Volume`, and otherwise 1.
    dt : float, default None
        The time step, above zero. By default it is 0.85 of the largest stable one.
    boundary : str, sequence or dict, default 'reflect'
        The boundary rules of `u`, as for `Simulation`. The default closes the faces. The diffusivity wraps
        where `u` does, and elsewhere continues with its nearest value, unless a dict gives it a rule.
    **options
        The other options of `Simulation`, such as `device`, `receivers` and `comm`. `check_finite` is on.

    Raises
    ------
    VolkitError
        If `dt` is unstable, or the diffusivity is negative or not finite.

    Examples
    --------
    >>> model = vk.models.Diffusion(np.float32([[[0, 8, 0, 0]]]), diffusivity=1.0, dt=0.125)
    >>> model.step()
    >>> model.time, model.gather("u").ravel().tolist()
    (0.125, [1.0, 6.0, 1.0, 0.0])
    """

    @on_all_ranks
    def __init__(
        self,
        u0: float | Shaped,
        diffusivity: float | Shaped,
        spacing: float | Sequence[float] | np.ndarray | None = None,
        dt: float | None = None,
        *,
        boundary: BoundaryLike = "reflect",
        **options: Unpack[_DiffusionOptions],
    ) -> None:
        ndim = problem_ndim(cast(Shaped, each) for each in (u0, diffusivity) if getattr(each, "shape", ()))
        given = with_three_entries("spacing", spacing, ndim, 1.0)
        spacing = spacing_of(u0 if isinstance(u0, Volume) else diffusivity, given)[-ndim:]
        arguments = {"u": u0, "diffusivity": diffusivity, "spacing": spacing}
        step = diffusion_stencil(bool(named_in_dicts(boundary, options.get("cval"), ["diffusivity"])))
        super().__init__(
            step, arguments, ("diffusivity",), dt, {"spacing": spacing, "boundary": boundary, **options}
        )

    def _stable_dt(self, ranges: dict[str, Range]) -> float:
        rate = 2 * ranges["diffusivity"].high * self._inverse_spacing_squared
        return 1 / rate if rate else math.inf
