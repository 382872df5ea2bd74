"""Wavefront tiling, the temporal blocking of CPUs: several passes run on each tile while it is in cache.

Each pass's tile lies one radius behind that of the pass before. So all that it reads is ready, and what it
overwrites has been read for the last time. Along an axis that wraps, the first tile shrinks from both sides
instead, and the last one goes round the end to fill the gap.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product

from volkit.boxes import Box
from volkit.simulation.attachments.hook import StepHook
from volkit.simulation.stepping.grids import Slots
from volkit.simulation.stepping.strategy import StepContext, Strategy
from volkit.stencils.execution.planning import ProgramPlan, plan_program
from volkit.stencils.program.program import Program

MAX_STEPS = 16
_MAX_COST = 200
CACHE_SHARE = 0.45  # how much of the cache a tile may fill

_Order = list[tuple[int, int, Box]]  # for each launch: its step, counted from 0, its pass and its box


class WavefrontTiling(Strategy):
    """Runs the passes of one or more steps tile by tile."""

    @classmethod
    def if_suitable(cls, context: StepContext, plan: ProgramPlan) -> "WavefrontTiling | None":
        program, is_large = plan.program, context.grids.nbytes > context.runtime.capabilities.cache_size
        steps = min(
            context.fuse or (_default_steps(program) if is_large else 1), context.max_steps, MAX_STEPS
        )
        if (
            program.reduces
            or not (program.passes and program.is_local)
            or (steps == 1 and not (is_large and _passes_gain_by_sharing(program)))
        ):
            return None
        tiled = plan_program(context.runtime, program, plan.path, overwrites=True, launch_mode="wavefront")
        what = f"{steps} steps at a time" if steps > 1 else f"a step's {len(program.passes)} passes"
        reason = f"{what} run on each tile while it is in cache"
        return cls(context, replace(tiled, reason=reason), steps) if tiled else None

    def __init__(self, context: StepContext, plan: ProgramPlan, steps: int) -> None:
        self._context, self._program, self.steps = context, plan.program, steps
        self.launcher = self.single = context.launcher(plan)
        self._orders: dict[bool, tuple[_Order, _Order]] = {}

    def prepare(self, step: int, hooks: Sequence[StepHook]) -> bool:
        return all(each.prepare(step, self.steps) for each in hooks)

    def run(self, slots: Slots, step: int, hooks: Sequence[StepHook]) -> Slots:
        launcher, count, by_step = self.launcher, len(self._program.passes), [slots]
        for _ in range(self.steps):
            by_step.append(launcher.plan.slots.rotated(by_step[-1]))
        numbers = [[each] for each in self._context.numbers.take(step, self.steps)]
        between, after = (hooks, ()) if self.steps > 1 else ((), hooks)
        # A hook lags like a further pass if its grid is still being read, in the same step, around the tile.
        lags = any(count > 1 or each.slot in self._program.moved for each in between)
        if lags not in self._orders:
            self._orders[lags] = self._order(count + lags)
        self._context.domain.await_row_ends()
        for order in self._orders[lags]:
            for substep, number, box in order:
                if number < count:
                    launcher.enqueue(number, by_step[substep], numbers[substep], step + substep, box)
                for hook in between if number == count - 1 + lags else ():
                    hook.apply(by_step[substep + 1], step + substep, box)
            self._context.domain.await_halo()
        for hook in after:
            hook.apply(by_step[-1], step)
        return by_step[-1]

    def _order(self, phases: int) -> tuple[_Order, _Order]:
        """Returns the launches of the interior and those of the rim, for steps of so many passes."""
        program, domain, launches = self._program, self._context.domain, self.steps * phases
        reach = program.turned(tuple(max(each.inset[axis] for each in program.passes) for axis in (0, 1)))
        insets = [[(launch + 1) * each for each in reach] for launch in range(launches)]
        depth, height, _ = program.problem.shape
        cache_size = self._context.runtime.capabilities.cache_size / domain.processes
        rows = CACHE_SHARE * cache_size / self._context.grids.nbytes * depth * height
        planes, own_rows, _ = map(len, domain.own)
        lengths = _tile_shape(planes, own_rows, rows, launches * reach[0])
        along_z, along_y = (
            skewed_tiles(size, lengths[axis], reach[axis], launches, program.wraps[axis] and not is_cut)
            for axis, (size, is_cut) in enumerate(zip((planes, own_rows), domain.is_cut, strict=False))
        )
        interior = [
            (*divmod(launch, phases), part)
            for y_tile, z_tile in product(along_y, along_z)
            for launch in range(launches)
            for box in product(z_tile[launch], y_tile[launch])
            for part in domain.interior(box, insets[launch])
        ]
        halos = [*(program.turned(each.halo) for each in program.passes), (0, 0, 0)]
        rim = [
            (substep, number, box)
            for launch, (substep, number) in enumerate(product(range(self.steps), range(phases)))
            for box in domain.rim(domain.margin(self.steps - 1 - substep, halos[number]), insets[launch])
        ]
        return interior, rim


def _default_steps(program: Program) -> int:
    """Returns how many steps to block together.

    That is 1 for a step with many reads or operations, which is bound by the core.
    """
    if len(program.passes) != 1:
        return 1
    spec = program.passes[0].spec
    is_light = (
        not spec.expression.sums
        and len(spec.expression.reads) <= 8 * len(spec.fields)
        and spec.expression.cost <= _MAX_COST
        and max(spec.reach[:2]) <= 1
    )
    return (MAX_STEPS if len(spec.fields) == 1 else MAX_STEPS // 2) if is_light else 1


def _passes_gain_by_sharing(program: Program) -> bool:
    """Returns whether the passes of a single step should share their tiles.

    Under a wider stencil, every core reads most of a tile. That gains nothing, and it halves the speed if the
    cores do not share their last cache.
    """
    return len(program.passes) > 1 and all(max(each.spec.reach[:2]) <= 1 for each in program.passes)


def _tile_shape(depth: int, height: int, rows_in_cache: float, lag: int) -> tuple[int, int]:
    """Returns a tile's planes and rows. It has whole planes if they fit, since those are contiguous."""
    planes = min(2 * max(lag, 4), depth)
    rows = height if planes * height <= rows_in_cache else max(int(rows_in_cache / planes), 4)
    rows = math.ceil(height / math.ceil(height / rows))
    return max(int(rows_in_cache / rows) - lag, 2), rows


def skewed_tiles(size: int, length: int, reach: int, steps: int, wraps: bool) -> list[list[list[range]]]:
    """Cuts an axis into tiles.

    Returns, for each tile and each of the `steps` passes, the ranges that it writes.
    """
    lag = steps * reach
    cuts = [0, *range(max(length, 2 * lag + 1) if wraps else length, size, length), size]
    if len(cuts) == 2:
        return [[[range(size)]] * steps]
    tiles = []
    for first, end in pairwise(cuts):
        by_step = []
        for step in range(steps):
            behind = (step + 1) * reach
            start = max(first - behind, 0) if first else behind * wraps
            sides = (
                [range(start, end - behind)] if end < size else [range(start, size), range(behind * wraps)]
            )
            by_step.append([side for side in sides if side])
        tiles.append(by_step)
    return tiles
