"""Rewrites a typed graph in the types that a kernel or the host computes with.

Floats have the kind "f", and so have the integers that a float holds exactly. Other integers have 64 bits,
and the kind "i", or "u" if they may exceed what that holds. A "convert" changes the kind, and a "saturate"
makes an integer of a float. The host's integers have any length, so a "wrap" cuts one to 64 bits.
"""

from collections.abc import Callable, Mapping

import numpy as np

from volkit.stencils.graph import operations
from volkit.stencils.graph.nodes import (
    Node,
    constant,
    constant_value,
    node,
    shift,
    topological_order,
    unshifted,
)
from volkit.stencils.graph.value_types import Integers, ValueType, all_ones

_INTEGER_NAMES = {"fmin": "minimum", "fmax": "maximum"}
_ROUNDINGS = ("floor", "ceil", "trunc", "rint")


class Lowering:
    """Lowers nodes for arithmetic in the float type `real`.

    The graph ends at the nodes for which `is_given` holds. `given(node, kind)` returns the leaf for each.
    """

    def __init__(
        self,
        types: Mapping[Node, ValueType],
        real: np.dtype,
        is_given: Callable[[Node], bool],
        given: Callable[[Node, str], Node],
    ) -> None:
        self._types, self._real, self._is_given, self._given = types, real, is_given, given
        self._lowered: dict[Node, Node] = {}

    def kind_of(self, value: Node) -> str:
        """Returns the cheapest kind that holds a typed node exactly."""
        own = self._types[value]
        if value.kind == "b" or own is None or own.fits(self._real):
            return value.kind
        return "i" if own.fits(np.dtype("i8")) else "u"

    def lower(self, value: Node, kind: str) -> Node:
        """Returns a typed node's value in the kind that is asked for."""

        def is_done(each: Node) -> bool:
            return each in self._lowered or each.operation == "constant" or self._is_given(each)

        # Of the model of a "like", only the type matters.
        for each in topological_order([value], lambda each: is_done(each) or each.operation == "like"):
            if not is_done(each):
                own, lowered = self._types[each], _converted(self._operation(each), self.kind_of(each))
                wraps = own and own.wraps and not each.varies and lowered.kind in "iu"
                self._lowered[each] = node("wrap", lowered, kind=lowered.kind) if wraps else lowered
        return self._operand(value, kind)

    def _operand(self, value: Node, kind: str) -> Node:
        if (number := constant_value(value)) is not None:
            return constant(float(number) if kind == "f" else int(number), kind)
        if self._is_given(value):
            leaf = self._given(value, "f" if kind == "b" else kind)
            return node("not_equal", leaf, constant(0.0)) if kind == "b" else leaf
        if kind == "f":
            # What is only wanted as a float need not pass through an integer.
            source, offset = unshifted(value)
            if source.operation == "field":
                return shift(source, offset)
            if (
                value.operation == "cast"
                and value.detail.itemsize >= 4
                and not self._types[value.operands[0]]
            ):
                return node("trunc", self._operand(value.operands[0], "f"))
        return _converted(self._lowered[value], kind)

    def _operation(self, each: Node) -> Node:
        name, own = each.operation, self.kind_of(each)
        if name in ("field", "index"):
            return node(name, detail=each.detail, kind="f" if own == "f" else "i")
        if name == "to_float":
            return self._operand(each.operands[0], "f")
        if name == "cast":
            return self._cast(each)
        if name == "like":
            return self._like(each)
        if name in ("sample", "gather", "lookup", "random", "solve", "store"):
            return self._indirect(each)
        if name == "broadcast" and each.operands[0].varies:
            return self._operand(each.operands[0], own)
        if name in ("shift", "stage", "broadcast", "reduce"):
            return node(name, self._operand(each.operands[0], own), detail=each.detail, kind=own)
        values = [operand for operand in each.operands if operand.kind != "b"]
        is_whole = self._types[each] is not None and (each.kind != "b" or all(map(self._types.get, values)))
        kind = self._working_kind(each, values) if is_whole and name not in operations.TESTS else "f"
        operands = [self._operand(operand, "b" if operand.kind == "b" else kind) for operand in each.operands]
        if name == "invert":
            source = self._types[values[0]]
            assert source
            return node(
                "subtract",
                constant(all_ones(source) * (1.0 if kind == "f" else 1), kind),
                *operands,
                kind=kind,
            )
        if kind == "f":
            return node(name, *operands)
        if name in _ROUNDINGS or (name, kind) == ("absolute", "u"):
            return operands[0]
        if name == "sign":
            at_most_one = node("minimum", operands[0], constant(1, kind), kind=kind)
            return node("maximum", at_most_one, constant(-(kind == "i"), kind), kind=kind)
        if name == "absolute":
            return node("maximum", operands[0], node("negative", operands[0], kind=kind), kind=kind)
        return node(_INTEGER_NAMES.get(name, name), *operands, kind=kind)

    def _indirect(self, each: Node) -> Node:
        """Lowers an operation that reads or draws values, whose operands are floats unless said here."""
        name, kind = each.operation, self.kind_of(each)
        kinds = ["f"] * len(each.operands)
        if name == "random":
            kinds = [*map(self.kind_of, each.operands[:3]), "i", "i"]
        elif name == "gather":
            kinds[0] = kind
        operands = [*map(self._operand, each.operands, kinds)]
        if name == "sample" and operands[0].operation == "convert":
            stage = each.operands[0]
            operands[0] = node("stage", self._operand(stage.operands[0], "f"), detail=stage.detail)
        elif name == "gather" and operands[0].operation == "convert":
            (operands[0],) = operands[0].operands
            kind = operands[0].kind
        return node(name, *operands, detail=each.detail, kind=kind)

    def _working_kind(self, each: Node, values: list[Node]) -> str:
        """Returns the kind in which an operation on integers is exact."""
        involved = [*values, each]
        kinds = set(map(self.kind_of, involved))
        if "u" in kinds and all(own.low >= 0 for value in involved if (own := self._types[value])):
            return "u"
        return "i" if kinds & {"i", "u"} or each.operation in operations.BITWISE else "f"

    def _like(self, each: Node) -> Node:
        """Gives a value the type and the shape of its model."""
        fill, kind = each.operands[0], self.kind_of(each)
        if (own := self._types[each]) is None or self._types[fill]:
            value = self.lower(fill, kind)
        elif own.low == own.high:
            value = constant(float(own.low) if kind == "f" else own.low, kind)
        else:
            whole = "i" if kind == "f" else kind
            value = _converted(node("saturate", self.lower(fill, "f"), kind=whole), kind)
        return node("broadcast", value, kind=kind) if each.varies and not fill.varies else value

    def _cast(self, each: Node) -> Node:
        """Truncates a float, and wraps what the type cannot hold, as NumPy does."""
        (source,), target = each.operands, Integers.of(each.detail)
        own = self._types[source]
        if own and own.fits(each.detail):
            return self._operand(source, self.kind_of(each))
        kind = "i" if target.fits(np.dtype("i8")) else "u"
        whole = (
            self._operand(source, kind) if own else node("saturate", self._operand(source, "f"), kind=kind)
        )
        if each.detail.itemsize == 8:
            return whole
        low, span = constant(target.low, "i"), constant(target.high - target.low, "i")
        return node(
            "add", node("bitwise_and", node("subtract", whole, low, kind="i"), span, kind="i"), low, kind="i"
        )


def _converted(value: Node, kind: str) -> Node:
    if value.kind == kind:
        return value
    if value.kind == "b":
        return _converted(node("to_number", value), kind)
    # Going back to integers undoes a conversion, since only floats that are exact get this far.
    if value.operation == "convert" and value.operands[0].kind == kind != "f":
        return value.operands[0]
    return node("convert", value, kind=kind)
