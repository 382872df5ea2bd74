"""Tells a graph's integers from its floats, by following the range of each integer through the operations.

The ranges say where a float holds an integer exactly, so that most integers need no arithmetic of their own,
and whether a result fits the type of the field that it replaces.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from volkit.errors import InputTypeError
from volkit.stencils.graph import operations
from volkit.stencils.graph.boundaries import Boundary
from volkit.stencils.graph.nodes import SIZES, STEP, Node, constant_value, topological_order

_INT64_MAX = 2**63 - 1
_MAX_STEPS = 2**48
# Indices and sizes are typed for axes of this length unless the grid's are longer, so shapes share kernels.
_USUAL_AXIS, _LONGEST_AXIS = 2**20, 2**31 - 1


class Integers(NamedTuple):
    """The type of a value that is a whole number from `low` to `high`.

    `dtype` is that of the fields whose values it carries, if there are any.
    """

    low: int
    high: int
    dtype: np.dtype | None = None

    @classmethod
    def of(cls, dtype: np.dtype) -> "Integers":
        if dtype.kind == "b":
            return cls(0, 1, dtype)
        return cls(int(np.iinfo(dtype).min), int(np.iinfo(dtype).max), dtype)

    def fits(self, dtype: np.dtype) -> bool:
        """Returns whether that type, which may be a float, holds every value exactly."""
        if dtype.kind == "f":
            return max(-self.low, self.high) <= 1 << int(np.finfo(dtype).nmant + 1)
        whole = Integers.of(dtype)
        return whole.low <= self.low and self.high <= whole.high

    @property
    def is_wide(self) -> bool:
        """Whether it carries values of a field of 32 bits or more, which must never pass through a float."""
        return self.dtype is not None and self.dtype.itemsize >= 4

    def is_kept_in(self, dtype: np.dtype) -> bool:
        """Returns whether an integer type may store it. One of 32 bits or more wraps, as in NumPy."""
        return self.fits(dtype) or (
            dtype.itemsize >= 4 and (self.dtype is None or self.dtype.itemsize <= dtype.itemsize)
        )

    @property
    def holder(self) -> np.dtype:
        """Its own type if that holds every value, and else one of 64 bits."""
        if self.dtype is not None and self.fits(self.dtype):
            return self.dtype
        return np.dtype("i8" if self.fits(np.dtype("i8")) else "u8")


ValueType = Integers | None  # None is a float
_CONDITION = Integers(0, 1)
_NUMBER_TYPES = [
    Integers(*Integers.of(np.dtype(name))[:2])
    for name in ["?", "u1", "i1", "u2", "i2", "u4", "i4", "i8", "u8"]
]
_NUMBER_TYPES.insert(1, Integers(0, 127))


def number_type(value: object) -> ValueType:
    """Returns a number argument's type. It has few ranges, so that new values seldom need a new plan."""
    if isinstance(value, float) or np.asarray(value).dtype.kind not in "biu":
        return None
    return next(each for each in _NUMBER_TYPES if each.low <= value <= each.high)  # type: ignore[operator]


def field_type(dtype: np.dtype, boundary: Boundary) -> ValueType:
    """Returns the type of a field's values, those beyond its faces included."""
    return None if dtype.kind == "f" else _extended(Integers.of(dtype), boundary)


def _extended(inside: ValueType, boundary: Boundary) -> ValueType:
    constants = boundary.used_constants
    if inside is None or not all(math.isfinite(each) and each == int(each) for each in constants):
        return None
    ends = [inside.low, inside.high, *map(int, constants)]
    if boundary.flips_signs:
        ends += [-each for each in ends]
    return _bounded(ends, [inside])


def infer(
    outputs: Sequence[Node], arguments: Mapping[int, ValueType], has_long_axis: bool
) -> dict[Node, ValueType]:
    """Returns the type of every node. Each stage must have a `Boundary`."""
    axis = Integers(1, _LONGEST_AXIS, np.dtype(np.int32)) if has_long_axis else Integers(1, _USUAL_AXIS)
    known = {STEP: Integers(0, _MAX_STEPS), **dict.fromkeys(SIZES, axis), **arguments}
    types: dict[Node, ValueType] = {}
    for each in topological_order(outputs):
        if each.operation in ("field", "number"):
            types[each] = known[each.detail]
        elif each.operation == "index":
            types[each] = axis._replace(low=-1024)  # it is also read at offsets
        else:
            types[each] = _result(each, [types[operand] for operand in each.operands])
    return types


def is_long(shape: Sequence[int]) -> bool:
    return max(shape) > _USUAL_AXIS - 1024


def _result(each: Node, operands: list[ValueType]) -> ValueType:
    name = each.operation
    if each.kind == "b" or name == "to_number":
        return _CONDITION
    if name == "constant":
        return _bounded([each.detail], []) if isinstance(each.detail, int) else None
    if name == "cast":
        target, source = Integers.of(each.detail), operands[0]
        ends = source if source and source.fits(each.detail) else target
        # A float that is cast gives a float32 result, as all arithmetic on floats does.
        return Integers(
            ends.low, ends.high, None if target.is_wide and not (source and source.is_wide) else each.detail
        )
    if name == "stage":
        return _extended(operands[0], each.detail)
    if name in ("where", *_CHOICES):
        operands = _chosen(each.operands[-2:], operands[-2:])
    integers = [operand for operand in operands if operand]
    if len(integers) < len(operands):
        if name in operations.BITWISE or name == "invert":
            raise InputTypeError(
                "& | ^ ~ << and >> take integers, and the first four also conditions. "
                "Compare first, in brackets: (u > 0) & (v < 1)."
            )
        return None
    if name == "reduce" and each.detail == "sum":
        return Integers(*Integers.of(np.dtype("u8" if integers[0].high > _INT64_MAX else "i8"))[:2])
    if name in _SAME:
        return integers[0]
    if name in ("floor_divide", "remainder") and _may_be_nan(*integers):
        return None
    return _bounded(_RANGES[name](*integers), integers) if name in _RANGES else None


def _may_be_nan(dividend: Integers, divisor: Integers) -> bool:
    """Returns whether a division is that of floats, as for 8- and 16-bit fields, and may be by zero."""
    narrow = all(each.fits(np.dtype(np.float32)) for each in (dividend, divisor))
    return narrow and divisor.low <= 0 <= divisor.high


def _chosen(choices: Sequence[Node], types: list[ValueType]) -> list[ValueType]:
    """Returns the types of two values to choose from. Beside a wide integer, 0.0 counts as 0."""
    if not any(each and each.is_wide for each in types):
        return types
    values = [constant_value(each) for each in choices]
    return [
        _bounded([int(value)], []) if value is not None and float(value).is_integer() else own
        for value, own in zip(values, types, strict=True)
    ]


def _bounded(ends: Sequence[int], operands: Sequence[Integers]) -> ValueType:
    """Returns the type that spans `ends`.

    If 64 bits cannot hold that, it wraps as in NumPy if an operand has 64 bits, and else it is a float.
    """
    dtypes = [each.dtype for each in operands if each.dtype is not None]
    dtype = np.result_type(*dtypes) if dtypes else None
    result = Integers(min(ends), max(ends), np.dtype("i8") if dtype and dtype.kind == "f" else dtype)
    if result.fits(np.dtype("i8")) or result.fits(np.dtype("u8")):
        return result
    if not any(each.high >= _INT64_MAX for each in operands):
        return None
    return Integers(*Integers.of(np.dtype("i8" if result.low < 0 else "u8"))[:2], result.dtype)


def _corners(function: Callable[[int, int], int]) -> Callable[[Integers, Integers], list[int]]:
    return lambda a, b: [function(*pair) for pair in product(a[:2], b[:2])]


def _bits(a: Integers, b: Integers) -> list[int]:
    """Returns the ends of the range that has as many bits as the wider operand."""
    limit = 1 << max(max(each.high, ~each.low).bit_length() for each in (a, b))
    return [-limit if min(a.low, b.low) < 0 else 0, limit - 1]


def _masked(a: Integers, b: Integers) -> list[int]:
    highs = [each.high for each in (a, b) if each.low >= 0]
    return [0, min(highs)] if highs else _bits(a, b)


def _quotient(a: Integers, b: Integers) -> list[int]:
    if b.low > 0:
        return _corners(lambda p, q: p // q)(a, b)
    return [0, *a[:2]] + [-a.low, -a.high] * (b.low < 0)


def all_ones(value: Integers) -> int:
    """Returns the number from which NumPy's ~ subtracts a value of this type."""
    is_unsigned = value.dtype is not None and value.dtype.kind == "u" and value.fits(value.dtype)
    return Integers.of(value.dtype).high if is_unsigned and value.dtype else -1


_CHOICES = ("minimum", "maximum", "fmin", "fmax")
_SAME = frozenset({"shift", "broadcast", "reduce", "floor", "ceil", "trunc", "rint"})
_RANGES: dict[str, Callable[..., Sequence[int]]] = {
    "add": _corners(lambda a, b: a + b),
    "subtract": _corners(lambda a, b: a - b),
    "multiply": _corners(lambda a, b: a * b),
    **dict.fromkeys(("minimum", "fmin"), _corners(min)),
    **dict.fromkeys(("maximum", "fmax"), _corners(max)),
    "where": lambda a, b: [*a[:2], *b[:2]],
    "negative": lambda a: [-a.low, -a.high],
    "absolute": lambda a: [max(a.low, 0), abs(a.low), abs(a.high)],
    "floor_divide": _quotient,
    "remainder": lambda a, b: [min(b.low + 1, 0), max(b.high - 1, 0)],
    "bitwise_and": _masked,
    "bitwise_or": _bits,
    "bitwise_xor": _bits,
    "invert": lambda a: [all_ones(a) - a.low, all_ones(a) - a.high],
    "right_shift": _corners(lambda a, b: a >> min(max(b, 0), 64)),
    # A shift by an unknown count must stay an integer, so it wraps at 64 bits.
    "left_shift": lambda a, b: [
        min(max(end, -_INT64_MAX - 1), _INT64_MAX if a.low < 0 else 2**64 - 1)
        for end in _corners(lambda p, q: p << min(max(q, 0), 64))(a, b)
    ],
}
