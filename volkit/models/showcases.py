"""A set-up of each model that is worth watching, for the command `volkit simulate` and the gallery."""

from collections.abc import Callable
from typing import NamedTuple, Unpack

import numpy as np

from volkit.models.acoustic import Acoustic, ricker
from volkit.models.diffusion import Diffusion
from volkit.models.gray_scott import GrayScott
from volkit.models.model import Model, ModelOptions


class _ShowcaseOptions(ModelOptions, total=False):
    """The options that a showcase passes on to its model."""

    dt: float | None


class Showcase(NamedTuple):
    """A model that is ready to run, with the field to show, the steps to take and the colour limits."""

    model: Model
    field: str
    steps: int
    clim: tuple[float, float]


def _diffusion(edge: int, **options: Unpack[_ShowcaseOptions]) -> Showcase:
    """Sets up a hot and a cold ball, above a floor that conducts badly."""
    z, y, x = np.ix_(*[np.linspace(-1, 1, edge, dtype=np.float32)] * 3)
    start = sum(sign * (np.hypot(np.hypot(z, y), x + 0.45 * sign) < 0.4) for sign in (1, -1))
    model = Diffusion(np.asarray(start, np.float32), np.where(z < -0.2, 0.1, 1).astype(np.float32), **options)
    return Showcase(model, "u", edge**2 // 16 + 1, (-1, 1))


def _acoustic(edge: int, **options: Unpack[_ShowcaseOptions]) -> Showcase:
    """Sets up a shot in water over rock, in metres and seconds."""
    speeds = np.where(np.arange(edge) < edge / 3, 2500, 1500).astype(np.float32)
    model = Acoustic(np.broadcast_to(speeds[:, None, None], (edge,) * 3), 10.0, **options)
    steps = int((6 * edge / 1500 + 0.1) / model.dt)
    model.shoot(np.array([6, 5, 5]) * (edge - 1), ricker(12, model.dt, steps))
    return Showcase(model, "u", steps, (-0.03 / edge, 0.03 / edge))


def _gray_scott(edge: int, **options: Unpack[_ShowcaseOptions]) -> Showcase:
    return Showcase(GrayScott((edge,) * 3, **options), "v", 3000, (0, 0.4))


SHOWCASES: dict[str, Callable[..., Showcase]] = {
    "diffusion": _diffusion,
    "acoustic": _acoustic,
    "gray-scott": _gray_scott,
}
