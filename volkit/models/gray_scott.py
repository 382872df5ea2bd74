"""Gray and Scott's reaction, u + 2v -> 3v, with diffusion."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from volkit import checks, fd
from volkit.boxes import Box, inside, overlap, shape_of
from volkit.checks import Shape, Shaped, Triple
from volkit.errors import InputError
from volkit.models.model import Model, ModelOptions, Range, on_all_ranks
from volkit.simulation.state.inputs import LazyGrid
from volkit.stencils.graph.boundaries import BoundaryLike
from volkit.stencils.stencil import stencil
from volkit.stencils.tracing.tracer import Tracer

_VOXELS_PER_SEED = 40**3
_SEED_EDGE = 8
_REACTION_RATE = 0.25  # a bound on v squared in the patterns


@stencil(static=("spacing",))
def gray_scott(
    u: Tracer, v: Tracer, feed: Tracer, kill: Tracer, du: Tracer, dv: Tracer, dt: Tracer, spacing: Triple
) -> tuple[Tracer, Tracer]:
    reaction = u * v * v
    return (
        u + dt * (du * fd.laplacian(u, spacing=spacing) - reaction + feed * (1 - u)),
        v + dt * (dv * fd.laplacian(v, spacing=spacing) + reaction - (feed + kill) * v),
    )


def _seeded(shape: Shape, seed: int) -> LazyGrid:
    """Returns the initial v, which is 0 but for a few random cubes. Its voxels are made on demand."""

    def make(part: Box) -> NDArray[np.float32]:
        random, v = np.random.default_rng(seed), np.zeros(shape_of(part), np.float32)
        room = np.subtract(shape, _SEED_EDGE).clip(0)
        corners = random.uniform(0.2, 0.8, (math.prod(shape) // _VOXELS_PER_SEED + 1, 3)) * room
        # Every cube's values are drawn, even outside this part, so that all ranks agree on them.
        for corner in corners.astype(int).tolist():
            cube = random.uniform(0.2, 0.3, np.minimum(shape, _SEED_EDGE))
            box = tuple(range(first, first + edge) for first, edge in zip(corner, cube.shape, strict=True))
            if all(shared := overlap(box, part)):
                v[inside(shared, part)] = cube[inside(shared, box)]
        return v

    return LazyGrid.from_function(shape, np.dtype(np.float32), make)


class _GrayScottOptions(ModelOptions, total=False):
    """The options that `GrayScott` passes on to `Simulation`."""

    boundary: BoundaryLike
    origin: Sequence[float] | np.ndarray


class GrayScott(Model):
    """Gray and Scott's reaction u + 2v -> 3v with diffusion, which grows spots and labyrinths.

    This is a `Simulation` with the evolving float32 fields "u" and "v", which follow::

        u_t = du laplacian(u) - u v^2 + feed (1 - u)
        v_t = dv laplacian(v) + u v^2 - (feed + kill) v

    They start at u = 1 and v = 0, but for a few random cubes of 8 voxels a side.

    Parameters
    ----------
    shape : sequence of three ints
        The grid's shape, (z, y, x).
    feed : float or field, default 0.04
        The rate at which `u` is replenished, per unit of time.
    kill : float or field, default 0.06
        The further rate at which `v` is removed, per unit of time.
    du, dv : float, default 0.16 and 0.08
        The diffusivities of `u` and `v`, in units of spacing squared per unit of time.
    spacing : float or sequence of three floats, default 1.0
        The distance between voxels, for all axes or for (z, y, x).
    dt : float, default None
        The time step, above zero. By default it is 0.85 of the largest stable one.
    seed : int, default 0
        The seed for the cubes' places and values.
    **options
        The other options of `Simulation`, such as `device`, `receivers` and `comm`. `check_finite` is on,
        and `boundary` is 'wrap'.

    Raises
    ------
    VolkitError
        If `shape` is not three sizes above zero, a rate is negative or not finite, or `dt` is unstable.

    Examples
    --------
    >>> model = vk.models.GrayScott((16, 16, 16), dt=0.5)
    >>> int(np.count_nonzero(model.gather("v")))  # one cube
    512
    >>> model.step(10)
    >>> model.time
    5.0
    """

    @on_all_ranks
    def __init__(
        self,
        shape: Sequence[int] | np.ndarray,
        feed: float | Shaped = 0.04,
        kill: float | Shaped = 0.06,
        *,
        du: float = 0.16,
        dv: float = 0.08,
        spacing: float | Sequence[float] | np.ndarray = 1.0,
        dt: float | None = None,
        seed: int = 0,
        **options: Unpack[_GrayScottOptions],
    ) -> None:
        if (
            not checks.is_sequence(shape)
            or len(shape) != 3
            or min(checks.integer("shape", n) for n in shape) < 1
        ):
            raise InputError(f"shape is three sizes above zero, (z, y, x), not {shape!r}.")
        v = _seeded((int(shape[0]), int(shape[1]), int(shape[2])), abs(checks.integer("seed", seed)))
        u = LazyGrid(v.shape, v.dtype, lambda boxes: [1 - 2 * part for part in v.read(boxes)])
        rates = {"feed": feed, "kill": kill, "du": du, "dv": dv}
        arguments = {"u": u, "v": v, **rates, "spacing": (edges := checks.spacing(spacing))}
        super().__init__(
            gray_scott, arguments, tuple(rates), dt, {"spacing": edges, "boundary": "wrap", **options}
        )

    def _stable_dt(self, ranges: dict[str, Range]) -> float:
        spreading = 4 * max(ranges["du"].high, ranges["dv"].high) * self._inverse_spacing_squared
        return 2 / (spreading + ranges["feed"].high + ranges["kill"].high + _REACTION_RATE)
