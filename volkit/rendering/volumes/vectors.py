"""Turns a vector field into what is drawn of it: its magnitude."""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np

from volkit.datasets.analysis import magnitude
from volkit.datasets.volume import Volume
from volkit.datasets.volume_internals import hints_of
from volkit.opencl import field as fields
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.field import Field


def _norm(zero: Any, *parts: Any) -> Any:  # noqa: ANN401  (traced values)
    """Returns the Euclidean norm. `zero` is a float32 field, which keeps float16 from overflowing."""
    return reduce(np.hypot, (part.astype(float) for part in parts), zero)


@cache
def _norm_stencil() -> Callable[..., Any]:
    from volkit.stencils.stencil import stencil  # which few pictures need, and is slow to import

    return stencil(_norm)


def drawn(volume: Volume) -> Volume:
    """Returns a vector's magnitude, or any other volume as it is. Fields stay on their device."""
    if hints_of(volume).vector_axes is None:
        return volume
    parts = magnitude.separate_components(volume)
    on_device = [part for part in parts if isinstance(part, Field)]
    if parts and len(on_device) == len(parts):
        device = fields.common_device(on_device, None)
        if volume.dtype != np.float64 or runtime_of(device).capabilities.fp64:
            norm = _norm_stencil()(np.zeros((1, 1, 1), np.float32), *on_device)
            return magnitude.with_magnitude(volume, norm)
    return magnitude.magnitude_of(volume)
