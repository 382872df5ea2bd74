"""The voxel of a given rank in a window: median, percentile."""

from collections.abc import Callable
from typing import Any, Unpack

from volkit import checks
from volkit.errors import FilterError
from volkit.ndimage.filters import arguments, order_statistics
from volkit.ndimage.filters.call import FilterCall, FilterOptions
from volkit.ndimage.filters.grey_morphology import Element
from volkit.ndimage.steps import Window


def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """The middle voxel of a box or a footprint; of an even number, the upper one."""
    arguments.warn_of_both(size, footprint)
    element = Element(size, footprint, None, mode, cval, origin, axes)
    return _ranked(FilterCall(input, output, options), element, lambda count: count // 2)


def rank_filter(
    input: Any,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """The voxel of this `rank`: 0 is the least, and -1 the greatest."""
    arguments.warn_of_both(size, footprint)
    element = Element(size, footprint, None, mode, cval, origin, axes)
    return _ranked(FilterCall(input, output, options), element, lambda count: checks.integer("rank", rank))


def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """The voxel at this `percentile`. A negative one counts from the top."""
    arguments.warn_of_both(size, footprint)
    if not -100 <= checks.finite("percentile", percentile) <= 100:
        raise FilterError(f"percentile is from -100 to 100, not {percentile}.")
    share = float(percentile) + 100 * (percentile < 0)
    element = Element(size, footprint, None, mode, cval, origin, axes)
    return _ranked(
        FilterCall(input, output, options), element, lambda count: min(int(count * share / 100), count - 1)
    )


def _ranked(job: FilterCall, element: Element, rank_among: Callable[[int], int]) -> Any:
    axes = arguments.axis_numbers(element.axes, job.ndim)
    if element.footprint is not None:
        taps = order_statistics.footprint_of(element.footprint, len(axes))
    elif element.size is None:
        raise FilterError("Give a size or a footprint.")
    else:
        taps = arguments.box(element.size, len(axes))
    offsets, rules = arguments.placed(taps, axes, job.ndim, element.origin, element.mode)
    count = len(offsets)
    if not -count <= (rank := rank_among(count)) < count:
        raise FilterError(f"There is no rank {rank} among the footprint's {count} voxels.")
    window = Window("rank", offsets, rules, arguments.constant(element.cval), rank=rank % count)
    if 0 < window.rank < count - 1:
        return job.finish(
            (order_statistics.pick if job.ndim > 1 else order_statistics.pick_along)(
                job.input, window, job.dtype
            )
        )
    # The ends of the order need no selection, and a box is then three lines.
    extents = [taps.shape[sorted(axes).index(axis)] if axis in axes else 1 for axis in range(job.ndim)]
    origins = arguments.each("origin", element.origin, len(axes))
    if len(axes) < job.ndim:
        origins = [origins[axes.index(axis)] if axis in axes else 0 for axis in range(job.ndim)]
    whole = Element(None, taps.reshape(extents), None, rules[-job.ndim :], element.cval, origins, None)
    return job.finish(whole.extreme(job, job.input, "max" if window.rank else "min", job.dtype))
