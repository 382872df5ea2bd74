"""The pictures that are timed, and how anyone's rendering of one is checked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from volkit.bench.contest import Contender
from volkit.datasets import phantom
from volkit.datasets.samples import sample, voxel_centre
from volkit.datasets.volume import Volume
from volkit.opencl.device import Device
from volkit.opencl.field import Field
from volkit.rendering import geometry
from volkit.rendering.colours import colour_table
from volkit.rendering.look import Look
from volkit.rendering.scene import Scene
from volkit.stencils.stencil import stencil
from volkit.stencils.tracing import index

STEP = 0.8  # vispy's default
CLIM = 0.0, 2300.0
_CHECKED_RAYS, _PLACES_A_STEP = 800, 4
_LEAST_AGREEMENT = 0.95  # rays that graze an edge may go either way
_BRIGHT = 10  # counts of 255
_PROBE_DIVISOR = 6
_TABLE_ENTRIES = 256

Render = Callable[[Scene, tuple[int, int]], Any]


@stencil(static=("edge",))
def _phantom(grid: Any, edge: int) -> Any:
    z, y, x = (voxel_centre(index(axis), edge) for axis in range(3))
    return phantom.density(z, y, x, 2 / edge)


def sparse_voxels(device: Device, edge: int) -> NDArray[np.uint16]:
    """The phantom: a body in air."""
    if device.kind == "cpu":
        return sample("phantom", edge).read()
    # NumPy would take minutes at this size.
    grid = Field(np.broadcast_to(np.uint8(0), (edge,) * 3), device)
    return np.asarray(_phantom(grid, edge)).astype(np.uint16)


def dense_voxels(edge: int) -> NDArray[np.uint16]:
    """Noisy waves that fill the volume, so that little can be skipped."""
    voxels = np.random.default_rng(0).integers(100, 900, (edge,) * 3, np.uint16)
    wave = np.sin(np.linspace(0, 5 * np.pi, edge))
    for plane, height in zip(voxels, wave, strict=True):
        plane += (500 * (1 + height * np.outer(wave, wave))).astype(np.uint16)
    return voxels


@dataclass(frozen=True)
class Picture:
    """`look` is what the scene leaves open. One run draws it from each azimuth, and checks the last."""

    voxels: NDArray[np.uint16]
    scene: Scene
    look: Look
    size: tuple[int, int]
    azimuths: tuple[float, ...]

    def contender(self, render: Render, probed: bool = False, **details: Any) -> Contender:
        def orbit(size: tuple[int, int] = self.size) -> Any:
            """It keeps only the newest frame, as a viewer does."""
            for azimuth in self.azimuths:
                frame = render(self.scene.replace(camera=replace(self.scene.camera, azimuth=azimuth)), size)
            return frame

        small = max(self.size[0] // _PROBE_DIVISOR, 2), max(self.size[1] // _PROBE_DIVISOR, 2)
        probe = (lambda: orbit(small), _PROBE_DIVISOR**-2) if probed else None
        return Contender(orbit, self.is_right, probe=probe, **details)

    def colour_and_opacity(self) -> NDArray[np.float64]:
        """For peers: sRGB and alpha at even steps over the look's range."""
        linear = colour_table(self.look.cmap, _TABLE_ENTRIES)[:, :3].astype(float)
        colours = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
        alphas = np.interp(np.linspace(*self.look.clim, _TABLE_ENTRIES), *np.transpose(self.look.opacity))
        return np.column_stack([colours.clip(0, 1), alphas])

    def is_right(self, frame: NDArray[np.uint8]) -> bool:
        """MIP must have the right grey. Libraries light differently, so others need only the outline."""
        pixels, least, most = self._bounds
        found = frame[pixels][:, :3].max(axis=1).astype(float)
        if self.scene.mode == "mip":
            shown = 255 * least > 4 * _BRIGHT
            agrees = (255 * least - _BRIGHT < found) & (found < 255 * most + _BRIGHT)
        else:
            shown = least > 0.5
            agrees = np.where(shown, found > _BRIGHT, (most > 1e-3) | (found <= _BRIGHT))
        return bool(
            shown.any()
            and all(agrees[part].mean() >= _LEAST_AGREEMENT for part in (shown, ~shown) if part.any())
        )

    @cached_property
    def _bounds(self) -> tuple[tuple[Any, Any], NDArray[np.float64], NDArray[np.float64]]:
        """Random pixels, with the least and the most grey or opacity that any placing of the steps gives."""
        pixels, points = self._rays()
        values = ndimage.map_coordinates(
            self.voxels, points + (len(self.voxels) - 1) / 2, float, 1, "nearest"
        )
        if self.scene.mode == "dvr":
            values = np.interp(values, *np.transpose(self.look.opacity))
        else:
            values = values > self.look.iso if self.scene.mode == "iso" else np.interp(values, CLIM, (0, 1))
        # Libraries differ on the outer half voxel.
        beyond = np.abs(points).max(axis=0) - len(self.voxels) / 2
        least = ndimage.minimum_filter1d(1.0 * values * (beyond < -0.5), _PLACES_A_STEP + 1)
        most = ndimage.maximum_filter1d(1.0 * values * (beyond < 0), _PLACES_A_STEP + 1)
        if self.scene.mode != "dvr":
            return pixels, least.max(axis=1), most.max(axis=1)
        least, most = (1 - np.prod((1 - each) ** (STEP / _PLACES_A_STEP), axis=1) for each in (least, most))
        return pixels, least, most

    def _rays(self) -> tuple[tuple[Any, Any], NDArray[np.float64]]:
        """Random pixels of the first eye, and points along their rays: (z, y, x) from the volume's centre."""
        width, height = self.size[0] // (2 if self.scene.stereo else 1), self.size[1]
        placement = geometry.Placement(Volume(self.voxels))
        camera = replace(self.scene.camera, azimuth=self.azimuths[-1])
        origin, _, _, heading, across, up = geometry.eyes(
            placement, camera, self.scene.stereo, width / height
        )[0]
        random, side = np.random.default_rng(0), min(width, height)
        x, y = (random.integers(side, size=_CHECKED_RAYS) + (edge - side) // 2 for edge in (width, height))
        rays = (
            heading + ((x + 0.5) / width - 0.5)[:, None] * across + (0.5 - (y + 0.5) / height)[:, None] * up
        )
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        distances = np.linalg.norm(origin) + np.arange(
            -placement.radius, placement.radius, STEP / _PLACES_A_STEP
        )
        return (y, x), np.moveaxis(origin + rays[:, None] * distances[:, None], 2, 0)[::-1]
