"""Runs a small weighted sum as an unrolled stencil, whose schedules keep the taps in registers."""

from typing import Any

import numpy as np

from volkit.ndimage.execution import elements
from volkit.ndimage.steps import StencilCall, Window
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.stencils.call import result_dtype
from volkit.stencils.stencil import stencil
from volkit.stencils.tracing.tracer import Tracer

_MAX_TAPS = 33
_MAX_REACH = 4


@stencil(static=("offsets", "takes_base"))
def _weighted_sum(
    u: Tracer, offsets: tuple[tuple[int, ...], ...], takes_base: bool, base_weight: Tracer, *weights: Tracer
) -> Tracer:
    taps: list[Any] = [u[offset] for offset in offsets]  # NumPy's type stubs do not know tracers.
    if takes_base:
        middle = taps[len(taps) // 2]
        base = np.where(np.isfinite(middle), middle, 0)
        taps, weights = [*(tap - base for tap in taps), base], (*weights, base_weight)
    terms: list[Tracer] = [weight * tap for weight, tap in zip(weights, taps, strict=True)]
    return sum(terms[1:], terms[0])


def suits(window: Window, source: np.dtype, target: np.dtype, capabilities: Capabilities) -> bool:
    """Returns whether the window is a small sum, which a stencil computes and returns in the right types."""
    small = 0 < len(window.offsets) <= _MAX_TAPS and window.reach.max() <= _MAX_REACH
    if window.reduction != "sum" or not small or result_dtype([source]) != target:
        return False
    return bool(
        elements.compute_type_for(window, source, target, capabilities).dtype
        == np.promote_types(target, np.float32)
    )


def as_stencil(window: Window) -> StencilCall:
    offsets = tuple(map(tuple, window.offsets.tolist()))
    arguments = offsets, window.takes_base, window.base_weight, *np.asarray(window.weights).tolist()
    return StencilCall(_weighted_sum, arguments, window.rules, float(window.cval), window.reach)
