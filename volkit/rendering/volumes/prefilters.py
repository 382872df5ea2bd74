"""The prefilters that a scene applies to its voxels on the device: median, denoising and smoothing."""

from typing import Any, NamedTuple, cast

import numpy as np

from volkit import ndimage
from volkit.opencl.field import Field
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.volumes.smoothing import gaussian, gaussian_reach
from volkit.rendering.volumes.voxel_conversion import as_float32
from volkit.stencils.stencil import stencil

_DIFFUSION_STEPS = 8
_UNREACHABLE = 1e37  # differs so much from any voxel that nothing flows between them


class Prefilter(NamedTuple):
    """A scene's prefilter settings, in the order in which they are applied. 0 leaves one out."""

    median: int = 0
    denoise: float = 0.0
    smooth: float = 0.0


def reach_of(prefilter: Prefilter, placement: Placement) -> list[int]:
    """Returns how many voxels to each side a prefiltered voxel depends on, along z, y and x."""
    near = prefilter.median // 2 + _DIFFUSION_STEPS * bool(prefilter.denoise)
    return [near + gaussian_reach(prefilter.smooth * placement.unit / edge) for edge in placement.spacing]


def prefiltered(field: Field, prefilter: Prefilter, placement: Placement, span: float) -> Field:
    """Applies the prefilters. `span` is the range of the stored values, which only denoising needs."""
    z, y, x = (placement.unit / edge for edge in placement.spacing)
    if prefilter.median:
        field = cast(Field, ndimage.median_filter(field, prefilter.median, progress=False))
    if prefilter.denoise:
        field = _denoised(as_float32(field), max(prefilter.denoise * span, 1e-30), (z, y, x))
    if prefilter.smooth:
        field = gaussian(field, (prefilter.smooth * z, prefilter.smooth * y, prefilter.smooth * x))
    return field


@stencil
def _wall_off_gaps(u: Any) -> Any:  # noqa: ANN401  (traced values)
    """Replaces NaN and infinities by a value that diffusion treats as a wall."""
    return np.where(np.isfinite(u), u, _UNREACHABLE)


@stencil
def _restore_gaps(u: Any, original: Any) -> Any:  # noqa: ANN401  (traced values)
    """Puts the NaN and infinities of `original` back."""
    return np.where(np.isfinite(original), u, original)


def _denoised(field: Field, edge_height: float, nearness: tuple[float, float, float]) -> Field:
    """Applies Perona and Malik's diffusion. `nearness` is the smallest voxel edge over that of each axis."""
    diffused = ndimage.anisotropic_diffusion(
        _wall_off_gaps(field),
        _DIFFUSION_STEPS,
        edge_height,
        gamma=0.4 / sum(each**2 for each in nearness),
        voxelspacing=[each**-2 for each in nearness],
        progress=False,
    )
    restored: Field = _restore_gaps(diffused, field)
    return restored
