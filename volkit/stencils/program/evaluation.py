"""Computes a lowered graph on the host, with NumPy and in double precision."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from volkit.stencils.graph.nodes import Node, constant_value, topological_order

_TYPES: dict[str, Any] = {"f": np.float64, "i": np.int64, "u": np.uint64}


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
    if name in ("convert", "to_number"):
        return lambda value: value.astype(_TYPES[each.kind])
    if name == "saturate":
        return partial(_saturated, _TYPES[each.kind])
    if name == "where":
        return lambda condition, a, b: cast(np.ndarray, np.where(condition, a, b))[()]
    if name in ("erf", "erfc"):
        from scipy import special

        return getattr(special, name)  # type: ignore[no-any-return]
    return getattr(np, name)  # type: ignore[no-any-return]


def _saturated(integer: type[np.int64], value: np.float64) -> np.int64:
    limits = np.iinfo(integer)
    return integer(min(max(int(np.nan_to_num(value)), limits.min), limits.max))
