"""`Camera`: from where, and how closely, a volume is seen."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.checks import Triple
from volkit.errors import InputError

Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Camera:
    """At azimuth 0 and elevation 0 it looks along +y, with +x to the right and +z up.

    `azimuth` turns it anticlockwise as seen from +z, `elevation` raises it, and `roll` tips its top to the
    left. `fov` is vertical; 0 is orthographic. `zoom` magnifies without moving. `target` (z, y, x) and
    `distance` are in physical units: by default the centre, and from where the whole volume fits.
    """

    azimuth: float = 30.0
    elevation: float = 20.0
    roll: float = 0.0
    fov: float = 30.0
    zoom: float = 1.0
    target: Triple | None = None
    distance: float | None = None

    def __post_init__(self) -> None:
        for name in ("azimuth", "elevation", "roll", "fov"):
            object.__setattr__(self, name, checks.finite(name, getattr(self, name)))
        object.__setattr__(self, "zoom", checks.positive("zoom", self.zoom))
        if not 0 <= self.fov < 180:
            raise InputError(f"fov is in degrees, from 0 (orthographic) to below 180, not {self.fov:g}.")
        if self.target is not None:
            object.__setattr__(self, "target", checks.point("target", self.target))
        if self.distance is not None:
            object.__setattr__(self, "distance", checks.finite("distance", self.distance))
            if self.distance < 0:
                raise InputError(f"distance cannot be negative, but is {self.distance:g}.")


def basis(camera: Camera) -> tuple[Vector, Vector, Vector]:
    """The camera's right, up and forward, as (x, y, z)."""
    azimuth, elevation, roll = map(math.radians, (camera.azimuth, camera.elevation, camera.roll))
    right = np.array([math.cos(azimuth), math.sin(azimuth), 0.0])
    level, vertical = np.array([-right[1], right[0], 0.0]), np.array([0.0, 0.0, 1.0])
    forward = math.cos(elevation) * level - math.sin(elevation) * vertical
    up = math.sin(elevation) * level + math.cos(elevation) * vertical
    return math.cos(roll) * right + math.sin(roll) * up, math.cos(roll) * up - math.sin(roll) * right, forward
