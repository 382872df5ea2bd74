"""Pressure waves in a fluid of constant density: u_tt = velocity^2 laplacian(u)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from volkit import checks, fd
from volkit.datasets.volume import Volume
from volkit.datasets.volume_parts import first_voxels
from volkit.errors import InputError
from volkit.models.model import Model, host_array, spacing_of
from volkit.opencl.field import Field, is_pyopencl_array
from volkit.simulation.absorbing import FACES, AbsorbingLayer
from volkit.simulation.probes import Source
from volkit.stencils.stencil import stencil


@stencil(static=("accuracy", "spacing"))
def acoustic(u: Any, prev: Any, velocity: Any, dt: Any, accuracy: int, spacing: Any) -> Any:
    return 2 * u - prev + (velocity * dt) ** 2 * fd.laplacian(u, accuracy, spacing), u


class Acoustic(Model):
    """The pressure `u` starts at rest. Faces named in `free_surface` hold zero pressure.

    Every other face gets `absorbing` more cells outside the grid of `velocity`, or is rigid if that is 0.
    `interior` cuts those cells off a field. Points are measured from the first voxel of `velocity`.
    """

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
        voxels = first_voxels(velocity) if isinstance(velocity, Volume) else velocity
        if options.get("device") is None and (isinstance(voxels, Field) or is_pyopencl_array(voxels)):
            options["device"] = voxels.device if isinstance(voxels, Field) else voxels.queue
        edges, velocity = spacing_of(velocity, spacing), host_array(voxels)
        shape = checks.voxel_shape(velocity.shape)
        self._shots: list[tuple[Source, Source]] = []  # as given, and as scaled
        if checks.integer("absorbing", absorbing) < 0:
            raise InputError(f"absorbing is a number of cells, and cannot be {absorbing}.")
        accuracy = fd.checked_accuracy(accuracy)
        named = free_surface if checks.is_sequence(free_surface) else [free_surface]
        free = np.isin(FACES, [checks.choice("face", face, FACES) for face in named]).reshape(3, 2)
        self._accuracy, self._margins = accuracy, np.where(free, 0, absorbing)
        self.interior = tuple(
            slice(int(low), int(low) + n) for n, (low, _) in zip(shape, self._margins, strict=True)
        )
        arguments = {
            "u": 0,
            "prev": 0,
            "velocity": self._padded(velocity),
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

    def _padded(self, velocity: NDArray[Any]) -> NDArray[Any]:
        dtype = np.float64 if velocity.dtype.kind == "f" and velocity.dtype.itemsize >= 8 else np.float32
        return np.pad(velocity.astype(dtype, copy=False), self._margins, "edge")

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
            array = host_array(value)
            value = np.pad(array, self._margins, "edge" if name == "velocity" else "constant")
        super().__setitem__(name, value)
        if name == "velocity":
            self._rescale_shots()

    def restore(self, path: Any) -> None:
        super().restore(path)
        self._rescale_shots()

    def shoot(self, points: Any, wavelet: Any) -> None:
        """Adds point sources in physical units: in a uniform medium, u = wavelet(t - r / c) / (4 pi r)."""
        shot = Source("u", points, wavelet)
        source = Source("u", shot.points, self._scaled(shot))
        self.add(source)
        self._shots.append((shot, source))

    def _scaled(self, shot: Source) -> NDArray[Any]:
        positions = ((shot.points - self.origin) / self.spacing).clip(0, np.subtract(self.shape, 1))
        first, last = positions.min(axis=0).astype(int), positions.max(axis=0).astype(int)
        around = self["velocity"][tuple(map(slice, first, last + 2))]
        speeds = ndimage.map_coordinates(around, (positions - first).T, order=1, mode="nearest")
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
