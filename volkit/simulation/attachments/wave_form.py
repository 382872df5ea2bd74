"""Finds out from a step's graph whether it is the wave equation that a PML corrects, and with which weights.

The graph is evaluated on the host for one voxel, with an impulse at each neighbour in turn.
"""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from volkit.errors import InputError
from volkit.stencils.difference_weights import exact_weights
from volkit.stencils.graph.expression import Expression, Read
from volkit.stencils.graph.nodes import CENTRE, Node, node, rewritten, with_operands
from volkit.stencils.program.evaluation import Evaluator
from volkit.stencils.program.expansion import expanded
from volkit.stencils.program.lowering import Lowering
from volkit.stencils.program.typed_step import TypedStep

_TOLERANCE = 1e-5  # weights may have been rounded to float32
_MAX_ACCURACY = 16
_LEAVES = ("read", "index", "number")


class WaveForm(NamedTuple):
    """The second difference along one axis: its accuracy, and its `scale`, which is dt / spacing."""

    accuracy: int
    scale: float


class WaveStep:
    """A step that should start with a wave and the wave before. `velocity` is that argument's position."""

    def __init__(self, step: TypedStep, velocity: int) -> None:
        lowering = Lowering(
            step.types,
            np.dtype(np.float64),
            lambda each: not each.varies and each.operation in ("number", "reduce"),
            _leaf,
        )
        fields = [node("field", detail=position) for position in range(max(step.fields) + 1)]
        expression = Expression(expanded([lowering.lower(each, "f") for each in step.outputs[:2]], fields))
        self._leaves = [each for each in expression.nodes if each.operation in _LEAVES]
        self._velocity, self._reads = velocity, [read for read in expression.reads if read.argument < 2]

        def numbered(old: Node, operands: list[Node]) -> Node:
            is_leaf = old.operation in _LEAVES
            return (
                node("number", detail=self._leaves.index(old), kind=old.kind)
                if is_leaf
                else with_operands(old, operands)
            )

        self._evaluate = Evaluator(rewritten(expression.outputs, numbered))

    def along(
        self, axis: int, arguments: Sequence[object], fixed: Container[int], fastest: float
    ) -> WaveForm:
        """Returns the form along an axis, or raises.

        Of the numbers, only those at the positions `fixed` never change.
        """
        random, forms = np.random.default_rng(0), []
        for speed in (fastest or 1.0) * np.array([1, 0.6]):
            weights = self._weights(arguments, fixed, speed, random)
            forms.append(_second_difference(weights, axis, speed))
        if not np.isclose(forms[0].scale, forms[1].scale, rtol=_TOLERANCE, atol=0):
            raise _misfit("its Laplacian's factor is not the velocity squared times a constant")
        return forms[0]

    def _weights(
        self, arguments: Sequence[object], fixed: Container[int], speed: float, random: np.random.Generator
    ) -> dict[Read, float]:
        """Returns the weight of each read of the two waves, in the new wave."""
        count = len(self._reads)
        mixture = random.normal(size=count)
        trials = np.column_stack([np.eye(count), mixture, np.zeros(count)])

        def value(leaf: Node) -> object:
            if leaf.operation == "read" and leaf.detail.argument < 2:
                return trials[self._reads.index(leaf.detail)]
            if leaf.operation == "read" and leaf.detail == Read(self._velocity, CENTRE):
                return speed
            return (
                arguments[leaf.detail]
                if leaf.operation == "number" and leaf.detail in fixed
                else random.uniform(1, 9)
            )

        with np.errstate(all="ignore"):
            new, kept = (
                np.broadcast_to(each, count + 2) for each in self._evaluate([*map(value, self._leaves)])
            )
            *weights, mixed = new[:-1] - new[-1]
        if Read(0, CENTRE) not in self._reads or not np.array_equal(
            kept, trials[self._reads.index(Read(0, CENTRE))]
        ):
            raise _misfit("its second result is not its first argument")
        if not np.isclose(mixed, np.dot(weights, mixture), rtol=_TOLERANCE, atol=_TOLERANCE):
            raise _misfit("it is not linear")
        return dict(zip(self._reads, weights, strict=True))


def _leaf(value: Node, kind: str) -> Node:
    return node("number", detail=value.detail if value.operation == "number" else value, kind=kind)


def _second_difference(weights: dict[Read, float], axis: int, speed: float) -> WaveForm:
    own = {read.offset: weight for read, weight in weights.items() if read.argument == 0}
    before = {read.offset: weight for read, weight in weights.items() if read.argument == 1}
    if before.keys() != {CENTRE} or not np.allclose(
        [before[CENTRE], sum(own.values())], [-1, 2], rtol=_TOLERANCE
    ):
        raise _misfit("it does not start from 2 * u - prev")
    taps = {offset[axis]: weight for offset, weight in own.items() if offset[axis] and weight}
    is_mixed = any(offset[axis] and np.count_nonzero(offset) > 1 for offset in own)
    accuracy = 2 * max(map(abs, taps), default=0)
    if taps and not is_mixed and accuracy <= _MAX_ACCURACY:
        exact = {offset: float(weight) for offset, weight in exact_weights(2, accuracy, 0).items() if offset}
        factors = [taps.get(offset, 0) / weight for offset, weight in exact.items()]
        if factors[0] > 0 and np.allclose(factors, factors[0], rtol=_TOLERANCE, atol=0):
            return WaveForm(accuracy, float(np.sqrt(factors[0]) / speed))
    raise _misfit("it has no central second difference along the layer's axis")


def _misfit(cause: str) -> InputError:
    return InputError(
        f"An absorbing layer does not fit this stencil: {cause}. It needs the form "
        "2 * u - prev + (velocity * dt) ** 2 * vk.fd.laplacian(u, accuracy, spacing), u."
    )
