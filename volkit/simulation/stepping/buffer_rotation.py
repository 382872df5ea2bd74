"""Buffer rotation: decides which grid each of a step's outputs goes to, so that no field is ever copied."""

from collections.abc import Sequence
from typing import TypeVar

from volkit.stencils.graph.expression import Expression

T = TypeVar("T")


class BufferRotation:
    """How the grids change roles in one step.

    The n evolving fields take the first n slots, and spare grids the rest. An output that is a bare evolving
    field takes over that field's grid. The others are `computed`, by `expression`, into the slots `targets`.
    A target is a grid whose values die with this step, if it is not read, or if `in_place` is allowed and
    none of its neighbours is read. Otherwise it is a spare.
    """

    def __init__(self, expression: Expression, in_place: bool) -> None:
        self._count = count = len(expression.outputs)
        sources: dict[int, int] = {}
        for output, result in enumerate(expression.outputs):
            bare = result.operation == "read" and result.detail.offset == (0, 0, 0)
            if bare and result.detail.argument < count and result.detail.argument not in sources.values():
                sources[output] = result.detail.argument
        # A kernel needs an output, so a stencil that only swaps fields copies one of them.
        if len(sources) == count:
            del sources[0]
        self.computed = [output for output in range(count) if output not in sources]
        self.expression = Expression(tuple(expression.outputs[output] for output in self.computed))

        dying = [slot for slot in range(count) if slot not in sources.values()]
        reusable = [
            slot
            for slot in dying
            if slot not in self.expression.fields or (in_place and self.expression.read_only_at_centre(slot))
        ]
        self.spares = len(dying) - len(reusable)
        self.targets = [*reusable, *range(count, count + self.spares)]
        self.in_place = tuple(pair for pair in enumerate(reusable) if pair[1] in self.expression.fields)
        sources |= dict(zip(self.computed, self.targets, strict=True))
        self._order = [
            *(sources[slot] for slot in range(count)),
            *(each for each in dying if each not in reusable),
        ]

    def buffer_swaps(self, names: Sequence[str]) -> tuple[tuple[str, str], ...]:
        """Returns the rotation as `Specification.buffer_swaps`, for a kernel that takes several steps.

        It is empty if a field passes through a slot that the kernel has no argument for.
        """
        given = {slot: f"out{number}" for number, slot in enumerate(self.targets)}
        given |= {slot: names[slot] for slot in self.expression.fields if slot < self._count}
        if len(given) < len(self._order):
            return ()
        return tuple((given[slot], given[source]) for slot, source in enumerate(self._order))

    def rotated(self, slots: Sequence[T]) -> list[T]:
        """Returns what the slots hold after a step."""
        return [slots[source] for source in self._order] + list(slots[len(self._order) :])
