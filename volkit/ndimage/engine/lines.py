"""Up to three lines that one kernel takes, as it sees them: one for each of z, y and x."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.ndimage.engine import elements
from volkit.ndimage.engine.elements import Work
from volkit.ndimage.steps import Window


class Line(NamedTuple):
    taps: int = 1
    first: int = 0
    rule: int = elements.rule_code("nearest")
    settles: bool = False  # whether its results are cut to an integer type
    present: bool = False


@dataclass(frozen=True)
class Lines:
    windows: list[Window]
    work: Work
    dtype: np.dtype[Any]  # of each pass's result

    @property
    def commute(self) -> bool:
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
                )
        return Line()

    def weights(self) -> NDArray[Any]:
        given = {each.axis: each.weights for each in self.windows if each.weights is not None}
        parts = [given.get(axis, np.ones(self.along(axis).taps)) for axis in range(3)]
        with np.errstate(over="ignore"):
            return np.concatenate(parts).astype(self.work.dtype)

    def numbers(self, source: np.dtype[Any]) -> list[Any]:
        """The kernels' `cval`, `nudge` and `flip`."""
        first = self.windows[0]
        return [self.work.scalar(first.cval, source), self.work.nudge(self.windows), elements.flip(first)]

    def seconds_a_voxel(self, operations_per_second: float) -> float:
        taps = sum(len(each.offsets) for each in self.windows)
        return (30 + taps * (self.work.dtype.itemsize // 4) ** 3) / operations_per_second
