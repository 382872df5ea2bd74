"""A stored axis as a file describes it, and which of t, c, z, y and x each one is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from volkit.checks import Triple
from volkit.datasets.metadata import units

# Patients are placed as in DICOM, facing the camera: x to their left, y to their back, z to their head.
RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0])

_FEW_CHANNELS, _MANY_CHANNELS = 4, 16
_EVEN = 0.1  # of a voxel: planes that lie no farther from an even grid are taken as they are
_JITTER = 0.3  # likewise, for a stage whose step is stated
_SPATIAL = r"[nq]?{0}|{0}[tuvch]|{0}[ _-]?(space|dim|axis|coord\w*|pos\w*)|{0}_\w+|\w+_{0}"
_NAMES = {
    "x": _SPATIAL.format("x") + r"|lon(gitude)?|col(umn)?s?|width|easting|west_east",
    "y": _SPATIAL.format("y") + r"|lat(itude)?|rows?|northing|south_north",
    "z": _SPATIAL.format("z") + r"|depth|height|alt(itude)?|elevation|lev(el)?|slices?|bottom_top",
    "t": r"n?t|times?|time[ _-]?(points?|steps?|counter|stamps?)|valid_time",
    "c": r"c|ch|channels?|components?|bands?|rgba?|vector_dimension",
}
_NO_LENGTH = re.compile(
    r"time|energy|angle|theta|phi\b|omega|rotation|tilt|frequency|temperature", re.IGNORECASE
)


@dataclass(frozen=True)
class Axis:
    name: str = ""
    role: str = ""  # a letter of tczyx, if the file says which
    step: float | None = None  # negative where the coordinate falls
    unit: str = ""  # as spelled
    start: float = 0.0
    heading: Triple | None = None  # where it points in space, as (z, y, x)
    gaps: tuple[float, float] | None = None  # the least and the greatest, if they are uneven
    coordinates: tuple[float, ...] | None = None

    @property
    def may_be_length(self) -> bool:
        if units.is_none(self.unit):
            return self.role not in ("t", "c") and not _NO_LENGTH.search(self.name)
        return bool(units.length(self.unit)) and "wavelength" not in self.name.lower()


def named(name: str, **facts: Any) -> Axis:
    """With the role that its name suggests."""
    roles = (role for role, pattern in _NAMES.items() if re.fullmatch(pattern, name.strip(), re.IGNORECASE))
    return Axis(name, next(roles, ""), **facts)


def lettered(letters: str) -> list[Axis]:
    return [Axis(letter, letter) for letter in letters]


def unnamed(count: int) -> list[Axis]:
    return [Axis()] * count


def with_coordinates(axis: Axis, coordinates: Any, size: int) -> Axis:
    """From the positions of the voxels, of their edges, or of just the first two."""
    values = np.asarray(coordinates, float)
    if not values.size or not np.isfinite(values).all():
        return axis
    if values.size == size + 1 and size > 1:
        values = (values[1:] + values[:-1]) / 2
    axis = replace(axis, start=float(values[0]), coordinates=tuple(values.tolist()))
    gaps = np.diff(values)
    if not gaps.size or not (typical := float(np.median(gaps))):
        return axis
    is_single = np.asarray(coordinates).dtype.itemsize <= 4
    astray = np.abs(values - np.linspace(values[0], values[-1], values.size)).max()
    if astray > _EVEN * np.abs(gaps).min() + 2.0 ** (-22 if is_single else -51) * np.abs(values).max():
        return replace(axis, step=typical, gaps=(float(np.abs(gaps).min()), float(np.abs(gaps).max())))
    digits = 6 if is_single else 12
    return replace(axis, step=float(f"{gaps.mean():.{digits}g}"))


def with_plane_positions(axis: Axis, positions: Sequence[float | None]) -> Axis:
    """From a microscope's read-out for each plane, which may jitter, stand still or be lacking.

    A step that `axis` states holds, unless the positions are uneven and it is just one of their gaps.
    """
    if not positions or positions[0] is None:
        return axis
    axis, places = replace(axis, start=positions[0]), np.array(positions, float)
    if not np.isfinite(places).all() or places[0] == places[-1]:
        return axis if len(places) > 1 else replace(axis, coordinates=(axis.start,))
    measured, gaps, mean = (
        with_coordinates(axis, places, len(places)),
        np.abs(np.diff(places)),
        np.diff(places).mean(),
    )
    if not axis.step:
        return measured if len(set(positions)) == len(positions) else replace(axis, step=float(mean))
    step = abs(axis.step)
    is_uneven = np.abs(places - np.linspace(places[0], places[-1], len(places))).max() > _JITTER * step
    if is_uneven and len(set(positions)) == len(positions) and 0.9 * gaps.min() <= step <= 1.1 * gaps.max():
        return measured
    return replace(axis, step=float(np.copysign(step, mean))) if abs(mean) > step / 2 else axis


def placed(columns: Any, unit: str) -> list[Axis]:
    """Axes x, y and z, from a matrix whose columns are one voxel's step along each, as (x, y, z)."""
    return [
        along(replace(axis, unit=unit), column)
        for axis, column in zip(lettered("xyz"), np.asarray(columns, float).T, strict=True)
    ]


def of_itk(columns: Any, origin: Any, unit: str) -> tuple[list[Axis], Triple]:
    """The axes of an ITK image, slowest first, and its origin. It may be flat, or have time as a fourth.

    `columns` are one voxel's step along each axis, fastest first.
    """
    shown, steps = min(len(columns), 3), np.eye(3)
    steps[:shown, :shown] = columns[:shown, :shown]
    times = [Axis("t", "t", float(columns[at, at]), start=float(origin[at])) for at in range(3, len(columns))]
    return [*placed(steps, unit)[:shown], *times][::-1], reversed_triple([*origin, 0][:3])


def along(axis: Axis, vector: Any) -> Axis:
    """With a step of `vector`, which is (x, y, z)."""
    length = float(np.linalg.norm(vector))
    if not 0 < length < np.inf:
        return replace(axis, step=length)
    return replace(axis, step=float(f"{length:.12g}"), heading=reversed_triple(np.divide(vector, length)))


def reversed_triple(values: Any) -> Triple:
    x, y, z = (float(value) + 0.0 for value in values)
    return z, y, x


def assign_roles(axes: Sequence[Axis], shape: Sequence[int]) -> tuple[str, bool]:
    """A letter for each of two to five axes, and whether time or channels among them were guessed."""
    stated = _stated_roles(axes)
    for doubted in ("", "zyx", "tczyx"):
        roles = ["" if role in doubted else role for role in stated]
        known = "".join(roles)
        if len(set(known)) == len(known) and roles.count("") >= len({"y", "x"} - set(known)):
            break
    lacking = [role for role in "zyx" if role not in roles]
    guessed = roles.count("") > len(lacking)
    while roles.count("") > len(lacking):
        at, role = _surplus_axis(axes, shape, roles)
        roles[at] = role
    return "".join([role or lacking.pop() for role in reversed(roles)][::-1]), guessed


def _stated_roles(axes: Sequence[Axis]) -> list[str]:
    names = [axis.name.lower() for axis in axes]
    roles = [
        "y" if name == "height" and "width" in names else axis.role
        for name, axis in zip(names, axes, strict=True)
    ]
    # One such name alone is likelier a motor's than the image's.
    return (
        roles if sum(map(roles.count, "zyx")) > 1 else ["" if role in ("y", "x") else role for role in roles]
    )


def _surplus_axis(axes: Sequence[Axis], shape: Sequence[int], roles: list[str]) -> tuple[int, str]:
    """Of more axes than space has: one that is channels or time."""
    free = [at for at, role in enumerate(roles) if not role]
    free = [at for at in free if not axes[at].may_be_length] or free
    first, last = free[0], free[-1]
    if "c" not in roles:
        is_short = shape[last] <= _FEW_CHANNELS or (
            shape[last] <= _MANY_CHANNELS and 3 * shape[last] <= min(shape[-3:-1])
        )
        if last == len(shape) - 1 and is_short and (len(shape) == 5 or shape[last] <= shape[first]):
            return last, "c"
        if "t" in roles or (shape[first] <= _FEW_CHANNELS and len(shape) < 5):
            return first, "c"
    return first, "t"
