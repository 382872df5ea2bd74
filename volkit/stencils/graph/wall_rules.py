"""The boundary rules that hold at the wall, half a voxel outside the last centre."""

import cmath
from dataclasses import dataclass

import numpy as np

from volkit import checks
from volkit.errors import InputError, InputTypeError

WallValue = complex | str


def _checked(what: str, value: object, may_be_complex: bool = True) -> WallValue:
    if isinstance(value, str):
        return value
    if checks.is_number(value):
        return checks.finite(what, value)
    if may_be_complex and isinstance(value, complex | np.complexfloating) and cmath.isfinite(value):
        return complex(value)
    raise InputTypeError(
        f"{what} is a {'finite' if may_be_complex else 'real'} number or the name of one of the stencil's "
        f"arguments, not a {type(value).__name__}. Pass an array as an argument, and give its name here."
    )


@dataclass(frozen=True)
class Robin:
    """The boundary rule a u + b du/dn = g, which holds at the wall to second order.

    The wall lies half a voxel outside the last centre. The derivative is outward, and for each voxel, so
    divide `b` by the spacing. The rule goes wherever a rule's name goes. Each parameter is a number, or the
    name of an argument of the stencil: a number, or a field that is read in the voxels beside the wall. They
    are kept as read-only attributes.

    Parameters
    ----------
    a, b : float or str
        The weights of the value and of its derivative. Numbers must not have opposite signs, or both be zero.
        Named weights are used as they are, so with a = -2 b the rule divides by zero.
    g : float, complex or str
        What they add up to.

    Raises
    ------
    VolkitError
        If a parameter is neither a finite number nor a name, or the weights make no rule.

    See Also
    --------
    Dirichlet, Neumann

    Examples
    --------
    Heat leaves at a rate of 0.5 times the excess over 20 degrees:

    >>> beyond = vk.stencil(lambda u: u[1])
    >>> beyond(np.float32([30, 30]), boundary=vk.Robin(0.5, 1, 0.5 * 20)).tolist()
    [30.0, 26.0]
    """

    a: float | str
    b: float | str
    g: WallValue

    def __post_init__(self) -> None:
        for name in "abg":
            object.__setattr__(self, name, _checked(name, getattr(self, name), may_be_complex=name == "g"))
        a, b = self.a, self.b
        if not isinstance(a, str) and not isinstance(b, str) and (a * b < 0 or a == b == 0):
            raise InputError(
                f"Robin's a and b must not be of opposite signs, or both zero; they are {a:g} and {b:g}. "
                "The derivative is outward at both ends of an axis."
            )


@dataclass(frozen=True)
class Dirichlet:
    """The boundary rule that sets the value at the wall, to second order.

    The wall lies half a voxel outside the last centre. The rule goes wherever a rule's name goes.

    Parameters
    ----------
    value : float, complex or str, default 0.0
        A number, or the name of an argument of the stencil: a number, or a field that is read in the voxels
        beside the wall. It is kept as a read-only attribute.

    Raises
    ------
    VolkitError
        If `value` is neither a finite number nor a name.

    See Also
    --------
    Neumann, Robin

    Examples
    --------
    >>> beyond = vk.stencil(lambda u, lid: u[1])
    >>> beyond(np.float32([1, 3]), 4.0, boundary=vk.Dirichlet("lid")).tolist()
    [3.0, 5.0]
    """

    value: WallValue = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", _checked("value", self.value))


@dataclass(frozen=True)
class Neumann:
    """The boundary rule that sets the outward derivative at the wall, to second order.

    The wall lies half a voxel outside the last centre. The rule goes wherever a rule's name goes.

    Parameters
    ----------
    value : float, complex or str, default 0.0
        The outward change for each voxel, which is the physical derivative times the spacing. It is a number,
        or the name of an argument of the stencil: a number, or a field that is read in the voxels beside the
        wall. It is kept as a read-only attribute.

    Raises
    ------
    VolkitError
        If `value` is neither a finite number nor a name.

    See Also
    --------
    Dirichlet, Robin

    Examples
    --------
    >>> before = vk.stencil(lambda u: u[-1])
    >>> before(np.float32([1, 3]), boundary=vk.Neumann(0.5)).tolist()
    [1.5, 1.0]
    """

    value: WallValue = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", _checked("value", self.value))


WallRule = Dirichlet | Neumann | Robin


def as_robin(rule: WallRule) -> Robin:
    if isinstance(rule, Robin):
        return rule
    return Robin(1, 0, rule.value) if isinstance(rule, Dirichlet) else Robin(0, 1, rule.value)
