"""A separable Gaussian blur of a field, computed with one stencil for each axis."""

import math
from collections.abc import Sequence

import numpy as np

from volkit.checks import Triple
from volkit.opencl.field import Field
from volkit.stencils.stencil import stencil
from volkit.stencils.tracing.tracer import Tracer, as_tracer

_TRUNCATE = 4.0  # in standard deviations, as in SciPy
_MAX_PASS_SIGMA = 6.0  # in voxels


def _weighted_sum(u: Tracer, axis: int, weights: Sequence[Tracer]) -> Tracer:
    """Returns a symmetric sum along `axis`, whose `weights` run from the centre outwards."""
    step = np.eye(3, dtype=int)[axis]
    pairs = (weight * (u[tuple(k * step)] + u[tuple(-k * step)]) for k, weight in enumerate(weights[1:], 1))
    return sum(pairs, weights[0] * u)


@stencil(static=("axis", "has_gaps"))
def _blur(u: Tracer, axis: int, has_gaps: bool, *weights: Tracer) -> object:
    """Blurs along one axis. With `has_gaps`, voxels that are not finite are left out of the weighting."""
    if not has_gaps:
        return _weighted_sum(u, axis, weights)
    known = as_tracer(np.isfinite(u))
    total = _weighted_sum(as_tracer(np.where(known, u, 0)), axis, weights)
    return np.where(known, total / _weighted_sum(1.0 * known, axis, weights), u)


def gaussian(field: Field, sigmas: Triple, path: str = "auto") -> Field:
    """Returns `field` blurred by `sigmas` voxels along z, y and x, with reflecting faces.

    Voxels that are not finite stay as they are, and have no weight in their neighbours.
    """
    has_gaps = field.dtype.kind == "f"
    for axis, sigma in enumerate(sigmas):
        for weights in _passes(sigma):
            if len(weights) > 1:
                field = _blur(field, axis, has_gaps, *weights, path=path)
    return field


def gaussian_reach(sigma: float) -> int:
    """Returns how many voxels to each side the blur reads along an axis."""
    return sum(len(weights) - 1 for weights in _passes(sigma))


def _passes(sigma: float) -> list[list[float]]:
    """Returns the weights of each pass along an axis."""
    # Variances add, so a wide blur is several narrow ones.
    passes = math.ceil((sigma / _MAX_PASS_SIGMA) ** 2)
    return [_weights(sigma / math.sqrt(passes)) for _ in range(passes)]


def _weights(sigma: float) -> list[float]:
    weights = np.exp(-0.5 * (np.arange(int(_TRUNCATE * sigma + 0.5) + 1) / sigma) ** 2)
    return list(weights / (2 * weights.sum() - weights[0]))
