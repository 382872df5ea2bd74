"""The least and the greatest of a window, and grey morphology."""

from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np

from volkit.errors import FilterError
from volkit.ndimage import steps
from volkit.ndimage.filters import arguments, order_statistics
from volkit.ndimage.filters.call import FilterCall, FilterOptions
from volkit.ndimage.steps import Value, Window


@dataclass(frozen=True)
class Element:
    """A structuring element, as SciPy's arguments give it."""

    size: Any
    footprint: Any
    structure: Any
    mode: Any
    cval: float
    origin: Any
    axes: Any

    def extreme(
        self,
        job: FilterCall,
        value: Value,
        which: Literal["min", "max"],
        dtype: np.dtype,
        mirrored: bool = False,
    ) -> Value:
        windows = self._windows(job.ndim, which)
        for window in windows:
            window = window.mirrored() if mirrored else window
            value = (order_statistics.pick if window.axis is None else order_statistics.pick_along)(
                value, window, dtype
            )
        return steps.cast(value, dtype)

    def _windows(self, ndim: int, which: Literal["min", "max"]) -> list[Window]:
        axes, cval = arguments.axis_numbers(self.axes, ndim), arguments.constant(self.cval)
        count = len(axes)
        if self.structure is not None:
            heights = arguments.real_array("structure", self.structure, count)
            taps = (
                np.ones(heights.shape, bool)
                if self.footprint is None
                else order_statistics.footprint_of(self.footprint, count)
            )
            if taps.shape != heights.shape:
                raise FilterError(f"structure has shape {heights.shape}, but footprint has {taps.shape}.")
        elif self.footprint is not None:
            taps = order_statistics.footprint_of(self.footprint, count)
            heights = np.zeros(taps.shape)
        elif self.size is None:
            raise FilterError("Give a size or a footprint.")
        else:
            return self._lines(which, arguments.sizes(self.size, count), axes, ndim, cval)
        if not taps.any():
            raise FilterError("The footprint is all zero, so there is nothing to choose from.")
        if self.structure is None and taps.all():
            return self._lines(which, list(taps.shape), axes, ndim, cval)
        offsets, rules = arguments.placed(taps, axes, ndim, self.origin, self.mode)
        weights = heights[taps] * (-1 if which == "min" else 1) if heights[taps].any() else None
        return [Window(which, offsets, rules, cval, weights)]

    def _lines(
        self, which: Literal["min", "max"], sizes: list[int], axes: list[int], ndim: int, cval: float
    ) -> list[Window]:
        by_axis = arguments.each("origin", self.origin, len(axes)), arguments.rules(self.mode, len(axes))
        return [
            arguments.line(which, size, axis + 3 - ndim, origin, rule, cval)
            for axis, size, origin, rule in zip(axes, sizes, *by_axis, strict=True)
            if size > 1
        ]


def minimum_filter(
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
    """The least voxel of a box or a footprint."""
    arguments.warn_of_both(size, footprint)
    job, element = (
        FilterCall(input, output, options),
        Element(size, footprint, None, mode, cval, origin, axes),
    )
    return job.finish(element.extreme(job, job.input, "min", job.dtype))


def maximum_filter(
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
    """The greatest voxel of a box or a footprint."""
    arguments.warn_of_both(size, footprint)
    job, element = (
        FilterCall(input, output, options),
        Element(size, footprint, None, mode, cval, origin, axes),
    )
    return job.finish(element.extreme(job, job.input, "max", job.dtype))


def grey_erosion(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """The least of the voxels minus `structure`."""
    arguments.warn_of_both(size, footprint)
    job, element = (
        FilterCall(input, output, options),
        Element(size, footprint, structure, mode, cval, origin, axes),
    )
    return job.finish(element.extreme(job, job.input, "min", job.dtype))


def grey_dilation(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """The greatest of the voxels plus `structure`, which is mirrored."""
    arguments.warn_of_both(size, footprint)
    job, element = (
        FilterCall(input, output, options),
        Element(size, footprint, structure, mode, cval, origin, axes),
    )
    return job.finish(element.extreme(job, job.input, "max", job.dtype, mirrored=True))


def grey_opening(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """Erosion, then dilation: removes bright details."""
    arguments.warn_of_both(size, footprint)
    job, element = (
        FilterCall(input, output, options),
        Element(size, footprint, structure, mode, cval, origin, axes),
    )
    eroded = element.extreme(job, job.input, "min", job.input.dtype)
    return job.finish(element.extreme(job, eroded, "max", job.dtype, mirrored=True))


def grey_closing(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
    **options: Unpack[FilterOptions],
) -> Any:
    """Dilation, then erosion: removes dark details."""
    arguments.warn_of_both(size, footprint)
    job, element = (
        FilterCall(input, output, options),
        Element(size, footprint, structure, mode, cval, origin, axes),
    )
    dilated = element.extreme(job, job.input, "max", job.input.dtype, mirrored=True)
    return job.finish(element.extreme(job, dilated, "min", job.dtype))
