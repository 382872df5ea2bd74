"""An isosurface in physical space, by scikit-image's marching cubes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.filters import threshold_otsu
from skimage.measure import marching_cubes

from volkit import checks
from volkit.datasets import limits
from volkit.datasets.volume import Volume
from volkit.errors import InputError

_SURVEYED = 1 << 22
_BYTES_A_TRIANGLE = 150
_TRIANGLES_A_CROSSING = 2


@dataclass(frozen=True)
class Surface:
    """Seen from outside, where the values are lower, each face's corners run anticlockwise."""

    vertices: NDArray[np.float64]  # (x, y, z)
    faces: NDArray[np.int32]
    iso: float
    unit: str | None


def isosurface(volume: Volume, iso: float | None, closed: bool) -> Surface:
    """Of the first time point and channel. `closed` caps it where it meets the volume's faces."""
    if min(volume.shape) < 2 and not closed:
        raise InputError(
            f"A surface needs two voxels each way, and the volume has {volume.shape}. Give --close."
        )
    advice = "Use a coarser --level."
    limits.check_memory(
        math.prod(volume.shape) * (volume.dtype.itemsize + 6), "A surface of this volume", advice
    )
    voxels = volume.read()
    iso = _otsu(voxels) if iso is None else checks.finite("iso", iso)
    heights = _heights(voxels, iso, int(closed))
    del voxels
    crossings = sum(int(np.count_nonzero(np.diff(heights > 0, axis=axis))) for axis in range(3))
    if not crossings:
        raise InputError(
            f"There is no surface at {iso:g}: all values lie on one side of it. Choose another --iso."
        )
    limits.check_memory(crossings * _TRIANGLES_A_CROSSING * _BYTES_A_TRIANGLE, "This surface", advice)
    indices, faces, _, _ = marching_cubes(heights, 0.0)
    indices = np.clip(indices.astype(float) - closed, -0.5, np.subtract(volume.shape, 0.5))
    points = volume.origin + (indices * volume.spacing) @ volume.direction.T
    # scikit-image winds its faces for (z, y, x) read as (x, y, z), which is a mirror image.
    is_mirrored = np.linalg.det(volume.direction) < 0
    return Surface(points[:, ::-1], faces[:, ::-1] if is_mirrored else faces, iso, volume.unit)


def _otsu(voxels: NDArray[Any]) -> float:
    """Midway between the two classes, so that a mask's surface lies between its 0 and 1."""
    values = voxels.ravel()[:: max(voxels.size // _SURVEYED, 1) | 1].astype(float)
    values = values[np.isfinite(values)]
    if not values.size or values.min() == values.max():
        raise InputError("The volume is constant, or nearly so. Give the surface's value with --iso.")
    low, high = np.quantile(values, (1e-4, 1 - 1e-4))  # a few hot voxels are no class
    values = np.clip(values, low, high) if low < high else values
    above = values > threshold_otsu(values)
    return float(values[above].mean() + values[~above].mean()) / 2


def _heights(voxels: NDArray[Any], iso: float, margin: int) -> NDArray[np.float32]:
    """Above `iso`, scaled so that float32 holds them. Missing voxels and the margin are outside."""
    farthest = 0.0
    for plane in voxels:
        distances = np.abs(plane.astype(float) - iso)
        farthest = max(farthest, float(distances.max(where=np.isfinite(distances), initial=0)))
    result = np.full(np.add(voxels.shape, 2 * margin), -1e-6, np.float32)
    inside = result[(slice(margin, -margin or None),) * 3]
    for plane, target in zip(voxels, inside, strict=True):
        with np.errstate(under="ignore"):
            target[...] = np.nan_to_num(
                (plane.astype(float) - iso) / (farthest or 1), nan=-1, posinf=1, neginf=-1
            )
    return result
