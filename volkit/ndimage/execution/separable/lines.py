"""Turns up to three lines, one for each of z, y and x, into the arguments of one separable kernel."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.ndimage.execution import elements
from volkit.ndimage.execution.elements import ComputeType
from volkit.ndimage.execution.launch_plan import PlanBuilder, Slot
from volkit.ndimage.steps import Window

FusedPass = Callable[[PlanBuilder, Slot, Slot], None]  # adds the launches from a source to a target


class Line(NamedTuple):
    """One axis, in the order of the struct in separable_rows.cl. The defaults leave the axis unfiltered."""

    taps: int = 1
    first: int = 0  # the offset of the first tap
    rule: int = elements.rule_code("nearest")
    quantizes: bool = False  # whether its results are cut to an integer type
    present: bool = False
    differenced: bool = False  # whether its weights are for differences between taps


@dataclass(frozen=True)
class FusedLines:
    """The lines that one kernel runs, each along an axis of its own."""

    windows: list[Window]
    compute_type: ComputeType
    source_dtype: np.dtype
    dtype: np.dtype  # of each pass's result
    order: tuple[int, ...]  # the axes, in the order in which the kernel filters them

    @cached_property
    def differenced(self) -> list[int]:
        """The axes whose lines sum differences: in the kernel's order, those up to the first derivative."""
        if self.compute_type.dtype != np.float32 or not any(each.differenced for each in self.windows):
            return []
        weights = {each.axis: np.asarray(each.weights) for each in self.windows if len(each.offsets) > 1}
        axes = [axis for axis in self.order if axis in weights]
        derivatives = (count for count, axis in enumerate(axes, 1) if weights[axis].min() < 0)
        return axes[: next(derivatives, len(axes))]

    @property
    def order_is_valid(self) -> bool:
        """Whether the kernel's order gives the same result as the lines' own order."""
        places = [self.order.index(each.axis) for each in self.windows]
        first = self.windows[0]
        if places == sorted(places) or first.weights is None:
            return True
        if self.reads_nonzero_cval:
            return False
        if self.dtype.kind != "f":
            return self._is_modular
        # Sobel's difference is exact only while it comes first. Any other order affects nothing but rounding.
        return not is_short_difference(first) or places[0] == min(places)

    @property
    def reads_nonzero_cval(self) -> bool:
        return any(each.reads_cval and each.cval for each in self.windows)

    @property
    def _is_modular(self) -> bool:
        """Whether every sum is a whole number that float32 holds. Wrapping around then commutes with them."""
        weights = [np.asarray(each.weights) for each in self.windows]
        is_narrow = (
            self.source_dtype.kind != "f" and max(self.source_dtype.itemsize, self.dtype.itemsize) <= 2
        )
        return is_narrow and all(not (each % 1).any() and abs(each).sum() <= 64 for each in weights)

    def along(self, axis: int) -> Line:
        for each in self.windows:
            if each.axis == axis:
                quantizes = each.weights is not None and self.dtype.kind != "f"
                return Line(
                    len(each.offsets),
                    int(each.offsets[0, axis]),
                    elements.rule_code(each.rules[axis]),
                    quantizes,
                    True,
                    axis in self.differenced,
                )
        return Line()

    def weights(self, axes: Sequence[int] = (0, 1, 2)) -> np.ndarray:
        """Returns the weights for these axes, joined into one array of the compute type."""
        given = {each.axis: each.weights for each in self.windows if each.weights is not None}
        given |= {axis: _difference_weights(given[axis]) for axis in self.differenced}
        parts = [given.get(axis, np.ones(self.along(axis).taps)) for axis in axes]
        with np.errstate(over="ignore"):
            return np.concatenate(parts).astype(self.compute_type.dtype)

    def scalars(self) -> list[np.number]:
        """Returns the kernel arguments `cval`, `rounding_slack` and `flip`."""
        first = self.windows[0]
        return [
            self.compute_type.scalar(first.cval, self.source_dtype),
            self.compute_type.rounding_slack(self.windows),
            elements.flip(first),
        ]

    def seconds_per_voxel(self, operations_per_second: float) -> float:
        """Returns a rough running time, by which launches are kept short."""
        taps = sum(len(each.offsets) for each in self.windows)
        return (30 + taps * (self.compute_type.dtype.itemsize // 4) ** 3) / operations_per_second


def is_short_difference(line: Window) -> bool:
    """Returns whether a line is a difference of at most three taps, such as Sobel's."""
    return line.sums_to_zero and len(line.offsets) <= 3


def _difference_weights(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rewrites a line by summation by parts.

    The result has a weight for each difference between neighbouring taps, and then one for the middle tap.
    """
    middle = len(weights) // 2
    before, after = -np.cumsum(weights[:middle]), np.cumsum(weights[:middle:-1])[::-1]
    return np.concatenate([before, after, [math.fsum(weights)]])
