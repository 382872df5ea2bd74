"""A set-up of each model that is worth watching, for the command `volkit simulate` and the gallery."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Unpack

import numpy as np

from volkit.errors import InputError
from volkit.models.acoustic import Acoustic, ricker
from volkit.models.diffusion import Diffusion
from volkit.models.elastic import Elastic
from volkit.models.gray_scott import GrayScott
from volkit.models.lattice_boltzmann import LatticeBoltzmann
from volkit.models.maxwell import Maxwell
from volkit.models.model import Model, ModelOptions
from volkit.rendering.scene.camera import Camera
from volkit.simulation.attachments.sources_and_receivers import Source


class _ShowcaseOptions(ModelOptions, total=False):
    """The options that a showcase passes on to its model."""

    dt: float | None


class Showcase(NamedTuple):
    """A model that is ready to run, with the field to show, the steps to take and the colour limits.

    `look` has any other settings of the scene.
    """

    model: Model | LatticeBoltzmann
    field: str
    steps: int
    clim: tuple[float, float]
    look: Mapping[str, object] = {}


def _glowing(model: Model | LatticeBoltzmann, field: str, steps: int, high: float) -> Showcase:
    """Returns the showcase of a vector. Its near half is cut away, since weak parts hide strong ones."""
    opacity = [(0.03 * high, 0), (0.25 * high, 0.1), (high, 0.6)]
    look = {"cmap": "turbo", "opacity": opacity, "clips": "-y", "camera": Camera(15, zoom=1.5)}
    return Showcase(model, field, steps, (0, high), look)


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


def _elastic(edge: int, **options: Unpack[_ShowcaseOptions]) -> Showcase:
    """Sets up a hammer's blow on rock, in metres and seconds. It sends out P, S and Rayleigh waves."""
    vp, vs, top = 3000, 1700, 10 * (edge - 1)
    rock = np.broadcast_to(np.float32(vp), (edge,) * 3)
    model = Elastic(rock, vs, 2200, 10.0, absorbing=10, free_surface="z+", **options)
    wavelength = max(edge / 6, 8)  # in voxels
    frequency = vs / (10 * wavelength)
    steps = int((4.5 * edge / vs + 1.5 / frequency) / model.dt)
    blow = -model.dt * frequency * ricker(frequency, model.dt, steps)
    model.add(Source("velocity[0]", (top, top / 2, top / 2), blow))
    return _glowing(model, "velocity", steps, 1.8 / (edge * wavelength**2))


def _maxwell(edge: int, **options: Unpack[_ShowcaseOptions]) -> Showcase:
    """Sets up a beam of light along x, which a glass ball brings to a focus. The speed of light is 1."""
    z, y, x = np.ix_(*[np.linspace(-1, 1, edge, dtype=np.float32)] * 3)
    ball = np.hypot(np.hypot(z, y), x + 0.2) < 0.5
    model = Maxwell(np.where(ball, np.float32(1.4**2), np.float32(1)), absorbing=10, **options)
    steps = int(1.6 * edge / model.dt) + 1
    periods = np.arange(steps) * model.dt / max(edge / 7, 8)
    # A sheet of current sends half of its wave each way. A sudden start would leave charges at its rim.
    current = 2 * model.dt * np.minimum(periods, 1) * np.sin(2 * np.pi * periods)
    model.add(Source("electric[0]", np.argwhere(np.hypot(z, y) < 0.6), current))
    return _glowing(model, "electric", steps, 3)


def _lattice_boltzmann(edge: int, dt: float | None = None, **options: Unpack[ModelOptions]) -> Showcase:
    """Sets up a jet along x through a hole in a plate. A vortex ring runs at its head."""
    if dt is not None:
        raise InputError("lattice-boltzmann takes no dt, since its time step is the lattice's unit of time.")
    z, y, x = np.ix_(*[np.linspace(-1, 1, edge, dtype=np.float32)] * 3)
    plate = (abs(x + 0.7) <= 2 / edge) & (np.hypot(z, y) > 0.25)
    # By Bernoulli's law, this force drives the jet at about 0.1.
    model = LatticeBoltzmann(plate, viscosity=0.01, force=(0, 0, 0.005 / edge), **options)
    return _glowing(model, "velocity", 18 * edge, 0.12)


def _gray_scott(edge: int, **options: Unpack[_ShowcaseOptions]) -> Showcase:
    return Showcase(GrayScott((edge,) * 3, **options), "v", 3000, (0, 0.4))


SHOWCASES: dict[str, Callable[..., Showcase]] = {
    "diffusion": _diffusion,
    "acoustic": _acoustic,
    "elastic": _elastic,
    "maxwell": _maxwell,
    "lattice-boltzmann": _lattice_boltzmann,
    "gray-scott": _gray_scott,
}
