"""Takes a call's arguments in the forms that users give, and gives its results back in the same."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from volkit.opencl.devices.device import DeviceLike
from volkit.opencl.field import Field, device_among
from volkit.stencils.tracing import compounds
from volkit.stencils.tracing.traced_function import ResultLayout, TracedFunction


def placed_arguments(
    traced: TracedFunction, values: tuple[object, ...], options: Mapping[str, Any]
) -> tuple[DeviceLike, tuple[object, ...]]:
    """Returns the device that a call asks for, if any, and its arguments with GPU arrays moved there."""
    if {*map(type, values), type(options.get("out"))} <= {Field, np.ndarray, float, int, type(None)}:
        return None, values
    parts = (
        part
        for each in (*values, options.get("out"))
        for part in (each if isinstance(each, tuple | list) else [each])
    )
    device = device_among(parts, options.get("device"))
    named = zip(traced.names(len(values)), values, strict=True)
    return device, tuple(
        each if name in traced.static_names else compounds.placed(each, device) for name, each in named
    )


def assembled(parts: list[Any], layout: ResultLayout, arguments: tuple[object, ...], out: object) -> object:
    """Returns a call's results from their parts. Components make a 4D array if an argument is one."""
    if out is not None and all(each is not None for each in compounds.components(out)):
        if layout.container is None or not isinstance(out, tuple | list):
            has_components = isinstance(layout.forms[0], tuple)
            return out[0] if isinstance(out, tuple | list) and len(out) == 1 and not has_components else out
        if len(out) == len(layout.forms):
            return tuple(out)
    remaining = iter(parts)
    results = [compounds.joined(form, remaining) for form in layout.forms]
    if layout.container is None:
        return results[0]
    counts = {len(each) for each in arguments if isinstance(each, np.ndarray) and each.ndim == 4}
    if not counts or not all(isinstance(each, np.ndarray | int | float) for each in parts):
        return tuple(results)
    if layout.container is list and len(results) in counts and tuple not in map(type, layout.forms):
        return compounds.stacked(results)
    return tuple(compounds.stacked(each) if isinstance(each, tuple) else each for each in results)
