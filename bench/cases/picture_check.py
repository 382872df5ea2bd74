"""Checks a frame against a few hundred rays that SciPy traces."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from volkit.datasets.volume import Volume
from volkit.rendering.geometry import viewpoints
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.scene.colours import colour_table, to_linear
from volkit.rendering.scene.scene import Scene
from volkit.rendering.transfer_functions.automatic import TransferFunction

_RAYS, _PLACES_A_STEP = 800, 4
_LEAST_AGREEMENT = 0.95  # rays that graze an edge may go either way
_BRIGHT = 10  # counts of 255
_TABLE_ENTRIES = 256
_LIT, _UNLIT = (0.25, 0.9), (0.85, 1.15)  # all the light, as a share of what unlit matter gives
_SHADOWED = 0.5


@dataclass(frozen=True)
class PictureCheck:
    """For a cube of `voxels`, mono or side by side. `look` is what the scene leaves open."""

    voxels: NDArray[np.uint16]
    scene: Scene
    look: TransferFunction
    size: tuple[int, int]

    def fits_anyones(self, frame: NDArray[np.uint8]) -> bool:
        """MIP must have the right grey. Libraries light differently, so others need only the outline."""
        found, (least, most) = frame[self._rays[0]][:, :3].max(axis=1).astype(float), self._bounds
        if self.scene.mode == "mip":
            shown = 255 * least > 4 * _BRIGHT
            agrees = (255 * least - _BRIGHT < found) & (found < 255 * most + _BRIGHT)
        else:
            shown = least > 0.5
            agrees = np.where(shown, found > _BRIGHT, (most > 1e-3) | (found <= _BRIGHT))
        parts = [agrees[part] for part in (shown, ~shown) if part.any()]
        return bool(shown.any() and all(part.mean() >= _LEAST_AGREEMENT for part in parts))

    def fits_volkits(self, frame: NDArray[np.uint8]) -> bool:
        """Also the amount of light of each colour, which volkit mixes linearly."""
        if self.scene.mode == "mip":
            return self.fits_anyones(frame)
        shares = to_linear(frame[self._rays[0]][:, :3] / 255).sum(axis=0) / self._unlit_light
        low, high = _LIT if self.scene.shading else _UNLIT
        low *= _SHADOWED if self.scene.shadows else 1
        # A highlight is white, so it may be most of a colour that the matter lacks.
        return self.fits_anyones(frame) and bool(low < shares.min() < high)

    @cached_property
    def _samples(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """Along each ray: the values, their opacity or grey, and how far they lie outside the volume."""
        points, edge = self._rays[1], len(self.voxels)
        values = ndimage.map_coordinates(self.voxels, points + (edge - 1) / 2, float, 1, "nearest")
        if self.scene.mode == "dvr":
            levels = np.interp(values, *np.transpose(self.look.opacity))
        else:
            levels = (
                values > self.look.iso
                if self.scene.mode == "iso"
                else np.interp(values, self.look.clim, (0, 1))
            )
        return values, levels.astype(float), np.abs(points).max(axis=0) - edge / 2

    @cached_property
    def _bounds(self) -> list[NDArray[np.float64]]:
        """The least and the most grey or opacity that any placing of the steps gives each ray."""
        _, levels, outside = self._samples
        # Libraries differ on the outer half voxel.
        least = ndimage.minimum_filter1d(levels * (outside < -0.5), _PLACES_A_STEP + 1)
        most = ndimage.maximum_filter1d(levels * (outside < 0), _PLACES_A_STEP + 1)
        if self.scene.mode == "dvr":
            return [1 - np.prod((1 - each) ** self._spacing, axis=1) for each in (least, most)]
        return [least.max(axis=1), most.max(axis=1)]

    @cached_property
    def _unlit_light(self) -> NDArray[np.float64]:
        values, levels, outside = self._samples
        left = np.cumprod((1 - levels * (outside < 0)) ** self._spacing, axis=1)
        entries = np.interp(values, self.look.clim, (0, _TABLE_ENTRIES - 1)).round().astype(int)
        weights = np.bincount(entries.ravel(), -np.diff(left, prepend=1).ravel(), _TABLE_ENTRIES)
        return np.asarray(weights @ colour_table(self.look.cmap, _TABLE_ENTRIES)[:, :3])

    @property
    def _spacing(self) -> float:
        return (self.scene.step or 1) / _PLACES_A_STEP

    @cached_property
    def _rays(self) -> tuple[tuple[Any, Any], NDArray[np.float64]]:
        """Random pixels, and points along their rays: (z, y, x) from the volume's centre."""
        eyes, random = 2 if self.scene.stereo else 1, np.random.default_rng(0)
        width, height = self.size[0] // eyes, self.size[1]
        eye, side = random.integers(eyes, size=_RAYS), min(width, height)
        x, y = (random.integers(side, size=(_RAYS, 1)) + (edge - side) // 2 for edge in (width, height))
        placement = Placement(Volume(self.voxels))
        both = viewpoints.eyes(placement, self.scene.camera, self.scene.stereo, width / height)
        origin, _, _, heading, across, up = both[eye].transpose(1, 0, 2)
        rays = heading + ((x + 0.5) / width - 0.5) * across + (0.5 - (y + 0.5) / height) * up
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        distances = np.linalg.norm(both[0, 0]) + np.arange(-placement.radius, placement.radius, self._spacing)
        points = origin[:, None] + rays[:, None] * distances[:, None]
        return (y.ravel(), x.ravel() + eye * width), np.moveaxis(points, 2, 0)[::-1]
