"""Places a volume and the eyes in world space: (x, y, z) from its centre, in its smallest voxel edges.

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
from volkit.rendering.camera import Camera, Vector, basis
from volkit.rendering.stereo import Stereo, disparity_limits

# With the camera inside, the depth budget starts at this share of the farthest depth.
_NEAREST_SHARE = 0.05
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
        (z, y, x), level.spacing = (
            np.ceil(level.extent).tolist(),
            checks.spacing(np.multiply(self.spacing, factors)),
        )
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


def camera_distance(placement: Placement, camera: Camera, aspect: float) -> float:
    if camera.distance is not None:
        return camera.distance / placement.unit
    if camera.fov == 0:
        return placement.radius + float(np.linalg.norm(placement.to_world(camera.target)))
    narrowest = math.atan(math.tan(math.radians(camera.fov) / 2) * min(aspect, 1))
    return placement.radius / math.sin(narrowest)


def height_at_target(placement: Placement, camera: Camera, aspect: float) -> float:
    """How much of the world the picture's height spans, at the target's depth."""
    if camera.fov == 0:
        return 2 * placement.radius / min(aspect, 1) / camera.zoom
    return _height_a_depth(camera) * camera_distance(placement, camera, aspect)


def seen_from(eye: NDArray[np.float64], points: Any) -> NDArray[np.float64]:
    """For one of `eyes`, each point's depth, u and v. In perspective, u and v come times the depth."""
    origin, origin_u, origin_v, heading, heading_u, heading_v = eye
    axes = np.column_stack([heading, origin_u + heading_u, origin_v + heading_v])
    return np.linalg.solve(axes, np.subtract(points, origin).T).T.astype(float)


def _height_a_depth(camera: Camera) -> float:
    return 2 * math.tan(math.radians(camera.fov) / 2) / camera.zoom


def eyes(placement: Placement, camera: Camera, stereo: Stereo | None, aspect: float) -> NDArray[np.float64]:
    """For the left and the right eye: a ray's origin, its change with u and v, and likewise its heading.

    Both eyes look the same way through one window. The depth budget is spent on a sphere about the target
    that holds the volume, so it does not change during an orbit.
    """
    right, up, forward = basis(camera)
    target, distance = placement.to_world(camera.target), camera_distance(placement, camera, aspect)
    position, still = target - distance * forward, np.zeros(3)
    reach = placement.radius + float(np.linalg.norm(target))
    in_front, behind, factor = disparity_limits(stereo) if stereo else (1.0, 1.0, 0.0)
    sides = -0.5 * factor, 0.5 * factor
    far = distance + reach
    if camera.fov == 0:
        # Shifting parallel rays gives no depth; they are sheared about the window.
        near = max(distance - reach, 0.0)
        height = height_at_target(placement, camera, aspect)
        shear = (in_front + behind) * height * aspect / (far - near)
        window = near + (far - near) * in_front / (in_front + behind)
        across = height * aspect * right, height * up
        return np.array(
            [
                [
                    position + side * shear * window * right,
                    *across,
                    forward - side * shear * right,
                    still,
                    still,
                ]
                for side in sides
            ]
        )
    # Disparity at depth z is (baseline / width) (1 / window - 1 / z), with `width` at unit depth.
    near = max(distance - reach, _NEAREST_SHARE * far)
    height = _height_a_depth(camera)
    gain = (in_front + behind) / (1 / near - 1 / far)
    baseline, window = gain * height * aspect, 1 / (1 / near - in_front / gain)
    across = height * aspect * right, height * up
    return np.array(
        [
            [
                position + side * baseline * right,
                still,
                still,
                forward - side * baseline / window * right,
                *across,
            ]
            for side in sides
        ]
    )
