"""Reads the `boundary` and `cval` options: one value, one per axis, or a dict of those by argument name."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from volkit import checks
from volkit.errors import InputError, InputTypeError

RULES = ("reflect", "mirror", "nearest", "wrap", "constant", "antireflect", "antimirror")
_OTHER_NAMES = {
    "periodic": "'wrap'",
    "dirichlet": "'constant', with cval",
    "neumann": "'reflect'",
    "symmetric": "'reflect'",
    "edge": "'nearest'",
}

T = TypeVar("T")
Faces = tuple[tuple[T, T], ...]  # (low, high) for z, y and x


def changes_values(rules: tuple[str, str]) -> bool:
    """Whether these rules do more than send a read to another voxel."""
    return any(rule in ("constant", "antireflect", "antimirror") for rule in rules)


def rules_by_field(boundary: Any, names: Sequence[str]) -> list[Faces[str]]:
    rules = _by_field("boundary", boundary, names, "reflect", _rule)
    if any(pair.count("wrap") == 1 for faces in rules for pair in faces):
        raise InputError("'wrap' joins the two faces of an axis, so it must be given for both.")
    return rules


def constants_by_field(cval: Any, names: Sequence[str]) -> list[Faces[float]]:
    return _by_field("cval", cval, names, 0.0, _constant)


def _rule(value: Any) -> str:
    if isinstance(value, str) and (own := _OTHER_NAMES.get(value.lower())):
        raise InputError(f"Unknown boundary {value!r}. Use {own}.")
    return checks.choice("boundary", value, RULES)


def _constant(value: Any) -> float:
    if not checks.is_number(value):
        raise InputTypeError(f"cval must be a number, not {value!r}.")
    return float(value)


def _by_field(
    option: str, given: Any, names: Sequence[str], default: T, check: Callable[[Any], T]
) -> list[Faces[T]]:
    if not isinstance(given, Mapping):
        return [_faces(option, given, check)] * len(names)
    for name in given:
        if name not in names:
            raise InputError(f"{option} names {name!r}, but this call's fields are: {', '.join(names)}.")
    return [_faces(option, given.get(name, default), check) for name in names]


def _faces(option: str, given: Any, check: Callable[[Any], T]) -> Faces[T]:
    if not checks.is_sequence(given):
        value = check(given)
        return ((value, value),) * 3
    pairs = [axis if checks.is_sequence(axis) else (axis, axis) for axis in given]
    if len(pairs) != 3 or any(len(pair) != 2 for pair in pairs):
        raise InputError(
            f"{option} takes one value, or three for z, y and x, each a value or a (low, high) pair; "
            f"not {reprlib.repr(given)}."
        )
    return tuple((check(low), check(high)) for low, high in pairs)
