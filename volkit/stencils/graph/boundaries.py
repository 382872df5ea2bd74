"""Boundary conditions: parses the options `boundary` and `cval` into a rule and a constant for each face.

Each option is one value, one for each axis, or a dict of those by argument name.
"""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from volkit import checks
from volkit.errors import InputError, InputTypeError

RULES = ("reflect", "mirror", "nearest", "wrap", "constant", "antireflect", "antimirror")
# Names from other libraries and from textbooks, with the rule that an error message suggests for each.
_SYNONYMS = {
    "periodic": "'wrap'",
    "dirichlet": "'constant', with cval",
    "neumann": "'reflect'",
    "symmetric": "'reflect'",
    "edge": "'nearest'",
}

T = TypeVar("T")
Faces = tuple[tuple[T, T], ...]  # (low, high) for z, y and x

# What a user may give for one field: one value, or one for each axis, each a value or a (low, high) pair.
_FieldRules = str | Sequence[str | Sequence[str]] | np.ndarray
_FieldConstants = float | Sequence[float | Sequence[float]] | np.ndarray
BoundaryLike = _FieldRules | Mapping[str, _FieldRules]
CvalLike = _FieldConstants | Mapping[str, _FieldConstants]


def changes_values(rules: tuple[str, str]) -> bool:
    """Returns whether an axis's two rules negate or replace values, and do not only redirect reads."""
    return any(rule in ("constant", "antireflect", "antimirror") for rule in rules)


def rules_by_field(boundary: object, names: Sequence[str]) -> list[Faces[str]]:
    """Returns the rules at the six faces of each of the fields `names`."""
    rules = _by_field("boundary", boundary, names, "reflect", _rule)
    if any(pair.count("wrap") == 1 for faces in rules for pair in faces):
        raise InputError("'wrap' joins the two faces of an axis, so it must be given for both.")
    return rules


def constants_by_field(cval: object, names: Sequence[str]) -> list[Faces[float]]:
    """Returns the constants at the six faces of each of the fields `names`."""
    return _by_field("cval", cval, names, 0.0, _constant)


def _rule(value: object) -> str:
    if isinstance(value, str) and (own := _SYNONYMS.get(value.lower())):
        raise InputError(f"Unknown boundary {value!r}. Use {own}.")
    return checks.choice("boundary", value, RULES)


def _constant(value: object) -> float:
    if not checks.is_number(value):
        raise InputTypeError(f"cval must be a number, not {value!r}.")
    return float(value)


def _by_field(
    option: str, given: object, names: Sequence[str], default: T, check: Callable[[object], T]
) -> list[Faces[T]]:
    """Expands an option to the faces of each field. Fields that a dict leaves out get `default`."""
    if not isinstance(given, Mapping):
        return [_faces(option, given, check)] * len(names)
    for name in given:
        if name not in names:
            raise InputError(f"{option} names {name!r}, but this call's fields are: {', '.join(names)}.")
    return [_faces(option, given.get(name, default), check) for name in names]


def _faces(option: str, given: object, check: Callable[[object], T]) -> Faces[T]:
    """Expands one field's option to six faces, passing each value through `check`."""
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
