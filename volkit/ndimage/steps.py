"""A filter as a few steps on whole grids. They say what is computed, but not where or in how many pieces."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from volkit.stencils.stencil import Stencil

Reduction = Literal["sum", "min", "max", "rank"]


@dataclass(frozen=True, eq=False)
class Window:
    """Reduces the voxels at `offsets` to one. "min" and "max" add their `weights`, if they have any."""

    reduction: Reduction
    offsets: NDArray[np.int64]  # a (z, y, x) for each tap
    rules: tuple[str, ...]
    cval: float
    weights: NDArray[np.float64] | None = None
    rank: int = 0
    axis: int | None = None  # if the taps are a line without gaps, in order, that includes the centre
    # A centred line that must round no more than once at the size of its voxels, as a derivative follows.
    differenced: bool = False

    @cached_property
    def reach(self) -> NDArray[np.int64]:
        return np.asarray(abs(self.offsets).max(axis=0, initial=0))

    @property
    def sees_cval(self) -> bool:
        return any(rule == "constant" and reach for rule, reach in zip(self.rules, self.reach, strict=True))

    @property
    def balanced(self) -> bool:
        """Whether it is a sum that gives zero on a flat region."""
        return self.reduction == "sum" and len(self.offsets) > 1 and not np.asarray(self.weights).sum()

    @property
    def takes_base(self) -> bool:
        """Whether to sum the taps' differences from the middle one, so that an offset costs no digits."""
        return self.differenced or self.balanced

    @property
    def base_weight(self) -> float:
        """What the middle tap then counts for."""
        return float(np.sum(self.weights)) if self.differenced and self.weights is not None else 0.0

    def mirrored(self) -> "Window":
        weights = None if self.weights is None else self.weights[::-1]
        return replace(self, offsets=-self.offsets[::-1], weights=weights)


@dataclass(frozen=True)
class Pointwise:
    """The one named "choose" takes the first grid where the third is not zero, and else the second."""

    name: Literal["sum", "magnitude", "nonzero", "choose", "differs"]
    reach = np.zeros(3, np.int64)
    rules = ("nearest",) * 3


@dataclass(frozen=True, eq=False)
class StencilCall:
    """A stencil of radius 1, whose first arguments are the step's inputs."""

    stencil: Stencil
    others: tuple[Any, ...]
    rule: str
    reach = np.ones(3, np.int64)

    @property
    def rules(self) -> tuple[str, ...]:
        return (self.rule,) * 3


Operation = Window | Pointwise | StencilCall


@dataclass(frozen=True, eq=False)
class Value:
    """A grid that is given, or that a step makes."""

    dtype: np.dtype[Any]
    step: "Step | None" = None


@dataclass(eq=False)
class Step:
    operation: Operation
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...] = ()
    serial: int = field(default_factory=itertools.count().__next__)


def apply_for_many(
    operation: Operation, inputs: Sequence[Value], dtype: Any, count: int
) -> tuple[Value, ...]:
    step = Step(operation, tuple(inputs))
    step.outputs = tuple(Value(np.dtype(dtype), step) for _ in range(count))
    return step.outputs


def apply(operation: Operation, inputs: Sequence[Value], dtype: Any) -> Value:
    return apply_for_many(operation, inputs, dtype, 1)[0]


def copy(value: Value, dtype: np.dtype[Any]) -> Value:
    return apply(Pointwise("sum"), [value], dtype)


def cast(value: Value, dtype: np.dtype[Any]) -> Value:
    return value if value.dtype == dtype else copy(value, dtype)


def steps_towards(wanted: Iterable[Value]) -> list[Step]:
    """In the order in which they were made, which is one in which they can run."""
    found: set[Step] = set()
    stack = list(wanted)
    while stack:
        if (step := stack.pop().step) and step not in found:
            found.add(step)
            stack += step.inputs
    return sorted(found, key=lambda step: step.serial)


def last_uses(steps: Sequence[Step]) -> dict[Value, Step]:
    return {value: step for step in steps for value in (*step.inputs, *step.outputs)}


def peak_bytes(steps: Sequence[Step], given: Iterable[Value], wanted: Iterable[Value]) -> int:
    """The most bytes a voxel that are alive at once."""
    alive, kept, last = set(given), {*given, *wanted}, last_uses(steps)
    peak = 0
    for step in steps:
        alive |= set(step.outputs)
        peak = max(peak, sum(value.dtype.itemsize for value in alive))
        alive = {value for value in alive if value in kept or last[value] is not step}
    return peak


def total_reach(steps: Sequence[Step]) -> list[int]:
    """How far the results depend on what is given, along each axis."""
    reaches: dict[Value, NDArray[np.int64]] = {}
    nothing = np.zeros(3, np.int64)
    for step in steps:
        before = np.max([reaches.get(value, nothing) for value in step.inputs], axis=0)
        reaches |= dict.fromkeys(step.outputs, before + step.operation.reach)
    return [int(reach) for reach in np.max(list(reaches.values()), axis=0)]


def wrapping(steps: Sequence[Step]) -> list[bool]:
    return [any(step.operation.rules[axis] == "wrap" for step in steps) for axis in range(3)]
