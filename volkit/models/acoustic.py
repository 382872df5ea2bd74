"""Pressure waves in a fluid of constant density: u_tt = velocity^2 laplacian(u)."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from volkit import checks, fd
from volkit.errors import InputError
from volkit.models.model import Model, grid_of, on_all_ranks, spacing_of
from volkit.opencl.field import Field
from volkit.simulation.attachments.pml import FACES, AbsorbingLayer
from volkit.simulation.attachments.sources_and_receivers import Source
from volkit.simulation.state import inputs
from volkit.stencils.difference_weights import checked_accuracy
from volkit.stencils.stencil import stencil


@stencil(static=("accuracy", "spacing"))
def acoustic(u: Any, prev: Any, velocity: Any, dt: Any, accuracy: int, spacing: Any) -> Any:
    return 2 * u - prev + (velocity * dt) ** 2 * fd.laplacian(u, accuracy, spacing), u


class Acoustic(Model):
    """The pressure `u` starts at rest. Faces named in `free_surface` hold zero pressure.

    Every other face gets `absorbing` more cells outside the grid of `velocity`, or is rigid if that is 0.
    `interior` cuts those cells off a field. Points are measured from the first voxel of `velocity`.
    """

    @on_all_ranks
    def __init__(
        self,
        velocity: Any,
        spacing: Any = None,
        dt: float | None = None,
        accuracy: int = 8,
        absorbing: int = 20,
        free_surface: Any = (),
        *,
        origin: Any = (0.0, 0.0, 0.0),
        **options: Any,
    ) -> None:
        edges, speeds = spacing_of(velocity, spacing), grid_of("velocity", velocity)
        if options.get("device") is None and isinstance(speeds, Field):
            options["device"] = speeds.device
        shape = checks.voxel_shape(velocity.shape if hasattr(velocity, "shape") else np.shape(velocity))
        self._shots: list[tuple[Source, Source]] = []  # as given, and as scaled
        if checks.integer("absorbing", absorbing) < 0:
            raise InputError(f"absorbing is a number of cells, and cannot be {absorbing}.")
        accuracy = checked_accuracy(accuracy)
        named = free_surface if checks.is_sequence(free_surface) else [free_surface]
        free = np.isin(FACES, [checks.choice("face", face, FACES) for face in named]).reshape(3, 2)
        self._accuracy, self._margins = accuracy, np.where(free, 0, absorbing)
        self.interior = tuple(
            slice(int(low), int(low) + n) for n, (low, _) in zip(shape, self._margins, strict=True)
        )
        arguments = {
            "u": 0,
            "prev": 0,
            "velocity": self._padded(speeds, "edge"),
            "accuracy": accuracy,
            "spacing": edges,
        }
        boundary = np.where(free, "antimirror", "constant" if absorbing else "reflect").tolist()
        options = {"boundary": boundary, "spacing": edges} | options
        origin = np.subtract(checks.point("origin", origin), self._margins[:, 0] * edges)
        super().__init__(acoustic, arguments, ("velocity",), dt, origin=origin, **options)
        self._state.keep_whole("velocity")  # shots read it at their points, with or without layers
        for axis, side in np.argwhere(self._margins).tolist():
            self.add(AbsorbingLayer(FACES[2 * axis + side], absorbing, dt=self.dt, accuracy=accuracy))

    def _padded(self, inner: inputs.Grid, mode: Literal["edge", "constant"]) -> inputs.Planes:
        dtype = np.dtype(np.float64 if inner.dtype.kind == "f" and inner.dtype.itemsize >= 8 else np.float32)
        below, depth = int(self._margins[0, 0]), inner.shape[0]

        def read(runs: list[range]) -> list[NDArray[Any]]:
            wanted = [np.array(run) - below for run in runs]
            nearest = [planes.clip(0, depth - 1) for planes in wanted]
            parts = inputs.read(inner, [range(planes[0], planes[-1] + 1) for planes in nearest])
            padded = []
            for part, planes, found in zip(parts, wanted, nearest, strict=True):
                stack = part[found - found[0]].astype(dtype, copy=False)
                if mode == "constant":
                    stack[planes != found] = 0
                padded.append(np.pad(stack, [(0, 0), *self._margins[1:]], mode))
            return padded

        z, y, x = (self._margins.sum(axis=1) + inner.shape).tolist()
        return inputs.Planes((z, y, x), dtype, read)

    def _stable_dt(self, **greatest: float) -> float:
        # The second difference's response to the shortest wave, from the series of arcsin squared.
        response = sum(2 * 4**m / (m * m * math.comb(2 * m, m)) for m in range(1, self._accuracy // 2 + 1))
        return (
            2 / (greatest["velocity"] * math.sqrt(response * self._curvature))
            if greatest["velocity"]
            else math.inf
        )

    def __setitem__(self, name: str, value: Any) -> None:
        """Takes a field's values with the layers or without."""
        inner = tuple(part.stop - part.start for part in self.interior)
        if getattr(value, "shape", None) == inner != self.shape:
            value = self._padded(grid_of(name, value), "edge" if name == "velocity" else "constant")
        super().__setitem__(name, value)
        if name == "velocity":
            self._rescale_shots()

    def restore(self, path: Any) -> None:
        super().restore(path)
        self._rescale_shots()

    def shoot(self, points: Any, wavelet: Any) -> None:
        """Adds point sources in physical units: in a uniform medium, u = wavelet(t - r / c) / (4 pi r)."""
        with self._ranks.together("shooting"):
            shot = Source("u", points, wavelet)
            source = Source("u", shot.points, self._scaled(shot))
            self.add(source)
        self._shots.append((shot, source))

    def _scaled(self, shot: Source) -> NDArray[Any]:
        positions = ((shot.points - self.origin) / self.spacing).clip(0, np.subtract(self.shape, 1))
        planes, speeds = positions[:, 0].astype(int), np.empty(len(positions))
        # Two planes at a time, since the points may span a grid that this process has no room for.
        for plane in np.unique(planes):
            near = positions[planes == plane]
            first, last = near.min(axis=0).astype(int), near.max(axis=0).astype(int)
            around = self["velocity"][tuple(map(slice, first, last + 2))]
            speeds[planes == plane] = ndimage.map_coordinates(
                around, (near - first).T, order=1, mode="nearest"
            )
        signal = shot.signal if shot.signal.ndim == 2 else shot.signal[:, None]
        return np.asarray(signal * (speeds * self.dt) ** 2 / math.prod(self.spacing))

    def _rescale_shots(self) -> None:
        for shot, source in self._shots:
            source.signal = self._scaled(shot)


def ricker(frequency: float, dt: float, steps: int) -> NDArray[np.float64]:
    """Ricker's wavelet of this peak frequency, at 0, dt, 2 dt... It reaches 1 at the time 1.5 / frequency."""
    if checks.integer("steps", steps) < 0:
        raise InputError(f"steps cannot be negative, but is {steps}.")
    cycles = np.arange(steps) * checks.positive("dt", dt) * checks.positive("frequency", frequency) - 1.5
    return np.asarray((1 - 2 * (np.pi * cycles) ** 2) * np.exp(-((np.pi * cycles) ** 2)))
