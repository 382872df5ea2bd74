"""The stepper, which queues a stencil's steps on grids that it rotates, singly or with temporal blocking.

Temporal blocking takes several steps in one pass over memory; users know it as `fuse`. It has three forms:

blocked kernel    On a GPU, one kernel takes all the steps, and a fix-up serves sources and receivers.
wavefront tiling  On a CPU, the single-step kernel takes all the steps on one tile after another.
single core       On a CPU, one item takes all the steps of a tiny grid in one launch.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from volkit.boxes import Box
from volkit.checks import Shape
from volkit.errors import DeviceMemoryError
from volkit.opencl import field as fields
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.field import Field
from volkit.opencl.voxels.storage import MemoryLayout, Storage
from volkit.simulation.attachments.hook import StepHook
from volkit.simulation.stepping import source_fixup, wavefront_tiling
from volkit.simulation.stepping.buffer_rotation import BufferRotation
from volkit.simulation.stepping.finite_check import FiniteCheck
from volkit.simulation.stepping.online_tuning import OnlineTuning
from volkit.simulation.stepping.step_launcher import StepLauncher
from volkit.stencils.execution.planning import (
    KernelPlan,
    make_plan,
    make_single_core_plan,
    make_temporal_blocking_plan,
    make_wavefront_plan,
)
from volkit.stencils.graph.boundaries import Faces
from volkit.stencils.graph.expression import Expression
from volkit.stencils.graph.specification import Operand, Specification
from volkit.stencils.schedules import temporal_blocking
from volkit.stencils.tracing.traced_function import Trace

_NEAREST = (("nearest", "nearest"),) * 3
_MAX_SINGLE_CORE_OPERATIONS = 1 << 20  # in one step of the whole grid
_MAX_SINGLE_CORE_STEPS = 16


@dataclass(frozen=True)
class StepperOptions:
    """A simulation's options, with the boundary rules and constants by argument position."""

    rules: dict[int, Faces[str]]
    constants: dict[int, Faces[float]]
    path: str
    fuse: int | None  # the user's limit on the steps in one pass over memory; None leaves it to the stepper
    check_finite: bool
    max_fused: int = wavefront_tiling.MAX_STEPS  # a limit that holds whatever `fuse` says


def max_fused(runtime: Runtime, fuse: int | None) -> int:
    """Returns the most steps that temporal blocking could take at a time on this device, given `fuse`."""
    most = wavefront_tiling.MAX_STEPS if runtime.capabilities.is_cpu else temporal_blocking.MAX_STEPS
    return min(fuse or most, most)


class Stepper:
    """Plans and queues the steps of one simulation on one device.

    `values` are the stencil's arguments, by position. `begin` takes the evolving fields' grids into the
    slots, `advance` queues steps and rotates them, and `end` gives the fields their grids back.
    """

    def __init__(
        self,
        runtime: Runtime,
        traced: Trace,
        values: Sequence[Any],
        options: StepperOptions,
    ) -> None:
        self._runtime, self._options, self._names = runtime, options, traced.identifiers
        self._shape: Shape = values[0].shape
        self._dtype, self._evolving_count = values[0].dtype, len(traced.expression.outputs)
        self._field_bytes = sum(
            math.prod(each.shape) * each.dtype.itemsize for each in values if isinstance(each, Field)
        )
        self._rotation = rotation = BufferRotation(traced.expression, in_place=True)
        spec = replace(self._specification(rotation.expression, values), in_place=rotation.in_place)
        if self._suits_single_core(rotation.expression):
            spec = replace(spec, buffer_swaps=rotation.buffer_swaps(self._names))
        self.plan = make_plan(runtime, spec, self._shape, options.path)
        self._layout = MemoryLayout.IMAGE if self.plan.path == "image" else MemoryLayout.PADDED
        if self._layout is MemoryLayout.IMAGE:
            self._rotation = rotation = BufferRotation(traced.expression, in_place=False)
        self._spares = self._new_grids(rotation.spares)
        self.finite_check = FiniteCheck(runtime)
        self._single = self._launcher(self.plan, rotation.targets, rotation.computed)
        self._blocked: StepLauncher | None = None  # the GPU's temporal blocking kernel
        self._fixups: dict[tuple[StepHook, ...], list[list[Box]]] = {}
        self._single_core: StepLauncher | None = None
        self._wavefront: list[tuple[int, Box]] = []  # the CPU's launch order for temporal blocking
        self.fused = 1  # the steps in one pass over memory
        if spec.buffer_swaps:
            self.fused = min(options.fuse or _MAX_SINGLE_CORE_STEPS, _MAX_SINGLE_CORE_STEPS)
            self.plan = make_single_core_plan(self.plan, self.fused)
            self._single_core = self._launcher(self.plan, rotation.targets, rotation.computed)
        elif self.plan.path == "buffer" and 1 not in (options.fuse, options.max_fused):
            if runtime.capabilities.is_cpu:
                self._plan_wavefront()
            else:
                self._plan_blocked_kernel(self._specification(traced.expression, values))
        self._fixed_positions = sorted(
            position for position in traced.expression.fields if position >= self._evolving_count
        )
        self._slots: list[Storage] = []
        self._known_blocks: set[object] = set()
        self._tuning = OnlineTuning(
            runtime, self.plan, self._shape, self.fused, possible=not spec.buffer_swaps
        )

    def _suits_single_core(self, expression: Expression) -> bool:
        """Returns whether a step is so short that its launch on several cores would be much of its time."""
        capabilities, voxels = self._runtime.capabilities, math.prod(self._shape)
        return (
            capabilities.is_cpu
            and not capabilities.checked
            and self._options.path in ("auto", "buffer")
            and self._options.fuse != 1
            and not expression.sums
            and voxels * expression.cost <= _MAX_SINGLE_CORE_OPERATIONS
            and 2 * self._evolving_count * voxels * self._dtype.itemsize <= capabilities.cache_size
        )

    def _specification(self, expression: Expression, values: Sequence[Any]) -> Specification:
        inputs = []
        for position in sorted(expression.fields):
            field = values[position]
            broadcast = tuple(own != whole for own, whole in zip(field.shape, self._shape, strict=True))
            # If a field is read only at its centre, its rule makes no difference, and "nearest" keeps every
            # read in its own item's rows.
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
            expression, self._names, tuple(inputs), outputs, real, check_finite=self._options.check_finite
        )

    def _new_grids(self, count: int) -> list[Storage]:
        return [Storage.empty(self._runtime, self._shape, self._dtype, self._layout) for _ in range(count)]

    def _launcher(self, plan: KernelPlan, targets: Sequence[int], computed: Sequence[int]) -> StepLauncher:
        first_bad_steps = self.finite_check.new_buffer(computed) if self._options.check_finite else None
        return StepLauncher(
            self._runtime, plan, self._shape, self._options.constants, targets, first_bad_steps
        )

    def _use(self, plan: KernelPlan) -> None:
        """Changes to another tuning of the plan."""
        (self._blocked or self._single).use(plan)
        self.plan = plan

    def _bytes_held(self, spares: int) -> int:
        """Returns the device memory that the fields and that many spare grids take."""
        return int(self._field_bytes + spares * math.prod(self._shape) * self._dtype.itemsize)

    def _extra_grids(self, count: int, spares: int) -> list[Storage] | None:
        """Allocates `count` grids beside that many `spares`, or returns None if there is no room."""
        if self._bytes_held(spares + count) > 0.8 * self._runtime.capabilities.memory:
            return None
        try:
            return self._new_grids(count)
        except DeviceMemoryError:
            return None

    def _plan_wavefront(self) -> None:
        """Sets up temporal blocking on a CPU, if it is asked for or likely to be faster."""
        sizes = self._bytes_held(len(self._spares)), self._runtime.capabilities.cache_size
        wanted = self._options.fuse or wavefront_tiling.default_steps(self.plan.spec, *sizes)
        if (steps := min(wanted, self._options.max_fused, wavefront_tiling.MAX_STEPS)) > 1:
            self.fused, self._wavefront = steps, self._wavefront_order(steps, *sizes)
            self._use(make_wavefront_plan(self._runtime, self.plan, self._shape, steps))

    def _wavefront_order(self, steps: int, grid_bytes: int, cache_size: int) -> list[tuple[int, Box]]:
        spec = self.plan.spec
        return wavefront_tiling.launch_order(
            spec, self._shape, wavefront_tiling.wrapping_axes(spec), steps, grid_bytes, cache_size
        )

    def _plan_blocked_kernel(self, spec: Specification) -> None:
        """Sets up temporal blocking on a GPU, or adds to the plan's reason why there is none.

        Its kernel cannot work in place, so it needs a spare grid for every evolving field.
        """
        plan = make_temporal_blocking_plan(self._runtime, spec, self._shape, self._options.fuse)
        if isinstance(plan, KernelPlan) and plan.schedule.steps > self._options.max_fused:
            plan = make_temporal_blocking_plan(self._runtime, spec, self._shape, self._options.max_fused)
        if isinstance(plan, KernelPlan):
            more = self._extra_grids(self._evolving_count - len(self._spares), len(self._spares))
            self._spares += more or []
            plan = "there is no room for more grids" if more is None else plan
        if isinstance(plan, str):
            self.plan = replace(self.plan, reason=f"{self.plan.reason}; steps are not fused, since {plan}")
            return
        self.plan, self.fused = plan, plan.schedule.steps
        self._blocked = self._launcher(
            plan, range(self._evolving_count, 2 * self._evolving_count), range(self._evolving_count)
        )

    def begin(self, values: Sequence[Any]) -> None:
        """Takes the grids as they are now: the user may have changed or shared them since the last step."""
        self._slots = [self._take_storage(field) for field in values[: self._evolving_count]] + self._spares
        fixed = {
            position: fields.in_layout(values[position], self._layout) for position in self._fixed_positions
        }
        blocks: set[object] = {each.block for each in (*self._slots, *fixed.values())}
        for launcher in filter(None, (self._single, self._blocked or self._single_core)):
            if blocks != self._known_blocks:
                launcher.reset_grids(fixed)
            launcher.set_numbers(values)
        self._known_blocks = blocks

    def _take_storage(self, field: Field) -> Storage:
        fields.invalidate_snapshot(field)
        # A shared buffer must stay with its field, so it cannot join the rotation.
        if fields.is_shared(field):
            return fields.storage_of(field).copy(self._layout)
        return fields.in_layout(field, self._layout)

    def end(self, values: Sequence[Any]) -> None:
        """Gives each evolving field the grid that holds its newest values."""
        for field, storage in zip(values[: self._evolving_count], self._slots, strict=False):
            fields.adopt(field, storage)
        self._spares, self._slots = self._slots[self._evolving_count :], []

    def advance(self, step: int, most: int, hooks: Sequence[StepHook]) -> int:
        """Queues steps from number `step` on, at most `most` of them. Returns how many."""
        if step >= self._tuning.due and most >= self.fused:
            return self._tuning.advance(step, partial(self._advance, step, most, hooks), self._use)
        return self._advance(step, most, hooks)

    def _advance(self, step: int, most: int, hooks: Sequence[StepHook]) -> int:
        if most >= self.fused > 1:
            active = [each for each in hooks if each.is_active(step)]
            if self._blocked and (not active or self._prepare_fixup(step, tuple(active))):
                self._blocked.enqueue(self._slots, step, self.finite_check.step_number(step) + self.fused - 1)
                self._finish_blocked(step, tuple(active))
                return self.fused
            if self._single_core and not active:
                self._single_core.enqueue(self._slots, step, self.finite_check.step_number(step))
                for _ in range(self.fused):
                    self._slots = self._rotation.rotated(self._slots)
                return self.fused
            if self._prepare_tiles(step, active):
                self._slots = self._run_tiles(step, active, self._wavefront)
                return self.fused
        self._run_single(step, hooks, (None,))
        return 1

    def _run_single(self, step: int, hooks: Sequence[StepHook], boxes: Sequence[Box | None]) -> None:
        """Queues one step on `boxes`, where None is the whole grid, and then the hooks."""
        for box in boxes:
            self._single.enqueue(self._slots, step, self.finite_check.step_number(step), box)
        self._slots = self._rotation.rotated(self._slots)
        for hook in hooks:
            if hook.is_active(step):
                hook.prepare(step, 1)
                hook.apply(self._slots, step)

    @cached_property
    def _fixup_spares(self) -> list[Storage] | None:
        return self._extra_grids(self._rotation.spares, self._evolving_count)

    def _prepare_fixup(self, step: int, hooks: tuple[StepHook, ...]) -> bool:
        """Prepares the hooks for the blocked kernel's steps.

        Returns whether a source fix-up can serve them.
        """
        if not all(each.prepare(step, self.fused) for each in hooks):
            return False
        if hooks not in self._fixups:
            by_step = self._fixup_boxes(np.concatenate([each.rows for each in hooks]))
            self._fixups[hooks] = (
                by_step if self._options.fuse or source_fixup.is_worthwhile(by_step, self._shape) else []
            )
        return bool(self._fixups[hooks]) and self._fixup_spares is not None

    def _fixup_boxes(self, rows: np.ndarray) -> list[list[Box]]:
        return source_fixup.boxes_by_step(
            rows, self._shape, self.fused, wavefront_tiling.wrapping_axes(self.plan.spec)
        )

    def _finish_blocked(self, step: int, hooks: tuple[StepHook, ...]) -> None:
        """Rotates the grids after the blocked kernel, and runs the source fix-up if there are hooks."""
        step_number = self.finite_check.step_number(step)
        old, new = self._slots[: self._evolving_count], self._slots[self._evolving_count :]
        self._slots = new + old
        if not hooks:
            return
        slots = old + (self._fixup_spares or [])
        for substep, boxes in enumerate(self._fixups[hooks]):
            for box in boxes:
                self._single.enqueue(slots, step + substep, step_number + substep, box)
            slots = self._rotation.rotated(slots)
            for hook in hooks:
                hook.apply(slots, step + substep)
        for box in boxes:
            for target, source in zip(new, slots, strict=False):
                source_fixup.copy_rows(target, source, box)

    def _prepare_tiles(self, step: int, hooks: Sequence[StepHook]) -> bool:
        """Prepares the hooks for wavefront tiling. Returns whether that can take the next steps."""
        # A hook cannot act on a field that is only rotated, since its grid is still being read, in its old
        # role, around the tile.
        tileable = self._wavefront and all(each.slot in self._rotation.computed for each in hooks)
        return bool(tileable) and all(each.prepare(step, self.fused) for each in hooks)

    def _run_tiles(
        self, step: int, hooks: Sequence[StepHook], tiles: Sequence[tuple[int, Box]]
    ) -> list[Storage]:
        """Queues each tile's step, followed by the hooks. Returns the slots as they are after all steps."""
        slots, step_number = [self._slots], self.finite_check.step_number(step)
        for _ in range(self.fused):
            slots.append(self._rotation.rotated(slots[-1]))
        for substep, box in tiles:
            self._single.enqueue(slots[substep], step + substep, step_number + substep, box)
            for hook in hooks:
                hook.apply(slots[substep + 1], step + substep, box)
        return slots[-1]
