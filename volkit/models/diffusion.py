"""du/dt = div(diffusivity grad u)"""

import math
from typing import Any

import numpy as np

from volkit import fd
from volkit.datasets.volume import Volume
from volkit.models.model import Model, coefficient_boundary, on_all_ranks, spacing_of
from volkit.stencils.stencil import stencil
from volkit.stencils.tracing.tracer import is_uniform


@stencil(static=("spacing",))
def diffusion(u: Any, diffusivity: Any, dt: Any, spacing: Any) -> Any:
    if is_uniform(diffusivity):
        return u + dt * diffusivity * fd.laplacian(u, spacing=spacing)
    change = 0
    for step, edge in zip(np.eye(3, dtype=int), spacing, strict=True):
        # What leaves a voxel through a face enters its neighbour, so the total is kept.
        low, high = ((diffusivity[at] + diffusivity) * (u[at] - u) for at in (tuple(-step), tuple(step)))
        change += dt * (0.5 / edge**2) * (low + high)
    return u + change


class Diffusion(Model):
    """The field `u` starts as `u0`. `diffusivity` is a number or a field. By default faces are closed."""

    @on_all_ranks
    def __init__(
        self,
        u0: Any,
        diffusivity: Any,
        spacing: Any = None,
        dt: float | None = None,
        *,
        boundary: Any = "reflect",
        **options: Any,
    ) -> None:
        spacing = spacing_of(u0 if isinstance(u0, Volume) else diffusivity, spacing)
        arguments = {"u": u0, "diffusivity": diffusivity, "spacing": spacing}
        boundary = boundary if isinstance(boundary, dict) else {"u": boundary}
        boundary = {"diffusivity": coefficient_boundary(boundary.get("u"))} | boundary
        super().__init__(
            diffusion, arguments, ("diffusivity",), dt, spacing=spacing, boundary=boundary, **options
        )

    def _stable_dt(self, **greatest: float) -> float:
        rate = 2 * greatest["diffusivity"] * self._curvature
        return 1 / rate if rate else math.inf
