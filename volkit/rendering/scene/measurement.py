"""`Measurement`: a ruler, an angle or a region that a scene keeps, and the names of several."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from volkit import checks
from volkit.checks import Triple
from volkit.errors import InputError, InputTypeError

MOST_MEASUREMENTS = 100

_POINT_COUNTS = {"ruler": 2, "angle": 3, "box": 2, "label": 0}


@dataclass(frozen=True, init=False)
class Measurement:
    """A ruler, an angle, or a region whose voxels are counted.

    A scene keeps them as its `measurements`. Pictures show rulers and angles with their values, and a viewer
    lists the statistics of regions. A measurement is immutable, and keeps its arguments as attributes.

    Parameters
    ----------
    kind : {"ruler", "angle", "box", "label"}
        What is measured.
    points : list of (float, float, float), default ()
        Points (z, y, x) in physical units: a ruler's two ends; an angle's three points, with the vertex in
        the middle; or two opposite corners of a box, whose edges run along physical z, y and x.
    label : int, optional
        For the kind "label", the id of the region in the label layer.

    Raises
    ------
    VolkitError
        If the kind is unknown, or the points or the label do not suit it.

    See Also
    --------
    Scene : Keeps measurements, and saves them.

    Examples
    --------
    >>> ruler = vk.Measurement("ruler", [(0, 0, 0), (0, 3, 4)])
    >>> ruler.value
    5.0
    >>> corner = vk.Measurement("angle", [(0, 0, 4), (0, 0, 0), (0, 3, 0)])
    >>> [each.value for each in vk.Scene(measurements=[ruler, corner]).measurements]
    [5.0, 90.0]
    """

    kind: str
    points: tuple[Triple, ...]
    label: int | None

    def __init__(
        self,
        kind: str,
        points: Sequence[Sequence[float] | np.ndarray] | np.ndarray = (),
        label: int | None = None,
    ) -> None:
        kind = checks.choice("kind of measurement", kind, _POINT_COUNTS)
        if not checks.is_sequence(points) or len(points) != _POINT_COUNTS[kind]:
            raise InputError(
                f"The kind {kind!r} takes {_POINT_COUNTS[kind] or 'no'} points (z, y, x), not {points!r}."
            )
        if kind == "label" and label is None:
            raise InputError("The kind 'label' needs the label's number, as in label=7.")
        if kind != "label" and label is not None:
            raise InputError(f"The kind {kind!r} takes no label. To measure one, give the kind 'label'.")
        object.__setattr__(self, "kind", kind)
        object.__setattr__(self, "points", tuple(checks.point("A point", each) for each in points))
        object.__setattr__(self, "label", None if label is None else checks.integer("label", label))

    @property
    def value(self) -> float | None:
        """A ruler's physical length, an angle's degrees (NaN if an arm has no length), or else None."""
        if self.kind == "ruler":
            return math.dist(*self.points)
        if self.kind != "angle":
            return None
        first, vertex, last = self.points
        with np.errstate(all="ignore"):
            one, other = (np.subtract(end, vertex) / math.dist(end, vertex) for end in (first, last))
            # Unlike the arc cosine, this keeps its digits near 0 and 180 degrees.
            return math.degrees(2 * math.atan2(math.hypot(*one - other), math.hypot(*one + other)))


def checked_measurements(value: object) -> tuple[Measurement, ...]:
    listed: Sequence[Any] = () if value is None else value if checks.is_sequence(value) else [value]
    if len(listed) > MOST_MEASUREMENTS:
        raise InputError(f"A scene holds at most {MOST_MEASUREMENTS} measurements, not {len(listed)}.")
    for each in listed:
        if not isinstance(each, Measurement):
            raise InputTypeError(f"Each of measurements is a vk.Measurement, not {each!r}.")
    return tuple(listed)


def names(measurements: Iterable[Measurement]) -> list[str]:
    """Returns names such as "Ruler 2". Each kind is numbered by itself, and a label keeps its own number."""
    counts: Counter[str] = Counter()
    found = []
    for each in measurements:
        counts[each.kind] += 1
        found.append(f"{each.kind.capitalize()} {counts[each.kind] if each.label is None else each.label}")
    return found
