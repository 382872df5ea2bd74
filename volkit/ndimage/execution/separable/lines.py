"""Up to three lines that one kernel takes, as it sees them: one for each of z, y and x."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.ndimage.execution import elements
from volkit.ndimage.execution.elements import ComputeType
from volkit.ndimage.steps import Window


class Line(NamedTuple):
    taps: int = 1
    first: int = 0
    rule: int = elements.rule_code("nearest")
    settles: bool = False  # whether its results are cut to an integer type
    present: bool = False
    differenced: bool = False  # whether its weights are `_of_differences`


@dataclass(frozen=True)
class Lines:
    windows: list[Window]
    work: ComputeType
    dtype: np.dtype[Any]  # of each pass's result
    order: tuple[int, ...]  # the axes, as the kernel takes them

    @cached_property
    def differenced(self) -> list[int]:
        """The axes whose lines sum differences: in this order, those up to the first derivative."""
        if self.work.dtype != np.float32 or not any(each.differenced for each in self.windows):
            return []
        weights = {each.axis: np.asarray(each.weights) for each in self.windows if len(each.offsets) > 1}
        axes = [axis for axis in self.order if axis in weights]
        derivatives = (count for count, axis in enumerate(axes, 1) if weights[axis].min() < 0)
        return axes[: next(derivatives, len(axes))]

    @property
    def in_order(self) -> bool:
        """Whether the kernel's order gives what the lines' own would."""
        places = [self.order.index(each.axis) for each in self.windows]
        return places == sorted(places) or self._commute

    @property
    def _commute(self) -> bool:
        """Whether their order changes no more than rounding."""
        if self.windows[0].weights is None:
            return True
        # Sobel's difference is exact only while it comes first.
        if self.windows[0].balanced and len(self.windows[0].offsets) <= 3:
            return False
        return self.dtype.kind == "f" and not any(each.sees_cval and each.cval for each in self.windows)

    def along(self, axis: int) -> Line:
        for each in self.windows:
            if each.axis == axis:
                settles = each.weights is not None and self.dtype.kind != "f"
                return Line(
                    len(each.offsets),
                    int(each.offsets[0, axis]),
                    elements.rule_code(each.rules[axis]),
                    settles,
                    True,
                    axis in self.differenced,
                )
        return Line()

    def weights(self, axes: Sequence[int] = (0, 1, 2)) -> NDArray[Any]:
        given = {each.axis: each.weights for each in self.windows if each.weights is not None}
        given |= {axis: _of_differences(given[axis]) for axis in self.differenced}
        parts = [given.get(axis, np.ones(self.along(axis).taps)) for axis in axes]
        with np.errstate(over="ignore"):
            return np.concatenate(parts).astype(self.work.dtype)

    def numbers(self, source: np.dtype[Any]) -> list[Any]:
        """The kernels' `cval`, `nudge` and `flip`."""
        first = self.windows[0]
        return [self.work.scalar(first.cval, source), self.work.nudge(self.windows), elements.flip(first)]

    def seconds_a_voxel(self, operations_per_second: float) -> float:
        taps = sum(len(each.offsets) for each in self.windows)
        return (30 + taps * (self.work.dtype.itemsize // 4) ** 3) / operations_per_second


def _of_differences(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Summation by parts: a weight for each tap less the one before it, and last one for the middle tap."""
    middle = len(weights) // 2
    before, after = -np.cumsum(weights[:middle]), np.cumsum(weights[:middle:-1])[::-1]
    return np.concatenate([before, after, [math.fsum(weights)]])
