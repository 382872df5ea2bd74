"""Tells a graph's integers from its floats, by following the range of each integer through the operations.

The ranges say where a float holds an integer exactly, so that most integers need no arithmetic of their own,
and whether a result fits the type of the field that it replaces.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from volkit.errors import InputError, InputTypeError
from volkit.stencils.graph import operations
from volkit.stencils.graph.boundaries import Boundary
from volkit.stencils.graph.nodes import SIZES, STEP, Node, constant_value, topological_order

_INT64_MAX = 2**63 - 1
_MAX_STEPS = 2**48
_MAX_VOXELS = 2**44
_MAX_SUMMAND = 2**40  # a sum of larger ones would overflow on grids of a usual size
MAX_NUMBER_BITS = 1023  # a double cannot hold every longer integer
# Indices and sizes are typed for axes of this length unless the grid's are longer, so shapes share kernels.
_USUAL_AXIS, _LONGEST_AXIS = 2**20, 2**31 - 1


class Integers(NamedTuple):
    """The type of a value that is a whole number from `low` to `high`.

    `dtype` is that of the fields or casts whose values it carries, if there are any.
    """

    low: int
    high: int
    dtype: np.dtype | None = None
    wraps: bool = False  # whether it wraps at 64 bits, as it does if such a field or cast has 32 or more
    field_bytes: int = 0  # the size of the fields' integers, which a cast of a wide one changes
    # This marks a number such as 0.0, and a wide field whose cval is not whole. `infer` makes them floats.
    held_as_float: bool = False
    # This marks a choice between wide integers and such a number. To NumPy it is a float, so it never wraps.
    meets_float: bool = False

    @classmethod
    def of(cls, dtype: np.dtype) -> "Integers":
        if dtype.kind == "b":
            return cls(0, 1, dtype)
        limits = np.iinfo(dtype)
        return cls(int(limits.min), int(limits.max), dtype, dtype.itemsize >= 4, dtype.itemsize)

    def fits(self, dtype: np.dtype) -> bool:
        """Returns whether that type, which may be a float, holds every value exactly."""
        if dtype.kind == "f":
            return max(-self.low, self.high) <= 1 << int(np.finfo(dtype).nmant + 1)
        whole = Integers.of(dtype)
        return whole.low <= self.low and self.high <= whole.high

    @property
    def fits_64_bits(self) -> bool:
        return self.fits(np.dtype("i8")) or self.fits(np.dtype("u8"))

    @property
    def is_wide(self) -> bool:
        """Whether it carries values of a field of 32 bits or more, which must never pass through a float."""
        return self.dtype is not None and self.dtype.itemsize >= 4

    def is_kept_in(self, dtype: np.dtype) -> bool:
        """Returns whether an integer type may store it. One of 32 bits or more wraps, as in NumPy."""
        return self.fits(dtype) or (dtype.itemsize >= max(self.field_bytes, 4) and not self.meets_float)

    @property
    def holder(self) -> np.dtype:
        """Its own type if that holds every value, and else one of 64 bits."""
        if self.dtype is not None and self.fits(self.dtype):
            return self.dtype
        return np.dtype("i8" if self.fits(np.dtype("i8")) else "u8")


ValueType = Integers | None  # None is a float
_CONDITION = Integers(0, 1)
_ANY_INT64 = (-_INT64_MAX - 1, _INT64_MAX)
_NUMBER_TYPES = [
    _CONDITION,
    Integers(0, 127),
    *(Integers(*Integers.of(np.dtype(name))[:2]) for name in ["u1", "i1", "u2", "i2", "u4", "i4"]),
    *(Integers(*ends) for ends in [(0, _INT64_MAX), (-_INT64_MAX - 1, 0), (0, 2**64 - 1)]),
]
_WHOLE_FLOAT_TYPES = [
    Integers(*ends, held_as_float=True)
    for ends in [(0, 2**31 - 1), (-(2**31), 2**31 - 1), (0, 2**32 - 1), (-(2**53), 2**53)]
]


def number_type(value: object) -> ValueType:
    """Returns a number argument's type. It has few ranges, so that new values seldom need a new plan."""
    kind = "f" if isinstance(value, float) else np.asarray(value).dtype.kind
    if kind == "b":
        return Integers.of(np.dtype(bool))
    number = cast(float, value)
    if kind in "iu":
        return next(each for each in _NUMBER_TYPES if each.low <= int(number) <= each.high)
    if kind != "f" or not float(number).is_integer():
        return None
    return next((each for each in _WHOLE_FLOAT_TYPES if each.low <= float(number) <= each.high), None)


def field_type(dtype: np.dtype, boundary: Boundary) -> ValueType:
    """Returns the type of a field's values, those beyond its faces included."""
    return None if dtype.kind == "f" else _extended(Integers.of(dtype), boundary)


def _extended(inside: ValueType, boundary: Boundary) -> ValueType:
    constants = boundary.used_constants
    if inside is None:
        return None
    if boundary.adds_constants or not all(math.isfinite(each) and each == int(each) for each in constants):
        return inside._replace(held_as_float=True) if inside.is_wide else None
    ends = [inside.low, inside.high, *map(int, constants)]
    if boundary.flips_signs:
        ends += [-each for each in ends]
    return _in_64_bits(_spanning(ends, [inside]))


def infer(
    outputs: Sequence[Node], arguments: Mapping[int, ValueType], has_long_axis: bool
) -> dict[Node, ValueType]:
    """Returns the type of every node. Each stage must have a `Boundary`."""
    axis = Integers(1, _LONGEST_AXIS, np.dtype(np.int32)) if has_long_axis else Integers(1, _USUAL_AXIS)
    known = {STEP: Integers(0, _MAX_STEPS), **dict.fromkeys(SIZES, axis), **arguments}
    types: dict[Node, ValueType] = {}
    # Numbers that depend on no field are Python's integers on the host, so their ranges may exceed 64 bits.
    unbounded: dict[Node, ValueType] = {}
    for each in topological_order(outputs):
        is_number = not each.varies and all(operand in unbounded for operand in each.operands)
        operands = [(unbounded if is_number else types)[operand] for operand in each.operands]
        if each.operation in ("field", "number"):
            own = known[each.detail]
        elif each.operation == "index":
            own = axis._replace(low=-1024)  # it is also read at offsets
        else:
            own = _result(each, _as_operands(each, operands))
        if own and own.held_as_float and own.is_wide and each in outputs:
            raise _rounded_by_cval()
        types[each] = own if own is None or own.fits_64_bits else _overflowed(each, own, operands, is_number)
        if is_number:
            unbounded[each] = types[each] if own and own.wraps else own
    return {each: None if own and own.held_as_float else own for each, own in types.items()}


def is_long(shape: Sequence[int]) -> bool:
    return max(shape) > _USUAL_AXIS - 1024


def _as_operands(each: Node, types: list[ValueType]) -> list[ValueType]:
    """Returns the types as which an operation takes its operands. Beside a wide integer, 0.0 counts as 0."""
    if each.operation in operations.CHOICES and any(own and own.is_wide for own in types):
        return [
            own._replace(held_as_float=False, meets_float=True)
            if own and own.held_as_float and not own.is_wide
            else own
            for own in types
        ]
    return [None if own and own.held_as_float and not own.is_wide else own for own in types]


def _result(each: Node, operands: list[ValueType]) -> ValueType:
    name = each.operation
    if name == "like":
        fill, model = each.operands
        # A number such as 0 often stands for a field of floats, so it truncates nothing.
        is_typed = model.varies or model.operation == "cast"
        return _filled(fill, *operands) if is_typed or operands[0] else None
    if any(own and own.held_as_float for own in operands) and name in _MUST_BE_EXACT:
        raise _rounded_by_cval()
    if each.kind == "b" or name == "to_number":
        return _CONDITION
    if (value := constant_value(each)) is not None:
        if isinstance(value, int):
            return Integers(value, value)
        return Integers(int(value), int(value), held_as_float=True) if value.is_integer() else None
    if name in ("take", "lookup", "random"):
        return _drawn(each, operands[-1])
    if name == "gather":
        return operands[0]
    if name == "cast":
        return _cast(operands[0], each.detail)
    if name == "stage":
        return _extended(operands[0], each.detail)
    operands = operands[1:] if name == "where" else operands
    integers = [operand for operand in operands if operand]
    if len(integers) < len(operands):
        if name in operations.BITWISE or name == "invert":
            raise InputTypeError(
                "& | ^ ~ << and >> take integers, and the first four also conditions. "
                "Compare first, in brackets: (u > 0) & (v < 1)."
            )
        return None
    if name == "reduce" and each.detail == "sum":
        return _total(integers[0])
    if name in _SAME:
        return integers[0]
    if name in ("floor_divide", "remainder", "fmod") and _may_be_nan(*integers):
        return None
    return _spanning(_RANGES[name](*integers), integers) if name in _RANGES else None


def _drawn(each: Node, last: ValueType) -> ValueType:
    """Returns the type of a table's entry or of a random number, whose `last` operand must be whole."""
    if each.operation != "lookup" and (last is None or last.held_as_float):
        raise InputTypeError(
            f"{'A seed' if each.operation == 'random' else 'The index of np.take'} must be an integer. "
            "Use .astype(int). A field of integers also needs a whole cval."
        )
    if each.operation == "random" or (values := each.detail.values).dtype.kind == "f":
        return None
    return Integers.of(values.dtype)._replace(low=int(values.min()), high=int(values.max()), field_bytes=0)


def _rounded_by_cval() -> InputError:
    return InputError(
        "cval is not a whole number, so these integers of 32 or 64 bits would be rounded to floats. Give "
        "their field a whole cval, such as np.iinfo(dtype).max for infinity, or use .astype(float) on it."
    )


def _cast(source: ValueType, dtype: np.dtype) -> Integers:
    target = Integers.of(dtype)
    # A state of 32 bits keeps its type beside (u > 0).astype(int).
    target = target if source and source.field_bytes >= 4 else target._replace(field_bytes=0)
    return target._replace(low=source.low, high=source.high) if source and source.fits(dtype) else target


def _filled(fill: Node, own: ValueType, model: ValueType) -> ValueType:
    """Returns the type of a value in that of a `model`, as np.full_like makes it. Integers never wrap."""
    if model is None:
        return None
    if own:
        low, high = own[:2]
    elif (value := constant_value(fill)) is not None and abs(value) <= _INT64_MAX:
        low = high = int(value)
    else:
        low, high = _ANY_INT64 if model.holder.kind == "b" else Integers.of(model.holder)[:2]
    return model._replace(low=low, high=high, held_as_float=bool(own and own.held_as_float))


def _total(summand: Integers) -> ValueType:
    """Returns the type of a sum over the grid."""
    if summand.dtype is not None and not summand.is_wide and max(-summand.low, summand.high) > _MAX_SUMMAND:
        return None
    if summand.wraps:
        return _cast(None, np.dtype("u8" if summand.high > _INT64_MAX else "i8"))
    total = Integers(min(summand.low, 0) * _MAX_VOXELS, max(summand.high, 0) * _MAX_VOXELS)
    return total if total.fits(np.dtype("i8")) else Integers(*_ANY_INT64)


def _may_be_nan(dividend: Integers, divisor: Integers) -> bool:
    """Returns whether a division is that of floats, as for 8- and 16-bit fields, and may be by zero."""
    narrow = all(each.fits(np.dtype(np.float32)) for each in (dividend, divisor))
    return (narrow or dividend.meets_float or divisor.meets_float) and divisor.low <= 0 <= divisor.high


def _spanning(ends: Sequence[int], operands: Sequence[Integers]) -> Integers:
    """Returns the type that spans `ends`, for a result of these operands. It may exceed 64 bits."""
    dtypes = [each.dtype for each in operands if each.dtype is not None]
    dtype = np.result_type(*dtypes) if dtypes else None
    limit, meets_float = 1 << MAX_NUMBER_BITS, any(each.meets_float for each in operands)
    return Integers(
        min(max(min(ends), -limit), limit),
        max(min(max(ends), limit), -limit),
        np.dtype("i8") if dtype is not None and dtype.kind == "f" else dtype,
        any(each.wraps for each in operands) and not meets_float,
        max(each.field_bytes for each in operands),
        any(each.held_as_float for each in operands),
        meets_float,
    )


def _overflowed(each: Node, own: Integers, operands: Sequence[ValueType], is_number: bool) -> ValueType:
    """Returns the type of a result that 64 bits may not hold: one of 64 bits, or else a float."""
    # A counter's range is all of int64, but it is never near the ends, so only a product may overflow.
    counts = each.operation != "multiply" and any(part and part[:2] == _ANY_INT64 for part in operands)
    stays_whole = own.wraps or counts or (is_number and each.operation != "constant")
    return _in_64_bits(own) if stays_whole or each.operation in operations.BITWISE else None


def _in_64_bits(own: Integers) -> Integers:
    """Returns the type that is left after wrapping at 64 bits."""
    if own.fits_64_bits:
        return own
    is_64_bits = own.dtype is not None and own.dtype.itemsize == 8
    whole = Integers.of(own.dtype if own.dtype and is_64_bits else np.dtype("i8" if own.low < 0 else "u8"))
    return own._replace(low=whole.low, high=whole.high)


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


def _truncated_remainder(a: Integers, b: Integers) -> list[int]:
    largest = max(abs(b.low), abs(b.high), 1) - 1
    return [max(min(a.low, 0), -largest), min(max(a.high, 0), largest)]


def all_ones(value: Integers) -> int:
    """Returns the number from which NumPy's ~ subtracts a value of this type."""
    is_unsigned = value.dtype is not None and value.dtype.kind == "u" and value.fits(value.dtype)
    return Integers.of(value.dtype).high if is_unsigned and value.dtype else -1


_MUST_BE_EXACT = frozenset(
    {*operations.CHOICES, *operations.COMPARISONS, *operations.BITWISE, "invert", "cast", "reduce"}
)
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
    "sign": lambda a: [-(a.low < 0), int(a.high > 0)],
    "floor_divide": _quotient,
    "fmod": _truncated_remainder,
    "remainder": lambda a, b: [min(b.low + 1, 0), max(b.high - 1, 0)],
    "bitwise_and": _masked,
    "bitwise_or": _bits,
    "bitwise_xor": _bits,
    "invert": lambda a: [all_ones(a) - a.low, all_ones(a) - a.high],
    "right_shift": _corners(lambda a, b: a >> max(b, 0)),
    "left_shift": _corners(lambda a, b: a << min(max(b, 0), MAX_NUMBER_BITS)),
}
