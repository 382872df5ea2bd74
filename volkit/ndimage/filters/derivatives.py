"""Edges and curvature: Sobel, Prewitt, Laplace, and their Gaussian kin."""

from typing import Any, Unpack

import numpy as np

from volkit.ndimage import steps
from volkit.ndimage.filters import arguments
from volkit.ndimage.filters.call import FilterCall, FilterOptions
from volkit.ndimage.filters.linear import along, gaussian, weighted_line
from volkit.ndimage.steps import Pointwise, Value, Window


def sobel(
    input: Any,
    axis: int = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    **options: Unpack[FilterOptions],
) -> Any:
    """A difference along `axis`, smoothed by 1, 2, 1 along the others."""
    return _edges(FilterCall(input, output, options), [1, 2, 1], axis, mode, cval)


def prewitt(
    input: Any,
    axis: int = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    **options: Unpack[FilterOptions],
) -> Any:
    """A difference along `axis`, smoothed by 1, 1, 1 along the others."""
    return _edges(FilterCall(input, output, options), [1, 1, 1], axis, mode, cval)


def _edges(job: FilterCall, smoothing: list[int], axis: int, mode: Any, cval: float) -> Any:
    axis, rules = arguments.axis_number(axis, job.ndim), arguments.rules(mode, job.ndim)
    lines = [weighted_line(job, [-1, 0, 1], axis, rules[axis], cval)]
    lines += [
        weighted_line(job, smoothing, other, rules[other], cval) for other in range(job.ndim) if other != axis
    ]
    return job.finish(along(job, lines))


def laplace(
    input: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """The sum of the second differences."""
    job = FilterCall(input, output, options)
    axes = arguments.axis_numbers(axes, job.ndim)
    if not axes:
        return job.finish(job.input)
    offsets, rules = arguments.placed(arguments.cross(len(axes)), axes, job.ndim, 0, mode)
    weights = np.where(offsets.any(axis=1), 1.0, -2.0 * len(axes))
    window = Window("sum", offsets, rules, arguments.constant(cval), weights)
    return job.finish(steps.apply(window, [job.input], job.dtype))


def gaussian_laplace(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    *,
    axes: Any = None,
    truncate: float = 4.0,
    radius: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """The sum of a Gaussian blur's second derivatives."""
    job = FilterCall(input, output, options)
    axes = arguments.axis_numbers(axes, job.ndim)
    sigmas = arguments.each("sigma", sigma, len(axes))
    if len(axes) < job.ndim:
        sigmas = [sigmas[axes.index(axis)] if axis in axes else 0 for axis in range(job.ndim)]
    terms = _derivatives(job, 2, axes, sigmas, mode, cval, truncate, radius)
    return job.finish(steps.apply(Pointwise("sum"), terms, job.dtype) if terms else job.input)


def gaussian_gradient_magnitude(
    input: Any,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    *,
    axes: Any = None,
    truncate: float = 4.0,
    radius: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """The length of a Gaussian blur's gradient. As in SciPy, `axes` picks components; all axes blur."""
    job = FilterCall(input, output, options)
    terms = _derivatives(job, 1, arguments.axis_numbers(axes, job.ndim), sigma, mode, cval, truncate, radius)
    return job.finish(steps.apply(Pointwise("magnitude"), terms, job.dtype) if terms else job.input)


def _derivatives(
    job: FilterCall,
    order: int,
    axes: list[int],
    sigma: Any,
    mode: Any,
    cval: float,
    truncate: float,
    radius: Any,
) -> list[Value]:
    """As in SciPy, the mode of a derivative's axis holds for all of its passes."""
    return [
        steps.cast(
            gaussian(job, sigma, order * (np.arange(job.ndim) == axis), rule, cval, truncate, radius, None),
            job.dtype,
        )
        for axis, rule in zip(axes, arguments.rules(mode, len(axes)), strict=True)
    ]
