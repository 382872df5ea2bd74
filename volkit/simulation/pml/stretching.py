"""Writes a convolutional PML into a step's graph.

Along a layer's axis, each first derivative d becomes d + psi, where the memory variable psi follows d:

    psi = decay * psi + gain * d

The wave equation's second derivative gains psi' + zeta, where psi follows u' and zeta follows u'' + psi'.
"""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from operator import add
from typing import NamedTuple

from volkit.stencils.difference_weights import exact_weights
from volkit.stencils.graph.nodes import SIZES, Node, node, rewritten, shift, with_operands
from volkit.stencils.program.extended_numbers import returned_value
from volkit.stencils.tracing.tracer import Tracer, apply

_REFLECTION = 1e-6  # of a head-on wave, if the layer were continuous; slanting waves need the excess
_FREQUENCY_SHIFT = 0.02  # for each cell crossed; it lets static fields decay, which would otherwise drift

# This has the cells of an axis's low and high layer, of which one may be 0.
Cells = tuple[int, int]


class Variable(NamedTuple):
    """A memory variable of the layers of one axis. It lies `stagger` along the axis from its voxel."""

    axis: int
    stagger: float


class Stretching:
    """Collects the memory `variables` of a step, their `new_values`, and the `numbers` that those take.

    `as_field` and `as_number` give the leaf for each by its place in those lists.
    """

    def __init__(self, as_field: Callable[[int], Node], as_number: Callable[[int], Node]) -> None:
        self._as_field, self._as_number = as_field, as_number
        self.variables: list[Variable] = []
        self.new_values: list[Node] = []
        self.numbers: list[float] = []
        self._axes: dict[int, tuple[Cells, list[Tracer], Tracer, Tracer]] = {}

    def add_axis(self, axis: int, cells: Cells, courant: float) -> None:
        """Adds an axis's layers, for waves that cross at most `courant` cells in a step."""
        strongest = [-math.expm1(-courant * 1.5 * math.log(1 / _REFLECTION) / (each or 1)) for each in cells]
        leak = courant * _FREQUENCY_SHIFT
        peak = max(each for each, count in zip(strongest, cells, strict=True) if count)
        gains = [self._number(-each) for each in strongest]
        self._axes[axis] = cells, gains, self._number(1 - leak), self._number(1 - leak / peak if peak else 1)

    def _number(self, value: float) -> Tracer:
        self.numbers.append(float(value))
        return Tracer(self._as_number(len(self.numbers) - 1))

    def _remembered(self, derivative: Tracer, variable: Variable) -> Tracer:
        """Adds a memory variable that follows a derivative, and returns its new value."""
        cells, gains, decay, slope = self._axes[variable.axis]
        place = Tracer(node("index", detail=variable.axis)) + float(variable.stagger)
        last = Tracer(node("number", detail=SIZES[variable.axis])) - 1.0
        inwards = (cells[0] - place, place - (last - cells[1]))
        depths = [
            apply("fmin", apply("fmax", each * (1 / count), 0.0), 1.0) if count else None
            for each, count in zip(inwards, cells, strict=True)
        ]
        gain = reduce(
            add, (own * depth * depth for own, depth in zip(gains, depths, strict=True) if depth is not None)
        )
        new = (decay + slope * gain) * Tracer(self._as_field(len(self.variables))) + gain * derivative
        self.variables.append(variable)
        # What neighbours read must not be the returned value itself, or it would have to be stored first.
        self.new_values.append(node("store", new.node))
        return new

    def first_order(
        self, outputs: tuple[Node, ...], derivatives: Mapping[Node, Variable]
    ) -> tuple[Node, ...]:
        """Returns the outputs with these derivatives stretched."""

        def stretched(old: Node, operands: list[Node]) -> Node:
            new = Tracer(with_operands(old, operands))
            return (new + self._remembered(new, derivatives[old]) if old in derivatives else new).node

        return rewritten(outputs, stretched)

    def second_order(
        self, outputs: tuple[Node, ...], velocity: Node, forms: Mapping[int, tuple[int, float]]
    ) -> tuple[Node, ...]:
        """Returns the outputs of a wave equation, which has this accuracy and dt / spacing along each axis."""
        u, terms = Tracer(node("field", detail=0)), []
        for axis, (accuracy, scale) in forms.items():
            flux = _flux(u, axis, accuracy)
            psi = self._remembered(flux, Variable(axis, 0.5))
            slope = psi - _at(psi, axis, -1)
            zeta = self._remembered(flux - _at(flux, axis, -1) + slope, Variable(axis, 0))
            terms.append(self._number(scale**2) * (slope + zeta))
        correction = Tracer(velocity) * Tracer(velocity) * reduce(add, terms)
        target = returned_value(outputs[0])
        target = target.operands[0] if target.operation == "stage" else target
        return rewritten(
            outputs,
            lambda old, operands: (
                (Tracer(old) + correction).node if old is target else with_operands(old, operands)
            ),
        )


def _at(value: Tracer, axis: int, offset: int) -> Tracer:
    return Tracer(shift(value.node, (offset * (axis == 0), offset * (axis == 1), offset * (axis == 2))))


def _flux(u: Tracer, axis: int, accuracy: int) -> Tracer:
    """Returns the slope half a voxel up the axis, whose plain difference is the second one of that accuracy."""
    weights, radius = exact_weights(2, accuracy, 0), accuracy // 2
    return reduce(
        add,
        (
            float(sum(weights[k] for k in range(far, radius + 1))) * (_at(u, axis, far) - _at(u, axis, 1 - far))
            for far in range(1, radius + 1)
        ),
    )
