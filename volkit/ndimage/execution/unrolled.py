"""A small weighted sum as a stencil, whose schedules keep its taps in registers."""

from typing import Any

import numpy as np

from volkit.ndimage.execution import elements
from volkit.ndimage.steps import Window
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.stencils.call import result_dtype
from volkit.stencils.stencil import stencil

_MOST_TAPS = 33
_FURTHEST = 4


@stencil(static=("offsets", "takes_base"))
def weighted_sum(
    u: Any, offsets: tuple[tuple[int, ...], ...], takes_base: bool, base_weight: Any, *weights: Any
) -> Any:
    taps = [u[offset] for offset in offsets]
    if takes_base:
        middle = taps[len(taps) // 2]
        base = np.where(np.isfinite(middle), middle, 0)
        taps, weights = [*(tap - base for tap in taps), base], (*weights, base_weight)
    terms = [weight * tap for weight, tap in zip(weights, taps, strict=True)]
    return sum(terms[1:], terms[0])


def suits(window: Window, source: np.dtype[Any], target: np.dtype[Any], can: Capabilities) -> bool:
    small = 0 < len(window.offsets) <= _MOST_TAPS and window.reach.max() <= _FURTHEST
    if window.reduction != "sum" or not small or result_dtype([source]) != target:
        return False
    return bool(
        elements.compute_type_for(window, source, target, can).dtype == np.promote_types(target, np.float32)
    )


def arguments(window: Window) -> tuple[Any, ...]:
    offsets = tuple(map(tuple, window.offsets.tolist()))
    return offsets, window.takes_base, window.base_weight, *np.asarray(window.weights).tolist()
