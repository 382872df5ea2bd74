"""Boundary conditions: parses the options `boundary` and `cval` into a rule and a constant for each face.

Each option is one value, one for each axis, or a dict of those by argument name.
"""

import reprlib
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple, TypeVar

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
FieldRules = str | Sequence[str | Sequence[str]] | np.ndarray
FieldConstants = float | Sequence[float | Sequence[float]] | np.ndarray
BoundaryLike = FieldRules | Mapping[str, FieldRules]
CvalLike = FieldConstants | Mapping[str, FieldConstants]


class Boundary(NamedTuple):
    """How one field continues beyond the grid: a rule and a constant for each of the six faces."""

    rules: Faces[str]
    constants: Faces[float] = ((0.0, 0.0),) * 3

    def wraps(self, axis: int) -> bool:
        return self.rules[axis][0] == "wrap"

    @property
    def used_constants(self) -> list[float]:
        """The constants of the faces whose rule is "constant"."""
        faces = zip(chain(*self.rules), chain(*self.constants), strict=False)
        return [value for rule, value in faces if rule == "constant"]

    @property
    def flips_signs(self) -> bool:
        return any(rule.startswith("anti") for rule in chain(*self.rules))


def changes_values(rules: tuple[str, str]) -> bool:
    """Returns whether an axis's two rules negate or replace values, and do not only redirect reads."""
    return any(rule in ("constant", "antireflect", "antimirror") for rule in rules)


def boundaries_by_field(
    boundary: object, cval: object, names: Sequence[str], ndim: int, coefficients: Container[str] = ()
) -> dict[str, Boundary]:
    """Returns the boundary of each of the arguments `names`, in a problem with `ndim` axes.

    One that a dict leaves out gets `default_boundary`. So do `coefficients`, unless a dict names them.
    """
    rules, constants = named_faces("boundary", boundary, names, ndim), named_faces("cval", cval, names, ndim)
    if any(pair.count("wrap") == 1 for faces in rules.values() for pair in faces):
        raise InputError("'wrap' joins the two faces of an axis, so it must be given for both.")
    named = named_in_dicts(boundary, cval)
    rules = {name: faces for name, faces in rules.items() if name in named or name not in coefficients}
    for name in cval if isinstance(cval, Mapping) else ():
        has_own_rule = name in rules and (name not in coefficients or isinstance(boundary, Mapping))
        if not has_own_rule and "constant" not in chain(*rules.get(name, ())):
            raise InputError(
                f"cval names {name!r}, which has no 'constant' face. Give boundary={{{name!r}: 'constant'}}."
            )
    left_out = default_boundary(map(Boundary, rules.values()))
    rules |= {name: left_out.rules for name in names if name not in rules and name not in coefficients}
    default = default_boundary(Boundary(faces) for name, faces in rules.items() if name not in coefficients)
    return {
        name: Boundary(rules.get(name, default.rules), constants.get(name, default.constants))
        for name in names
    }


def named_in_dicts(boundary: object, cval: object) -> set[str]:
    """Returns the arguments that either option names."""
    return {name for option in (boundary, cval) if isinstance(option, Mapping) for name in option}


def default_boundary(others: Iterable[Boundary]) -> Boundary:
    """Returns the boundary that wraps along each axis where one of `others` does, and else reflects."""
    periodic = {axis for each in others for axis in range(3) if each.wraps(axis)}
    return Boundary(
        tuple(("wrap", "wrap") if axis in periodic else ("reflect", "reflect") for axis in range(3))
    )


def named_faces(option: str, given: object, names: Sequence[str], ndim: int) -> dict[str, Faces[Any]]:
    """Expands the option "boundary" or "cval" to six faces, for each of the fields that it applies to."""
    check = _rule if option == "boundary" else _constant
    if not isinstance(given, Mapping):
        return dict.fromkeys(names, _faces(option, given, check, ndim))
    for name in given:
        if name not in names:
            raise InputError(f"{option} names {name!r}, but the numbers and fields are: {', '.join(names)}.")
    return {name: _faces(option, each, check, ndim) for name, each in given.items()}


def _rule(value: object) -> str:
    if isinstance(value, str) and (own := _SYNONYMS.get(value.lower())):
        raise InputError(f"Unknown boundary {value!r}. Use {own}.")
    return checks.choice("boundary", value, RULES)


def _constant(value: object) -> float:
    if not checks.is_number(value):
        raise InputTypeError(f"cval must be a number, not {value!r}.")
    # A label that is too large for a float stays whole.
    return int(value) if isinstance(value, int | np.integer) and float(value) != int(value) else float(value)


def _faces(option: str, given: object, check: Callable[[object], object], ndim: int) -> Faces[Any]:
    """Expands one field's option to six faces, passing each value through `check`.

    A problem of fewer axes has the last ones. Nothing is read beyond the others, whatever they are given.
    """
    per_axis = given if checks.is_sequence(given) else [given] * ndim
    pairs = [axis if checks.is_sequence(axis) else (axis, axis) for axis in per_axis]
    if len(pairs) != ndim or any(len(pair) != 2 for pair in pairs):
        raise InputError(
            f"{option} takes one value, or one for each of the {ndim} axes, "
            f"each a value or a (low, high) pair; not {reprlib.repr(given)}."
        )
    return tuple((check(low), check(high)) for low, high in [*pairs[:1] * (3 - ndim), *pairs])
