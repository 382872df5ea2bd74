"""One channel on the device: as it was given, and as a scene wants it smoothed and interpolated."""

import math
from functools import cached_property
from itertools import product

import numpy as np

from volkit.checks import Shape
from volkit.opencl.device import runtime_of
from volkit.opencl.field import Field
from volkit.rendering import sampling, splines
from volkit.rendering.geometry import Placement
from volkit.rendering.look import LookChooser
from volkit.rendering.narrowing import ValueScale
from volkit.rendering.resident import ResidentVolume
from volkit.stencils.smoothing import gaussian


class Channel:
    """A snapshot of `field`, which is taken over if `private`. Most scenes will ask for `smooth`."""

    def __init__(
        self,
        field: Field,
        private: bool,
        scale: ValueScale,
        placement: Placement,
        wants_image: bool,
        smooth: float,
        earlier: "Channel | None" = None,
    ) -> None:
        self.scale, self._placement, self._wants_image = scale, placement, wants_image
        self._raw = self._resident(field, private) if smooth == 0 else ResidentVolume(field, False, private)
        self._is_raw_ready = smooth == 0
        self._derived: tuple[tuple[float, bool], ResidentVolume] | None = None
        # The automatic look stays, once there has been contrast.
        kept = earlier._choosers.copy() if earlier else {}
        self._choosers: dict[float, LookChooser] = {
            sigma: chooser for sigma, chooser in kept.items() if not chooser.is_featureless
        }

    def prepared(self, smooth: float, cubic: bool) -> ResidentVolume:
        if not (smooth or cubic) and self._is_raw_ready:
            return self._raw
        if self._derived is None or self._derived[0] != (smooth, cubic):
            self._derived, field = None, self._raw.field()
            if smooth:
                z, y, x = (smooth * self._placement.unit / edge for edge in self._placement.spacing)
                field = gaussian(field, (z, y, x))
            field = splines.coefficients(field) if cubic else field
            self._derived = (smooth, cubic), self._resident(field, True, apron=1 + cubic)
        return self._derived[1]

    def chooser(self, smooth: float) -> LookChooser:
        if smooth not in self._choosers:
            # Blurred, a hot voxel would pass for an object.
            statistics = self.prepared(smooth, False).measure(self._raw.measure() if smooth else None)
            extent = self._placement.mean_edge
            voxel = extent / math.cbrt(math.prod(self._placement.shape))
            self._choosers[smooth] = LookChooser(statistics, self.scale, extent, voxel)
        return self._choosers[smooth]

    def value(self, index: Shape) -> float:
        """Of that voxel, as it was given."""
        return self.scale.true(self._raw.voxel(index))

    def solid_side(self, iso: float) -> int:
        """1 if the inside of this isosurface is above its value, else -1. Most corners are outside."""
        return -1 if np.count_nonzero(np.greater(self._corners, iso)) > 4 else 1

    @cached_property
    def _corners(self) -> list[float]:
        return [self.value((z, y, x)) for z, y, x in product(*((0, size - 1) for size in self._raw.shape))]

    def _resident(self, field: Field, private: bool, apron: int = 1) -> ResidentVolume:
        runtime = runtime_of(field.device)
        as_image = self._wants_image and not sampling.image_obstacle(runtime, field.shape, field.dtype)
        return ResidentVolume(field, as_image, private, apron)
