"""A small weighted sum as a stencil, whose schedules keep its taps in registers."""

from typing import Any

import numpy as np

from volkit.ndimage.steps import Window
from volkit.stencils.call import result_dtype
from volkit.stencils.stencil import stencil

_MOST_TAPS = 33
_FURTHEST = 4


@stencil(static=("offsets",))
def weighted_sum(u: Any, offsets: tuple[tuple[int, ...], ...], *weights: Any) -> Any:
    terms = [weight * u[offset] for offset, weight in zip(offsets, weights, strict=True)]
    return sum(terms[1:], terms[0])


def suits(window: Window, source: np.dtype[Any], target: np.dtype[Any]) -> bool:
    small = 0 < len(window.offsets) <= _MOST_TAPS and window.reach.max() <= _FURTHEST
    exact = source.kind == "f" or source.itemsize <= 2
    return bool(window.reduction == "sum" and small and exact and result_dtype([source]) == target)


def arguments(window: Window) -> tuple[Any, ...]:
    return tuple(map(tuple, window.offsets.tolist())), *np.asarray(window.weights).tolist()
