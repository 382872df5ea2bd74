"""`Plane`, and the crop box: where a scene cuts its volume."""

import re
from dataclasses import dataclass
from typing import Any

from volkit import checks
from volkit.checks import Triple
from volkit.errors import InputError

Limits = tuple[float | None, float | None]
Crop = tuple[Limits, Limits, Limits]

_MOST_PLANES = 16


@dataclass(frozen=True, init=False)
class Plane:
    """`normal` is (z, y, x), or an axis such as "z" or "-y". A clip plane removes the side that it points to.

    `point`, in physical units, lies on the plane: (z, y, x), or one number on an axis. None is the centre.
    """

    normal: Triple
    point: Triple | None

    def __init__(self, normal: Any, point: Any = None) -> None:
        normal = _axis(normal) if isinstance(normal, str) else checks.point("normal", normal)
        if not any(normal):
            raise InputError("A plane's normal cannot be zero.")
        if checks.is_number(point) and normal.count(0) == 2:
            point = [point if along else 0 for along in normal]
        object.__setattr__(self, "normal", normal)
        object.__setattr__(self, "point", None if point is None else checks.point("point", point))


def _axis(text: str) -> Triple:
    name = checks.choice("axis", text.strip().removeprefix("+"), ("z", "y", "x", "-z", "-y", "-x"))
    z, y, x = ((-1.0 if "-" in name else 1.0) if axis in name else 0.0 for axis in "zyx")
    return z, y, x


def _plane(what: str, value: Any) -> Plane:
    """As text, it is NORMAL or NORMAL@POINT."""
    if isinstance(value, Plane):
        return value
    parts = re.split("[@=]", value) if isinstance(value, str) else []
    try:
        normal, *point = map(_numbers, parts)
        if len(point) < 2:
            return Plane(normal, *point)
    except InputError:
        raise
    except ValueError:
        pass
    raise InputError(
        f"Each of {what} is a vk.Plane, or text such as '-y', 'z@120' or '1,1,0@10,20,30'; not {value!r}."
    )


def _numbers(text: str) -> Any:
    if re.fullmatch(r"\s*[+-]?[a-zA-Z]\s*", text):
        return text
    numbers = [float(part) for part in re.split(r"\s*,\s*|\s+", text.strip())]
    return numbers[0] if len(numbers) == 1 else numbers


def checked_planes(what: str, value: Any) -> tuple[Plane, ...]:
    listed = () if value is None else value if checks.is_sequence(value) else [value]
    if len(listed) > _MOST_PLANES:
        raise InputError(f"{what} holds at most {_MOST_PLANES} planes, not {len(listed)}.")
    return tuple(_plane(what, each) for each in listed)


def checked_crop(value: Any) -> Crop | None:
    if value is None:
        return None
    if not checks.is_sequence(value) or len(value) != 3:
        raise InputError(f"crop is a (low, high) or None for each of z, y and x, not {value!r}.")
    z, y, x = (_limits(axis, each) for axis, each in zip("zyx", value, strict=True))
    return z, y, x


def _limits(axis: str, value: Any) -> Limits:
    if value is None:
        return None, None
    if not checks.is_sequence(value) or len(value) != 2:
        raise InputError(f"crop along {axis} is (low, high), where either may be None; not {value!r}.")
    low, high = (None if each is None else checks.finite(f"crop along {axis}", each) for each in value)
    if low is not None and high is not None and low >= high:
        raise InputError(f"crop along {axis} must rise, but is ({low:g}, {high:g}).")
    return low, high


def crop_planes(crop: Crop | None) -> list[Plane]:
    return [
        Plane(sign + axis, limit)
        for axis, limits in zip("zyx", crop or (), strict=False)
        for sign, limit in zip("-+", limits, strict=True)
        if limit is not None
    ]
