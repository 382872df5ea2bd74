"""Weighted sums: correlation, convolution, Gaussian and mean."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.polynomial import hermite_e
from numpy.typing import NDArray

from volkit import checks
from volkit.errors import FilterError
from volkit.ndimage import steps
from volkit.ndimage.filters import arguments
from volkit.ndimage.filters.call import FilterCall, FilterOptions
from volkit.ndimage.steps import Value, Window

_HIGHEST_ORDER = 16


def correlate(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """The sum of each voxel's neighbours, times `weights`."""
    return _weighted(FilterCall(input, output, options), weights, mode, cval, origin, axes, mirrored=False)


def convolve(
    input: Any,
    weights: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """As `correlate`, with the weights mirrored."""
    return _weighted(FilterCall(input, output, options), weights, mode, cval, origin, axes, mirrored=True)


def _weighted(
    job: FilterCall, weights: Any, mode: Any, cval: float, origin: Any, axes: Any, mirrored: bool
) -> Any:
    axes = arguments.axis_numbers(axes, job.ndim)
    weights = arguments.real_array("weights", weights, len(axes))
    # SciPy leaves these out, so a NaN under them does not spread.
    used = abs(weights) > np.finfo(float).eps
    offsets, rules = arguments.placed(used, axes, job.ndim, origin, mode)
    window = Window("sum", offsets, rules, arguments.constant(cval), weights[used])
    return job.finish(steps.apply(window.mirrored() if mirrored else window, [job.input], job.dtype))


def correlate1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
    **options: Unpack[FilterOptions],
) -> Any:
    """The sum of each voxel's neighbours along `axis`, times `weights`."""
    job = FilterCall(input, output, options)
    return job.finish(along(job, [weighted_line(job, weights, axis, mode, cval, origin)]))


def convolve1d(
    input: Any,
    weights: Any,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
    **options: Unpack[FilterOptions],
) -> Any:
    """As `correlate1d`, with the weights mirrored."""
    job = FilterCall(input, output, options)
    return job.finish(along(job, [weighted_line(job, weights, axis, mode, cval, origin).mirrored()]))


def gaussian_filter(
    input: Any,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """A Gaussian blur of `sigma` voxels, or its derivative of this `order`."""
    job = FilterCall(input, output, options)
    return job.finish(gaussian(job, sigma, order, mode, cval, truncate, radius, axes))


def gaussian_filter1d(
    input: Any,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """As `gaussian_filter`, along one axis."""
    job = FilterCall(input, output, options)
    weights = _gaussian_weights(checks.positive("sigma", sigma), order, truncate, radius)
    line = weighted_line(job, weights, axis, mode, cval)
    return job.finish(along(job, _differenced(job, [line], [order])))


def uniform_filter(
    input: Any,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """The mean over a box."""
    job = FilterCall(input, output, options)
    axes = arguments.axis_numbers(axes, job.ndim)
    count = len(axes)
    by_axis = (
        arguments.sizes(size, count),
        arguments.rules(mode, count),
        arguments.each("origin", origin, count),
    )
    lines = [
        weighted_line(job, np.full(length, 1 / length), axis, rule, cval, shift)
        for axis, length, rule, shift in zip(axes, *by_axis, strict=True)
        if length > 1
    ]
    return job.finish(along(job, lines))


def weighted_line(
    job: FilterCall, weights: Any, axis: int, mode: str, cval: float, origin: int = 0
) -> Window:
    axis = arguments.axis_number(axis, job.ndim) + 3 - job.ndim
    weights = arguments.real_array("weights", weights, 1)
    return arguments.line("sum", weights, axis, origin, arguments.rule(mode), arguments.constant(cval))


def along(job: FilterCall, lines: Sequence[Window]) -> Value:
    """The input after one pass for each line. As in SciPy, every pass ends in the output's type."""
    value = job.input
    for line in lines:
        value = steps.apply(line, [value], job.between_passes)
    return value


def gaussian(
    job: FilterCall, sigma: Any, order: Any, mode: Any, cval: float, truncate: float, radius: Any, axes: Any
) -> Value:
    axes = arguments.axis_numbers(axes, job.ndim)
    named = {"sigma": sigma, "order": order, "radius": radius}
    by_axis = [arguments.each(name, given, len(axes)) for name, given in named.items()]
    lines, orders = [], []
    for axis, rule, width, derivative, reach in zip(
        axes, arguments.rules(mode, len(axes)), *by_axis, strict=True
    ):
        if checks.finite("sigma", width) < 0:
            raise FilterError(f"sigma cannot be negative, but is {width}.")
        if width > 1e-15:
            weights = _gaussian_weights(float(width), derivative, truncate, reach)
            lines.append(weighted_line(job, weights, axis, rule, cval))
            orders.append(derivative)
    return along(job, _differenced(job, lines, orders))


def _differenced(job: FilterCall, lines: list[Window], orders: list[int]) -> list[Window]:
    """A derivative lays bare the rounding of an offset, in its own pass and in those before it.

    SciPy sums in float64. Summing the differences between neighbours does as well in float32.
    """
    count = next((at + 1 for at, order in enumerate(orders) if order), 0) * (job.dtype == np.float32)
    return [replace(line, differenced=at < count and len(line.offsets) > 1) for at, line in enumerate(lines)]


def _gaussian_weights(sigma: float, order: object, truncate: object, radius: object) -> NDArray[np.float64]:
    reach = (
        checks.finite("truncate", truncate) * sigma + 0.5
        if radius is None
        else checks.integer("radius", radius)
    )
    if not 0 <= reach < arguments.MAX_LINE // 2:
        raise FilterError(f"A Gaussian's radius is from 0 to {arguments.MAX_LINE // 2 - 1}, not {reach:.0f}.")
    if not 0 <= (derivative := checks.integer("order", order)) <= _HIGHEST_ORDER:
        raise FilterError(f"order is from 0 to {_HIGHEST_ORDER}, not {order}.")
    distances = np.arange(-int(reach), int(reach) + 1) / sigma
    bell = np.exp(-0.5 * distances**2)
    # A Gaussian's derivatives are itself times Hermite's polynomials.
    factor = hermite_e.hermeval(distances, [0] * derivative + [1]) * (1 / sigma) ** derivative
    return np.asarray(bell / bell.sum() * factor)
