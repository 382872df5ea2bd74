"""Queues a stencil's steps, singly or fused, on grids that it rotates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Shape
from volkit.errors import DeviceMemoryError
from volkit.opencl import field as fields
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.field import Field
from volkit.opencl.voxels.storage import MemoryLayout, Storage
from volkit.simulation.attachments.hook import Hook
from volkit.simulation.stepping import source_fixup, wavefront_tiling
from volkit.simulation.stepping.buffer_rotation import Rotation
from volkit.simulation.stepping.finite_check import FiniteCheck
from volkit.simulation.stepping.launches import Launches
from volkit.simulation.stepping.online_tuning import OnlineTuning
from volkit.stencils.execution.launching import Box
from volkit.stencils.execution.planning import (
    Plan,
    make_pass_plan,
    make_plan,
    make_repeating_plan,
    make_wavefront_plan,
)
from volkit.stencils.graph.boundaries import Faces
from volkit.stencils.graph.expression import Expression
from volkit.stencils.graph.specification import Operand, Specification
from volkit.stencils.schedules import temporal_blocking
from volkit.stencils.stencil import Trace

_NEAREST = (("nearest", "nearest"),) * 3
_ONE_CORE_OPERATIONS = 1 << 20
_REPEATS = 16


@dataclass(frozen=True)
class StepperOptions:
    rules: dict[int, Faces[str]]
    constants: dict[int, Faces[float]]
    path: str
    fuse: int | None  # the most steps for one pass over memory; None for as many as pay
    watched: bool
    most_fused: int = wavefront_tiling.MAX_STEPS  # whatever `fuse` says


def most_fused(runtime: Runtime, fuse: int | None) -> int:
    most = wavefront_tiling.MAX_STEPS if runtime.capabilities.is_cpu else temporal_blocking.MAX_STEPS
    return min(fuse or most, most)


class Stepper:
    """`values` are the stencil's arguments, by position. Between `begin` and `end` it holds their grids."""

    def __init__(
        self,
        runtime: Runtime,
        traced: Trace,
        values: Sequence[Any],
        options: StepperOptions,
    ) -> None:
        self._runtime, self._options, self._names = runtime, options, traced.names
        self._shape: Shape = values[0].shape
        self._dtype, self._count = values[0].dtype, len(traced.expression.outputs)
        self._field_bytes = sum(
            math.prod(each.shape) * each.dtype.itemsize for each in values if isinstance(each, Field)
        )
        self._rotation = rotation = Rotation(traced.expression, overwriting=True)
        spec = replace(self._specify(rotation.expression, values), in_place=rotation.in_place)
        if self._suits_one_core(rotation.expression):
            spec = replace(spec, turn=rotation.turn(self._names))
        self.plan = make_plan(runtime, spec, self._shape, options.path)
        self._form = MemoryLayout.IMAGE if self.plan.path == "image" else MemoryLayout.PADDED
        if self._form is MemoryLayout.IMAGE:
            self._rotation = rotation = Rotation(traced.expression, overwriting=False)
        self._spares = self._grids(rotation.spares)
        self.alarms = FiniteCheck(runtime)
        self._single = self._launches(self.plan, rotation.targets, rotation.computed)
        self._pass: Launches | None = None
        self._patches: dict[tuple[Hook, ...], list[list[Box]]] = {}
        self._repeats: Launches | None = None
        self._wavefront: list[tuple[int, Box]] = []
        self.fused = 1
        if spec.turn:
            self.fused = min(options.fuse or _REPEATS, _REPEATS)
            self.plan = make_repeating_plan(self.plan, self.fused)
            self._repeats = self._launches(self.plan, rotation.targets, rotation.computed)
        elif self.plan.path == "buffer" and 1 not in (options.fuse, options.most_fused):
            if runtime.capabilities.is_cpu:
                self._plan_wavefront()
            else:
                self._plan_pass(self._specify(traced.expression, values))
        self._read = sorted(position for position in traced.expression.fields if position >= self._count)
        self._slots: list[Storage] = []
        self._known: set[object] = set()
        self._tuning = OnlineTuning(runtime, self.plan, self._shape, self.fused, possible=not spec.turn)

    def _suits_one_core(self, expression: Expression) -> bool:
        """Whether a step is so short that its launch, and sharing it between cores, would be much of it."""
        capabilities, voxels = self._runtime.capabilities, math.prod(self._shape)
        return (
            capabilities.is_cpu
            and not capabilities.checked
            and self._options.path in ("auto", "buffer")
            and self._options.fuse != 1
            and not expression.sums
            and voxels * expression.cost <= _ONE_CORE_OPERATIONS
            and 2 * self._count * voxels * self._dtype.itemsize <= capabilities.cache_size
        )

    def _specify(self, expression: Expression, values: Sequence[Any]) -> Specification:
        inputs = []
        for position in sorted(expression.fields):
            field = values[position]
            broadcast = tuple(own != whole for own, whole in zip(field.shape, self._shape, strict=True))
            # The rule of such a field never shows, and this one keeps every read in its own item's rows.
            rules = _NEAREST if expression.read_only_at_centre(position) else self._options.rules[position]
            inputs.append(
                (position, Operand(self._names[position], field.dtype, MemoryLayout.PADDED, broadcast, rules))
            )
        outputs = tuple(
            Operand(f"out{number}", self._dtype, MemoryLayout.PADDED)
            for number in range(len(expression.outputs))
        )
        real = np.result_type(np.float32, self._dtype)
        return Specification(
            expression, self._names, tuple(inputs), outputs, real, watched=self._options.watched
        )

    def _grids(self, count: int) -> list[Storage]:
        return [Storage.empty(self._runtime, self._shape, self._dtype, self._form) for _ in range(count)]

    def _launches(self, plan: Plan, targets: Sequence[int], computed: Sequence[int]) -> Launches:
        alarms = self.alarms.watch(computed) if self._options.watched else None
        return Launches(self._runtime, plan, self._shape, self._options.constants, targets, alarms)

    def _use(self, plan: Plan) -> None:
        """Changes to another tuning of the plan."""
        (self._pass or self._single).use(plan)
        self.plan = plan

    def _bytes_held(self, spares: int) -> int:
        return int(self._field_bytes + spares * math.prod(self._shape) * self._dtype.itemsize)

    def _scratch(self, count: int, spares: int) -> list[Storage] | None:
        """`count` grids beside that many `spares`, if there is room."""
        if self._bytes_held(spares + count) > 0.8 * self._runtime.capabilities.memory:
            return None
        try:
            return self._grids(count)
        except DeviceMemoryError:
            return None

    def _plan_wavefront(self) -> None:
        sizes = self._bytes_held(len(self._spares)), self._runtime.capabilities.cache_size
        wanted = self._options.fuse or wavefront_tiling.paying_steps(self.plan._spec, *sizes)
        if (steps := min(wanted, self._options.most_fused, wavefront_tiling.MAX_STEPS)) > 1:
            self.fused, self._wavefront = steps, self._wavefront_order(steps, *sizes)
            self._use(make_wavefront_plan(self._runtime, self.plan, self._shape, steps))

    def _wavefront_order(self, steps: int, grid_bytes: int, cache_size: int) -> list[tuple[int, Box]]:
        spec = self.plan._spec
        return wavefront_tiling.order(
            spec, self._shape, wavefront_tiling.wrapping(spec), steps, grid_bytes, cache_size
        )

    def _plan_pass(self, spec: Specification) -> None:
        """A pass cannot work in place, so it needs a spare for every evolving field."""
        plan = make_pass_plan(self._runtime, spec, self._shape, self._options.fuse)
        if isinstance(plan, Plan) and plan._schedule.steps > self._options.most_fused:
            plan = make_pass_plan(self._runtime, spec, self._shape, self._options.most_fused)
        if isinstance(plan, Plan):
            more = self._scratch(self._count - len(self._spares), len(self._spares))
            self._spares += more or []
            plan = "there is no room for more grids" if more is None else plan
        if isinstance(plan, str):
            self.plan = replace(self.plan, reason=f"{self.plan.reason}; steps are not fused, since {plan}")
            return
        self.plan, self.fused = plan, plan._schedule.steps
        self._pass = self._launches(plan, range(self._count, 2 * self._count), range(self._count))

    def begin(self, values: Sequence[Any]) -> None:
        """Takes the grids as they are now: the user may have changed or shared them since the last step."""
        self._slots = [self._own(field) for field in values[: self._count]] + self._spares
        fixed = {position: fields.in_layout(values[position], self._form) for position in self._read}
        blocks: set[object] = {each.block for each in (*self._slots, *fixed.values())}
        for launches in filter(None, (self._single, self._pass or self._repeats)):
            if blocks != self._known:
                launches.forget_grids(fixed)
            launches.take_numbers(values)
        self._known = blocks

    def _own(self, field: Field) -> Storage:
        fields.break_hold(field)
        # A shared buffer must stay with its field, so it cannot join the rotation.
        if fields.is_shared(field):
            return fields.storage_of(field).copy(self._form)
        return fields.in_layout(field, self._form)

    def end(self, values: Sequence[Any]) -> None:
        for field, storage in zip(values[: self._count], self._slots, strict=False):
            fields.adopt(field, storage)
        self._spares, self._slots = self._slots[self._count :], []

    def advance(self, step: int, most: int, hooks: Sequence[Hook]) -> int:
        """Queues steps from number `step` on, at most `most` of them. Returns how many."""
        if step >= self._tuning.due and most >= self.fused:
            return self._tuning.advance(step, partial(self._advance, step, most, hooks), self._use)
        return self._advance(step, most, hooks)

    def _advance(self, step: int, most: int, hooks: Sequence[Hook]) -> int:
        if most >= self.fused > 1:
            active = [each for each in hooks if each.is_active(step)]
            if self._pass and (not active or self._can_patch(step, tuple(active))):
                self._pass.enqueue(self._slots, step, self.alarms.lap(step) + self.fused - 1)
                self._finish_pass(step, tuple(active))
                return self.fused
            if self._repeats and not active:
                self._repeats.enqueue(self._slots, step, self.alarms.lap(step))
                for _ in range(self.fused):
                    self._slots = self._rotation.turned(self._slots)
                return self.fused
            if self._can_tile(step, active):
                self._slots = self._run_tiles(step, active, self._wavefront)
                return self.fused
        self._run_single(step, hooks, (None,))
        return 1

    def _run_single(self, step: int, hooks: Sequence[Hook], boxes: Sequence[Box | None]) -> None:
        for box in boxes:
            self._single.enqueue(self._slots, step, self.alarms.lap(step), box)
        self._slots = self._rotation.turned(self._slots)
        for hook in hooks:
            if hook.is_active(step):
                hook.prepare(step, 1)
                hook.apply(self._slots, step)

    @cached_property
    def _patch_spares(self) -> list[Storage] | None:
        return self._scratch(self._rotation.spares, self._count)

    def _can_patch(self, step: int, hooks: tuple[Hook, ...]) -> bool:
        if not all(each.prepare(step, self.fused) for each in hooks):
            return False
        if hooks not in self._patches:
            by_step = self._patch_boxes(np.concatenate([each.rows for each in hooks]))
            self._patches[hooks] = (
                by_step if self._options.fuse or source_fixup.pay(by_step, self._shape) else []
            )
        return bool(self._patches[hooks]) and self._patch_spares is not None

    def _patch_boxes(self, rows: NDArray[Any]) -> list[list[Box]]:
        return source_fixup.boxes_by_step(
            rows, self._shape, self.fused, wavefront_tiling.wrapping(self.plan._spec)
        )

    def _finish_pass(self, step: int, hooks: tuple[Hook, ...]) -> None:
        lap, old, new = self.alarms.lap(step), self._slots[: self._count], self._slots[self._count :]
        self._slots = new + old
        if not hooks:
            return
        slots = old + (self._patch_spares or [])
        for later, boxes in enumerate(self._patches[hooks]):
            for box in boxes:
                self._single.enqueue(slots, step + later, lap + later, box)
            slots = self._rotation.turned(slots)
            for hook in hooks:
                hook.apply(slots, step + later)
        for box in boxes:
            for target, source in zip(new, slots, strict=False):
                source_fixup.hand_over(target, source, box)

    def _can_tile(self, step: int, hooks: Sequence[Hook]) -> bool:
        # A field that is only handed on is still being read, in its old role, around the tile.
        tileable = self._wavefront and all(each.slot in self._rotation.computed for each in hooks)
        return bool(tileable) and all(each.prepare(step, self.fused) for each in hooks)

    def _run_tiles(self, step: int, hooks: Sequence[Hook], tiles: Sequence[tuple[int, Box]]) -> list[Storage]:
        """Returns the slots as they are after the fused steps."""
        slots, lap = [self._slots], self.alarms.lap(step)
        for _ in range(self.fused):
            slots.append(self._rotation.turned(slots[-1]))
        for later, box in tiles:
            self._single.enqueue(slots[later], step + later, lap + later, box)
            for hook in hooks:
                hook.apply(slots[later + 1], step + later, box)
        return slots[-1]
