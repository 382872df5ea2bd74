"""Gray and Scott's reaction, u + 2v -> 3v, with diffusion."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import checks, fd
from volkit.checks import Shape
from volkit.errors import InputError
from volkit.models.model import Model, on_all_ranks
from volkit.simulation.state.inputs import Planes, overlap
from volkit.stencils.stencil import stencil

_VOXELS_A_SEED = 40**3
_SEED_EDGE = 8
_REACTION_RATE = 0.25  # a bound on v squared in the patterns


@stencil(static=("spacing",))
def gray_scott(u: Any, v: Any, feed: Any, kill: Any, du: Any, dv: Any, dt: Any, spacing: Any) -> Any:
    reaction = u * v * v
    return (
        u + dt * (du * fd.laplacian(u, spacing=spacing) - reaction + feed * (1 - u)),
        v + dt * (dv * fd.laplacian(v, spacing=spacing) + reaction - (feed + kill) * v),
    )


def _seeded(shape: Shape, seed: int) -> Planes:
    def make(planes: range) -> NDArray[np.float32]:
        random, v = np.random.default_rng(seed), np.zeros((len(planes), *shape[1:]), np.float32)
        room = np.subtract(shape, _SEED_EDGE).clip(0)
        corners = random.uniform(0.2, 0.8, (math.prod(shape) // _VOXELS_A_SEED + 1, 3)) * room
        # Every cube is drawn, so that all ranks agree on them.
        for z, y, x in corners.astype(int).tolist():
            cube = random.uniform(0.2, 0.3, np.minimum(shape, _SEED_EDGE))
            if shared := overlap(range(z, z + len(cube)), planes):
                own = slice(shared.start - planes.start, shared.stop - planes.start)
                v[own, y : y + _SEED_EDGE, x : x + _SEED_EDGE] = cube[shared.start - z : shared.stop - z]
        return v

    return Planes.made_by(shape, np.dtype(np.float32), make)


class GrayScott(Model):
    """The fields `u` and `v`, with diffusivities `du` and `dv`, start from a few cubes placed by `seed`."""

    @on_all_ranks
    def __init__(
        self,
        shape: Any,
        feed: Any = 0.04,
        kill: Any = 0.06,
        *,
        du: float = 0.16,
        dv: float = 0.08,
        spacing: Any = 1.0,
        dt: float | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        if (
            not checks.is_sequence(shape)
            or len(shape) != 3
            or min(checks.integer("shape", n) for n in shape) < 1
        ):
            raise InputError(f"shape is three sizes above zero, (z, y, x), not {shape!r}.")
        v = _seeded((int(shape[0]), int(shape[1]), int(shape[2])), abs(checks.integer("seed", seed)))
        u = Planes(v.shape, v.dtype, lambda runs: [1 - 2 * part for part in v.read(runs)])
        rates = {"feed": feed, "kill": kill, "du": du, "dv": dv}
        arguments = {"u": u, "v": v, **rates, "spacing": checks.spacing(spacing)}
        super().__init__(
            gray_scott, arguments, tuple(rates), dt, spacing=spacing, **{"boundary": "wrap"} | options
        )

    def _stable_dt(self, **greatest: float) -> float:
        spreading = 4 * max(greatest["du"], greatest["dv"]) * self._curvature
        return 2 / (spreading + greatest["feed"] + greatest["kill"] + _REACTION_RATE)
