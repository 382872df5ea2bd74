"""Computes a lowered graph on the host: floats in double precision, and integers as Python's, exactly."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from volkit.errors import InputError
from volkit.stencils.graph.nodes import Node, constant_value, topological_order
from volkit.stencils.graph.value_types import MAX_NUMBER_BITS

_TYPES: dict[str, Any] = {"f": np.float64, "i": int, "u": int}
_LIMITS = {"i": (-(2**63), 2**63 - 1), "u": (0, 2**64 - 1)}


class Evaluator:
    """Evaluates nodes whose leaves are constants, and numbers whose detail is an index into a list."""

    def __init__(self, outputs: Sequence[Node]) -> None:
        nodes = topological_order(outputs)
        at = {each: position for position, each in enumerate(nodes)}
        self._start = [
            None if (value := constant_value(each)) is None else _TYPES[each.kind](value) for each in nodes
        ]
        self._leaves = [
            (at[each], each.detail, _TYPES[each.kind]) for each in nodes if each.operation == "number"
        ]
        self._operations = [
            (at[each], _function(each), [at[operand] for operand in each.operands])
            for each in nodes
            if each.operands
        ]
        self._outputs = [at[each] for each in outputs]
        self.arguments = sorted({argument for _, argument, _ in self._leaves})  # those that it reads

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        """Returns the outputs' values. The caller should silence NumPy's warnings."""
        values = self._start.copy()
        for position, argument, convert in self._leaves:
            values[position] = convert(arguments[argument])
        for position, function, operands in self._operations:
            values[position] = function(*[values[operand] for operand in operands])
        return [values[position] for position in self._outputs]


def _function(each: Node) -> Callable[..., Any]:
    name = each.operation
    if name == "lookup":
        table, convert = each.detail.values, _TYPES[each.kind]
        return lambda index: convert(table[int(np.fmin(np.fmax(index, 0), len(table) - 1))])
    if name == "to_number" or (name, each.kind) == ("convert", "f"):
        return np.float64
    if each.kind in "iu" or each.operands[0].kind in "iu":
        function = partial(_LIMITED[name], *_LIMITS[each.kind]) if name in _LIMITED else _ON_INTEGERS[name]
        # As a ufunc it also takes arrays, as the functions of floats do.
        return cast(np.ufunc, np.frompyfunc(function, len(each.operands), 1))
    if name == "where":
        return lambda condition, a, b: cast(np.ndarray, np.where(condition, a, b))[()]
    if name in ("erf", "erfc"):
        from scipy import special

        return getattr(special, name)  # type: ignore[no-any-return]
    return getattr(np, name)  # type: ignore[no-any-return]


def _short(value: int) -> int:
    """Refuses an integer that has outgrown a double, before it fills the memory."""
    if value.bit_length() > MAX_NUMBER_BITS:
        raise InputError(
            f"An integer among the stencil's numbers has more than {MAX_NUMBER_BITS} bits. "
            "Keep it short with % or &, or pass a float."
        )
    return value


def _checked(low: int, high: int, value: int) -> int:
    if not low <= value <= high:
        raise InputError(
            f"The number {value:.6g} is too large for the integers of 64 bits that it is used with. "
            "Keep it short with % or &, or pass a float."
        )
    return value


# These take the limits of their result's kind first.
_LIMITED: dict[str, Callable[..., int]] = {
    "saturate": lambda low, high, value: min(max(int(np.nan_to_num(value)), low), high),
    "wrap": lambda low, high, value: (value - low) % 2**64 + low,
    "check": _checked,
}

# As in kernels, a divisor of zero gives zero.
_ON_INTEGERS: dict[str, Callable[..., object]] = {
    "convert": int,
    "add": lambda a, b: _short(a + b),
    "subtract": lambda a, b: _short(a - b),
    "multiply": lambda a, b: _short(a * b),
    "floor_divide": lambda a, b: b and a // b,
    "remainder": lambda a, b: b and a % b,
    "fmod": lambda a, b: b and abs(a) % abs(b) * (-1 if a < 0 else 1),
    "left_shift": lambda a, b: _short(a << min(b, MAX_NUMBER_BITS)) if b >= 0 else 0,
    "right_shift": lambda a, b: a >> b if b >= 0 else -(a < 0),
    "where": lambda condition, a, b: a if condition else b,
    "negative": operator.neg,
    "minimum": min,
    "maximum": max,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
}
