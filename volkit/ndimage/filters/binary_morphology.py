"""Binary morphology."""

import math
from collections.abc import Sequence
from typing import Any, Literal, Unpack

import numpy as np

from volkit import checks
from volkit.errors import FilterError
from volkit.ndimage import steps
from volkit.ndimage.filters import arguments
from volkit.ndimage.filters.call import FilterCall, FilterOptions, is_type
from volkit.ndimage.steps import Pointwise, Value, Window
from volkit.ndimage.workspace import SUM_ONLY

_ITERATIONS_A_RUN = 8
_MOST_IN_ONE_RUN = 32


def binary_erosion(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """True where all of `structure` is. With `iterations` below 1, until nothing changes."""
    return _morph(
        ["min"], _job(input, output, options), structure, iterations, mask, border_value, origin, axes
    )


def binary_dilation(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    mask: Any = None,
    output: Any = None,
    border_value: int = 0,
    origin: Any = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """True where any of the mirrored `structure` is. With `iterations` below 1, until nothing changes."""
    return _morph(
        ["max"], _job(input, output, options), structure, iterations, mask, border_value, origin, axes
    )


def binary_opening(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """Erosion, then dilation: removes small objects."""
    return _morph(
        ["min", "max"], _job(input, output, options), structure, iterations, mask, border_value, origin, axes
    )


def binary_closing(
    input: Any,
    structure: Any = None,
    iterations: int = 1,
    output: Any = None,
    origin: Any = 0,
    mask: Any = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """Dilation, then erosion: fills small holes."""
    return _morph(
        ["max", "min"], _job(input, output, options), structure, iterations, mask, border_value, origin, axes
    )


def _job(input: Any, output: Any, options: FilterOptions) -> FilterCall:
    """As in SciPy, the result is bool unless `output` is an array."""
    return FilterCall(input, None if is_type(output) else output, options, result=lambda _: np.dtype(bool))


def _morph(
    stages: Sequence[Literal["min", "max"]],
    job: FilterCall,
    structure: Any,
    iterations: int,
    mask: Any,
    border_value: int,
    origin: Any,
    axes: Any,
) -> Any:
    axes, iterations = arguments.axis_numbers(axes, job.ndim), checks.integer("iterations", iterations)
    if structure is None:
        structure = arguments.cross(len(axes))
    taps = arguments.real_array("structure", structure, len(axes)) != 0
    offsets, rules = arguments.placed(taps, axes, job.ndim, origin, "constant")
    border = checks.finite("border_value", border_value) != 0
    value, where = job.as_truth("input"), [] if mask is None else [job.as_truth("mask", mask)]
    for stage in stages:
        window = Window(stage, offsets if stage == "min" else -offsets, rules, border)
        windows = _as_lines(window) if taps.all() and taps.size > 1 else [window]
        if 1 <= iterations <= _MOST_IN_ONE_RUN:
            value = _iterated(value, windows, where, iterations)[-1]
        else:
            value = _in_runs(job, value, windows, where, iterations)
    return job.finish(value)


def _as_lines(box: Window) -> list[Window]:
    ends = zip(box.offsets.min(axis=0).tolist(), box.offsets.max(axis=0).tolist(), strict=True)
    return [
        arguments.line(
            box.reduction, high - low + 1, axis, -low - (high - low + 1) // 2, "constant", box.cval
        )
        for axis, (low, high) in enumerate(ends)
        if high > low
    ]


def _iterated(value: Value, windows: list[Window], where: list[Value], count: int) -> list[Value]:
    """`value`, and what it is after each iteration. Only voxels in the mask `where` may change."""
    states = [value]
    for _ in range(count):
        for window in windows:
            value = steps.apply(window, [value], bool)
        if where:
            value = steps.apply(Pointwise("choose"), [value, states[-1], *where], bool)
        states.append(value)
    return states


def _in_runs(
    job: FilterCall, value: Value, windows: list[Window], where: list[Value], iterations: int
) -> Value:
    """Stops as soon as nothing changes."""
    remaining = iterations if iterations >= 1 else math.inf
    # Only a structure that holds its centre is sure to settle.
    sure = iterations >= 1 or all((window.offsets == 0).all(axis=1).any() for window in windows)
    patience = math.inf if sure else 4 * sum(job.shape)
    constant = job.given = job.workspace.resident(job.given, spare_bytes=4)
    while remaining:
        count = int(min(remaining, _ITERATIONS_A_RUN))
        *_, before, after = _iterated(value, windows, where, count)
        moved = steps.apply(Pointwise("differs"), [before, after], bool)
        results = job.workspace.run(job.given, {after: None, moved: SUM_ONLY})
        value, remaining, patience = Value(after.dtype), remaining - count, patience - count
        job.given = constant | {value: results[after]}
        if not results[moved]:
            break
        if patience < 0:
            raise FilterError("This structure never settles, since it lacks its centre. Give iterations.")
    return value
