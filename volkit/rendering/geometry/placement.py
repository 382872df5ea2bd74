"""`Placement`: a volume in world space, which is (x, y, z) from its centre, in its smallest voxel edges.

Everything is reduced to that space in float64, so a picture is the same at any physical scale.
"""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.checks import Shape, Triple
from volkit.datasets.volume import Volume
from volkit.errors import InputError
from volkit.rendering.scene.camera import Vector

_LONGEST_RAY = 1e6


class Placement:
    """`extent` is the volume's size in voxels. That is `shape`, but at a coarse level."""

    def __init__(self, volume: Volume) -> None:
        self.unit, self.spacing, self.unit_name = min(volume.spacing), volume.spacing, volume.unit
        size = np.array(volume.shape[::-1], float)
        corners = np.array(list(product((-0.5, 0.5), repeat=3))) * size
        with np.errstate(over="ignore", invalid="ignore"):
            from_voxel = (volume.direction * np.divide(volume.spacing, self.unit))[::-1, ::-1]
            self._corners = corners @ from_voxel.T
            self.radius = float(np.linalg.norm(self._corners, axis=1).max())
        if not self.radius <= _LONGEST_RAY:
            raise InputError(
                f"The volume is over {2 * _LONGEST_RAY:g} of its smallest voxel edges across, "
                f"too many to march. Check that the spacing, {volume.spacing}, is in one unit."
            )
        self.shape, self.extent = volume.shape, np.array(volume.shape, float)
        self.to_voxel = np.linalg.inv(from_voxel)
        self._centre = np.array(volume.origin[::-1]) + self.unit * from_voxel @ (size - 1) / 2
        self.mean_edge = math.cbrt(abs(np.linalg.det(from_voxel)) * size.prod())

    def coarsened(self, factors: Sequence[int]) -> "Placement":
        """The same volume in the same world, in voxels that many times as long."""
        level = copy.copy(self)
        vars(level).pop("most_voxels_a_unit", None)
        level.extent, level.to_voxel = self.extent / factors, self.to_voxel / np.array(factors)[::-1, None]
        z, y, x = np.ceil(level.extent).tolist()
        level.spacing = checks.spacing(np.multiply(self.spacing, factors))
        level.shape = int(z), int(y), int(x)
        return level

    @property
    def coarseness(self) -> float:
        """The smallest voxel edge, in those of the full resolution."""
        return min(self.spacing) / self.unit

    @cached_property
    def most_voxels_a_unit(self) -> float:
        return float(np.linalg.norm(self.to_voxel, 2))

    def world_to_voxel(self, world: Any) -> NDArray[np.float64]:
        """For rows of points too. The result is (z, y, x), counted from the volume's corner."""
        return np.asarray((world @ self.to_voxel.T)[..., ::-1] + self.extent / 2)

    def to_world(self, point: Triple | None) -> Vector:
        """A physical (z, y, x), or None for the centre."""
        return np.zeros(3) if point is None else (np.array(point[::-1]) - self._centre) / self.unit

    def voxel_to_world(self, position: Vector) -> Vector:
        """From the kernels' (x, y, z) in voxels, counted from the volume's corner."""
        return np.linalg.solve(self.to_voxel, position - self.extent[::-1] / 2).astype(float)

    def voxel_at(self, point: Triple) -> Shape | None:
        """The index of the voxel that holds a physical point."""
        index = np.floor(self.world_to_voxel(self.to_world(point)))
        if not ((index >= 0) & (index < self.shape)).all():
            return None
        z, y, x = map(int, index)
        return z, y, x

    def to_physical(self, world: Vector) -> Triple:
        x, y, z = map(float, self._centre + world * self.unit)
        return z, y, x

    def bounds(self) -> NDArray[np.float64]:
        """The least and the greatest physical z, y and x."""
        return np.transpose(
            [self.to_physical(extreme(self._corners, axis=0)) for extreme in (np.min, np.max)]
        )

    def extents(self) -> str:
        """`bounds`, as a sentence."""
        spans = (
            f"{axis} {low:g} to {high:g}" for axis, (low, high) in zip("zyx", self.bounds(), strict=True)
        )
        return f"The volume spans {', '.join(spans)}{f' {self.unit_name}' if self.unit_name else ''}."
