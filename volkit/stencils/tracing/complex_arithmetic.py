"""NumPy's functions of complex values, written in terms of real ones.

A part is a tracer or a plain number. A plain zero drops out, so that a real factor costs no more than it
must.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np

_MAX_MULTIPLIED_POWER = 16

Part: TypeAlias = Any  # The tracer's module imports this one, so its class cannot be named here.


class Complex(NamedTuple):
    """The two parts of a value."""

    real: Part
    imag: Part


def _is(part: Part, number: int) -> bool:
    return isinstance(part, int | float) and part == number


def _plus(a: Part, b: Part) -> Part:
    return b if _is(a, 0) else a if _is(b, 0) else a + b


def _minus(a: Part, b: Part) -> Part:
    return -b if _is(a, 0) else a if _is(b, 0) else a - b


def _times(a: Part, b: Part) -> Part:
    return 0.0 if _is(a, 0) or _is(b, 0) else b if _is(a, 1) else a if _is(b, 1) else a * b


def _multiply(a: Complex, b: Complex) -> Complex:
    return Complex(
        _minus(_times(a.real, b.real), _times(a.imag, b.imag)),
        _plus(_times(a.real, b.imag), _times(a.imag, b.real)),
    )


def _divide(a: Complex, b: Complex) -> Complex:
    if _is(b.imag, 0):
        return Complex(a.real / b.real, a.imag / b.real)
    # Scaling keeps the squares from overflowing.
    scale = np.maximum(abs(b.real), abs(b.imag))
    real, imag = b.real / scale, b.imag / scale
    return _divide(_multiply(a, Complex(real, -imag)), Complex(scale * (real * real + imag * imag), 0))


def _exp(a: Complex) -> Complex:
    size = np.exp(a.real)
    return Complex(_times(size, np.cos(a.imag)), _times(size, np.sin(a.imag)))


def _log(a: Complex) -> Complex:
    return Complex(np.log(np.hypot(*a)), np.arctan2(a.imag, a.real))


def _sqrt(a: Complex) -> Complex:
    larger = np.sqrt(0.5 * np.hypot(*a) + 0.5 * abs(a.real))
    smaller = np.where(larger == 0, 0.0, 0.5 * abs(a.imag) / larger)
    is_right = a.real >= 0
    return Complex(
        np.where(is_right, larger, smaller), np.copysign(np.where(is_right, smaller, larger), a.imag)
    )


def _power(a: Complex, b: Complex) -> Complex:
    if _is(b.imag, 0) and isinstance(b.real, int | float):
        if b.real == 0.5:
            return _sqrt(a)
        if float(b.real).is_integer() and 0 < abs(b.real) <= _MAX_MULTIPLIED_POWER:
            product = reduce(_multiply, [a] * int(abs(b.real)))
            return product if b.real > 0 else _divide(Complex(1, 0), product)
    general, is_zero = _exp(_multiply(b, _log(a))), (a.real == 0) & (a.imag == 0)
    at_zero = 1.0 * ((b.real == 0) & (b.imag == 0))
    return Complex(np.where(is_zero, at_zero, general.real), np.where(is_zero, 0.0, general.imag))


def _tanh(a: Complex) -> Complex:
    # In this form nothing overflows where the real part is large.
    damping = 1 / np.cosh(2 * a.real)
    divisor = 1 + np.cos(2 * a.imag) * damping
    return Complex(np.tanh(2 * a.real) / divisor, np.sin(2 * a.imag) * damping / divisor)


def _turned(a: Complex, sign: int) -> Complex:
    return _multiply(a, Complex(0, sign))


def _sinh(a: Complex) -> Complex:
    return Complex(np.sinh(a.real) * np.cos(a.imag), np.cosh(a.real) * np.sin(a.imag))


def _cosh(a: Complex) -> Complex:
    return Complex(np.cosh(a.real) * np.cos(a.imag), np.sinh(a.real) * np.sin(a.imag))


def _sign(a: Complex) -> Complex:
    size = np.hypot(*a)
    return _divide(a, Complex(np.where(size == 0, 1.0, size), 0))


# Each gives a `Complex`, or a real value.
FUNCTIONS: dict[str, Callable[..., Part]] = {
    "add": lambda a, b: Complex(*map(_plus, a, b)),
    "subtract": lambda a, b: Complex(*map(_minus, a, b)),
    "multiply": _multiply,
    "divide": _divide,
    "power": _power,
    "float_power": _power,
    "positive": lambda a: a,
    "negative": lambda a: Complex(-a.real, -a.imag),
    "conjugate": lambda a: Complex(a.real, -a.imag),
    "square": lambda a: _multiply(a, a),
    "reciprocal": lambda a: _divide(Complex(1, 0), a),
    "absolute": lambda a: np.hypot(*a),
    "sign": _sign,
    "rint": lambda a: Complex(*map(np.rint, a)),
    "sqrt": _sqrt,
    "exp": _exp,
    "log": _log,
    "sinh": _sinh,
    "cosh": _cosh,
    "tanh": _tanh,
    "sin": lambda a: _turned(_sinh(_turned(a, 1)), -1),
    "cos": lambda a: _cosh(_turned(a, 1)),
    "tan": lambda a: _turned(_tanh(_turned(a, 1)), -1),
    "equal": lambda a, b: (a.real == b.real) & (a.imag == b.imag),
    "not_equal": lambda a, b: (a.real != b.real) | (a.imag != b.imag),
    "isnan": lambda a: np.isnan(a.real) | np.isnan(a.imag),
    "isinf": lambda a: np.isinf(a.real) | np.isinf(a.imag),
    "isfinite": lambda a: np.isfinite(a.real) & np.isfinite(a.imag),
}
