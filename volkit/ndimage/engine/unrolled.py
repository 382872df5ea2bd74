"""A small weighted sum as a stencil, whose schedules keep its taps in registers."""

from typing import Any

import numpy as np

from volkit.ndimage.engine import elements
from volkit.ndimage.steps import Window
from volkit.opencl.capabilities import Capabilities
from volkit.stencils.call import result_dtype
from volkit.stencils.stencil import stencil

_MOST_TAPS = 33
_FURTHEST = 4


@stencil(static=("offsets", "balanced"))
def weighted_sum(u: Any, offsets: tuple[tuple[int, ...], ...], balanced: bool, *weights: Any) -> Any:
    taps = [u[offset] for offset in offsets]
    if balanced:
        base = np.where(np.isfinite(taps[0]), taps[0], 0)
        taps = [tap - base for tap in taps]
    terms = [weight * tap for weight, tap in zip(weights, taps, strict=True)]
    return sum(terms[1:], terms[0])


def suits(window: Window, source: np.dtype[Any], target: np.dtype[Any], can: Capabilities) -> bool:
    small = 0 < len(window.offsets) <= _MOST_TAPS and window.reach.max() <= _FURTHEST
    if window.reduction != "sum" or not small or result_dtype([source]) != target:
        return False
    return bool(elements.work_for(window, source, target, can).dtype == np.promote_types(target, np.float32))


def arguments(window: Window) -> tuple[Any, ...]:
    return tuple(map(tuple, window.offsets.tolist())), window.balanced, *np.asarray(window.weights).tolist()
