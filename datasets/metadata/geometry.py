"""Turns three axes, as a file describes them, into a `Volume`'s spacing, unit, origin and direction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Shape, Triple
from volkit.datasets.metadata import units
from volkit.datasets.metadata.axes import Axis

_ADVICE = "Set it with --spacing (spacing=)."


@dataclass(frozen=True)
class Geometry:
    """The geometry that a file gives. `spacing` is None if fewer than two of its axes have a length."""

    spacing: tuple[float, ...] | None
    unit: str | None
    origin: tuple[float, ...]
    direction: NDArray[np.float64]
    spacing_guesses: list[str]
    uneven: str = ""  # the letters of those axes whose lengths give the spacing, but come in uneven steps


def geometry(axes: Sequence[Axis], shape: Shape, origin: Triple | None) -> Geometry:
    """Returns the geometry of the axes z, y and x. Only lengths give the spacing."""
    if len({axis.unit for axis in axes}) == 1 and not (
        units.length(axes[0].unit) or units.is_unitless(axes[0].unit)
    ):
        # All share a unit that volkit does not know, such as parsecs, so the proportions still hold.
        axes = [replace(axis, name="", unit="") for axis in axes]
    unit, factors = _common_unit(axes)
    steps = [
        None if factor is None or axis.step is None else float(f"{abs(axis.step) * factor:.15g}")
        for axis, factor in zip(axes, factors, strict=True)
    ]
    known = [step for step in steps if step is not None]
    guesses, uneven = [], ""
    if others := [
        f"{letter} is {_described(axis)}"
        for letter, axis, size in zip("zyx", axes, shape, strict=True)
        if size > 1 and not axis.may_be_length
    ]:
        guesses.append(
            f"Not every axis is a length ({', '.join(others)}), so the proportions are arbitrary. {_ADVICE}"
        )
    if len(known) < 2:
        return Geometry(None, None, (0.0, 0.0, 0.0), _direction(axes), guesses)
    for letter, axis, step, size in zip("zyx", axes, steps, shape, strict=True):
        if step is None and size > 1 and axis.may_be_length:
            guesses.append(f"There is no spacing along {letter}; took {min(known):g}. {_ADVICE}")
        elif step is not None and axis.gaps and len(axis.coordinates or ()) == size:
            uneven += letter
    if origin is None:
        start = [axis.start * (factor or 0) for axis, factor in zip(axes, factors, strict=True)]
    else:
        start = [value * (factors[2] or 1) for value in origin]
    spacing = tuple(min(known) if step is None else step for step in steps)
    return Geometry(spacing, unit, tuple(start), _direction(axes), guesses, uneven)


def _described(axis: Axis) -> str:
    return f"{axis.name or 'a coordinate'!r}" + ("" if units.is_unitless(axis.unit) else f" in {axis.unit!r}")


def _common_unit(axes: Sequence[Axis]) -> tuple[str | None, list[float | None]]:
    """Returns the axes' last unit of length, and each axis' factor to it, or None if it is no length."""
    lengths = [units.length(axis.unit) if axis.may_be_length else None for axis in axes]
    unit, common = next(filter(None, reversed(lengths)), (None, 1.0))
    factors: list[float | None] = []
    for axis, length in zip(axes, lengths, strict=True):
        if length and unit:
            factors.append(length[1] * units.MICROMETRES[length[0]] / units.MICROMETRES[unit])
        else:
            # Beside true lengths, an axis that counts 0, 1, 2 with no unit is an index.
            is_index = unit is not None and axis.step in (1, -1)
            factors.append(common if axis.may_be_length and not is_index else None)
    return unit, factors


def _direction(axes: Sequence[Axis]) -> NDArray[np.float64]:
    """Returns the direction matrix. One missing direction is completed as square to the other two."""
    directions = [axis.direction for axis in axes]
    columns = np.eye(3)
    if directions.count(None) <= 1:
        columns = np.array([direction or (0.0, 0.0, 0.0) for direction in directions]).T
        if None in directions:
            at = directions.index(None)
            columns[:, at] = np.cross(columns[:, at - 2], columns[:, at - 1])
    # A decreasing coordinate mirrors a spatial axis, such as a latitude, but not an angle or a time.
    signs = [
        -1.0 if (axis.step or 0) < 0 and (axis.may_be_length or axis.role in tuple("zyx")) else 1.0
        for axis in axes
    ]
    return np.asarray(columns * signs + 0.0)
