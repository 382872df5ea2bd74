"""Gives each value that a program stores a grid, by liveness, so that no field is copied and few grids exist.

A slot holds one grid. The first slots are the arguments, by position, and the rest are spare grids.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from volkit.opencl.voxels.storage import MemoryLayout
from volkit.stencils.codegen.accessors import packs_words
from volkit.stencils.graph.nodes import CENTRE, Offset
from volkit.stencils.graph.specification import Gaps, Operand
from volkit.stencils.program.passes import Grid, Pass, Result
from volkit.stencils.program.program import Program

T = TypeVar("T")


class GridType(NamedTuple):
    """What two grids must have in common for one to take the other's place."""

    dtype: np.dtype
    layout: MemoryLayout
    margin: Offset
    gaps: Gaps


class PassSlots(NamedTuple):
    """The slots that one pass reads and writes."""

    reads: tuple[int, ...]
    writes: tuple[int, ...]

    @property
    def in_place(self) -> tuple[tuple[int, int], ...]:
        """The pairs of an output and the input that it overwrites."""
        return tuple((n, self.reads.index(slot)) for n, slot in enumerate(self.writes) if slot in self.reads)


class GridSlots:
    """The slots of one program, which has `count` arguments.

    If it `overwrites` them, the grid of an evolving argument is reused once its values are dead. Otherwise
    each result has a spare to itself. `results` has each result's slot, by position.
    """

    def __init__(self, program: Program, count: int, overwrites: bool) -> None:
        self.count, self._overwrites = count, overwrites
        self._evolving = {
            each.position: GridType(each.dtype, each.layout, CENTRE, each.gaps) for each in program.results
        }
        self._types = dict(self._evolving) if overwrites else {}  # of the slots that may be reused
        self.spares: list[GridType] = []
        self.passes: list[PassSlots] = []
        self.results = dict(program.moved)
        slot_of: dict[Grid, int] = {
            grid: grid for each in program.passes for grid in each.reads if isinstance(grid, int)
        }
        for number, each in enumerate(program.passes):
            later = {
                slot_of[grid]
                for other in program.passes[number + 1 :]
                for grid in other.reads
                if grid in slot_of
            }
            reads = tuple(slot_of[grid] for grid in each.reads)
            dead = [slot for slot in self._types if slot not in later and slot not in self.results.values()]
            free = [slot for slot in dead if slot not in reads or _may_overwrite(each, reads, slot)]
            # A result takes its own argument's grid if it can, so those choose first.
            for grid, output in sorted(
                zip(each.writes, each.spec.outputs, strict=False),
                key=lambda pair: not (isinstance(pair[0], Result) and pair[0].position in free),
            ):
                usable = [
                    slot
                    for slot in free
                    if slot not in reads or _works_in_place(each, output, reads.index(slot))
                ]
                slot_of[grid] = slot = self._take(
                    grid,
                    GridType(output.dtype, output.layout, output.margin, program.turned(output.gaps)),
                    usable,
                )
                free = [other for other in free if other != slot]
            self.passes.append(PassSlots(reads, tuple(slot_of[grid] for grid in each.writes)))
        self._order = self._rotation()

    def _take(self, grid: Grid, kind: GridType, free: list[int]) -> int:
        own = grid.position if isinstance(grid, Result) else None
        is_private = own is not None and not self._overwrites
        fitting = [slot for slot in free if self._types[slot] == kind and not is_private]
        if fitting:
            slot = own if own is not None and own in fitting else fitting[-1]
        else:
            slot = self.count + len(self.spares)
            self.spares.append(kind)
            self._types |= {} if is_private else {slot: kind}
        if own is not None:
            self.results[own] = slot
        return slot

    def _rotation(self) -> list[int]:
        """Returns the slot from which each slot takes its grid after a step."""
        order = [self.results.get(slot, slot) for slot in range(self.count + len(self.spares))]
        taker = {slot: position for position, slot in self.results.items()}
        # A spare that holds a result gets the grid at the end of its own chain, so that arrangements soon
        # recur.
        for spare in taker.keys() - self._evolving.keys():
            freed = spare
            while freed in taker:
                freed = taker[freed]
            order[spare] = freed
        return order

    def rotated(self, slots: Sequence[T]) -> list[T]:
        """Returns what the slots hold after a step, which gives each evolving argument its new values."""
        return [*[slots[source] for source in self._order], *slots[len(self._order) :]]

    def buffer_swaps(self, only: Pass) -> tuple[tuple[str, str], ...]:
        """Returns the rotation as `Specification.buffer_swaps`, for a program of one pass.

        It is empty if a field passes through a slot that the kernel has no argument for.
        """
        (slots,), spec = self.passes, only.spec
        names = {
            slot: each.name
            for slot, each in zip((*slots.writes, *slots.reads), (*spec.outputs, *spec.fields), strict=True)
        }
        moving = [*self._evolving, *range(self.count, len(self._order))]
        if len(set(slots.reads)) < len(slots.reads) or not all(slot in names for slot in moving):
            return ()
        return tuple((names[slot], names[self._order[slot]]) for slot in moving)


def _may_overwrite(each: Pass, reads: tuple[int, ...], slot: int) -> bool:
    """Returns whether a pass reads a slot only at the voxels that the same item writes."""
    spec = each.spec
    is_plain = not spec.stages and spec.overhang == CENTRE and not spec.uses_images
    return is_plain and reads.count(slot) == 1 and spec.expression.read_only_at_centre(reads.index(slot))


def _works_in_place(each: Pass, output: Operand, position: int) -> bool:
    return not packs_words(each.spec, output) and each.spec.fields[position].kind == output.kind
