"""Planning: chooses the path that a stencil runs on, its schedule, and that schedule's tuning.

`make_plan` plans a single step. Simulations can add temporal blocking, which takes several steps in one pass
over memory: `make_temporal_blocking_plan` on a GPU, and `make_wavefront_plan` on a CPU.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from volkit.checks import Shape
from volkit.errors import DeviceError
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.programs.compiler import Kernel
from volkit.opencl.voxels.storage import MemoryLayout, image_obstacle, pitch_of
from volkit.stencils.execution.tuning_cache import TuningRecord
from volkit.stencils.graph.specification import Operand, Specification
from volkit.stencils.schedules import columns, rows, sums, temporal_blocking, tiles
from volkit.stencils.schedules.schedule import Schedule, ScheduleFamily, Tuning

PATHS = ("auto", "image", "local", "buffer")
_NARROW_OFFSETS = 2**31  # the number of elements that 32-bit offsets can address
_MIN_ELEMENTS_FOR_TEMPORAL_BLOCKING = 200**3
_MIN_WEIGHTS_FOR_TILES = 300


@dataclass(frozen=True)
class Plan:
    """What a stencil's call or a simulation runs, and why.

    `Stencil.plan`, `Stencil.tune` and `Simulation.plan` give one. Its parameters are read-only attributes.

    Parameters
    ----------
    path : {'image', 'local', 'buffer'}
        The path that runs. It differs from the one asked for where the device, type or size forbids that.
    reason : str
        Why it runs this way, as a clause. The wording may change between releases.
    tuned : bool
        True if the tile shapes were measured on this device, and False if they come from the built-in rule.
    source : str
        The kernel's OpenCL C source. The wording may change between releases.

    Examples
    --------
    >>> shift = vk.stencil(lambda u: u[0, 0, 1])
    >>> plan = shift.plan(np.zeros((1, 1, 4), np.float32), path="buffer")
    >>> plan
    Plan(path='buffer', reason='it was asked for', tuned=False)
    >>> "__kernel" in plan.source
    True
    """

    path: str
    reason: str
    tuned: bool
    source: str = field(repr=False)


@dataclass(frozen=True)
class KernelPlan:
    """Everything that is needed to build, launch and retune a stencil's kernel."""

    path: str
    reason: str  # why it runs this way, as a clause
    tuned: bool  # whether `tuning` was measured
    spec: Specification
    family: ScheduleFamily
    default_tuning: Tuning  # the built-in rule's choice
    tuning: Tuning
    schedule: Schedule
    launch_mode: str = ""  # names a way of launching the kernel that needs a stored tuning of its own

    @cached_property
    def public(self) -> Plan:
        """The summary that users see."""
        return Plan(self.path, self.reason, self.tuned, self.schedule.source)


def make_plan(runtime: Runtime, spec: Specification, shape: Shape, path: str) -> KernelPlan:
    """Plans one step on `path`, or on the next path that can run: "image", then "local", then "buffer".

    `spec` has buffer layouts, which the image path replaces here.
    """
    capabilities = runtime.capabilities
    if spec.real == np.float64 and not capabilities.fp64:
        raise DeviceError("This device has no float64. Cast the fields with .astype(np.float32).")
    elements = _elements(shape, capabilities)
    spec = replace(
        spec, wide_offsets=capabilities.is_cpu or elements >= _NARROW_OFFSETS, cpu_pitch=capabilities.is_cpu
    )
    if not capabilities.narrow_stores:
        # The kernel writes these outputs wide, and the call packs them into float16 afterwards.
        widened = [replace(out, dtype=spec.real) if out.dtype.itemsize < 4 else out for out in spec.outputs]
        spec = replace(spec, outputs=tuple(widened))

    if path == "auto":
        return _automatic_plan(runtime, spec, shape)
    obstacles = []
    if path == "image" and (obstacle := _image_obstacle(runtime, spec, shape)):
        obstacles.append(f"'image' cannot run: {obstacle}")
        path = "local"
    if path == "local" and _runnable_default_tuning(runtime, _family(spec, capabilities, path), spec) is None:
        obstacles.append(
            f"'local' cannot run: no tile fits {capabilities.local_memory} bytes of local memory "
            "and the largest group"
        )
        path = "buffer"
    if path == "image":
        outputs = tuple(replace(each, layout=MemoryLayout.IMAGE) for each in spec.outputs)
        spec = replace(_reading_images(spec), outputs=outputs)
    return _plan(runtime, spec, shape, path, "; ".join(obstacles) or "it was asked for")


def _automatic_plan(runtime: Runtime, spec: Specification, shape: Shape) -> KernelPlan:
    """Plans on the path that was measured to be fastest, else on the one that the built-in rule gives."""
    capabilities = runtime.capabilities
    reason = f"buffers are fastest on {'CPUs' if capabilities.is_cpu else 'GPUs with data caches'}"
    plan = _plan(runtime, spec, shape, "buffer", reason)
    weights = sum(len(each.weights) for each in spec.expression.sums)
    if not spec.buffer_swaps and (path := path_record(runtime, plan, shape).read().get("path")) in PATHS[1:]:
        reason = "it was measured to be fastest on this device"
    elif weights >= _MIN_WEIGHTS_FOR_TILES and capabilities.warp_shuffles:
        path, reason = "local", "tiles are fastest for large sums on NVIDIA's GPUs"
    else:
        return plan
    chosen = make_plan(runtime, spec, shape, str(path))
    return replace(chosen, reason=reason) if chosen.path == path else plan


def make_image_reading_plan(runtime: Runtime, buffer_plan: KernelPlan, shape: Shape) -> KernelPlan:
    """Returns a plan that reads images but writes buffers, as a device without image writes could."""
    return _plan(runtime, _reading_images(buffer_plan.spec), shape, "image", "it was asked for")


def make_temporal_blocking_plan(
    runtime: Runtime, spec: Specification, shape: Shape, max_steps: int | None
) -> KernelPlan | str:
    """Plans temporal blocking on a GPU, or returns the reason why there can be none.

    The kernel takes up to `max_steps` steps in one pass over memory. With None, it takes as many as are
    expected to be faster than single steps.
    """
    capabilities, elements = runtime.capabilities, _elements(shape, runtime.capabilities)
    spec = replace(spec, wide_offsets=elements >= _NARROW_OFFSETS)
    if obstacle := temporal_blocking.obstacle(spec, shape):
        return obstacle
    if max_steps is None and not capabilities.warp_shuffles:
        return "that is not known to pay on this device"
    if max_steps is None and (elements < _MIN_ELEMENTS_FOR_TEMPORAL_BLOCKING or min(shape[1:]) < 96):
        return "the grid is too small to gain"
    for steps in range(min(max_steps or temporal_blocking.MAX_STEPS, temporal_blocking.MAX_STEPS), 1, -1):
        tuning = _runnable_tuning(
            runtime, temporal_blocking, spec, partial(_temporal_blocking_tuning, spec, steps, not max_steps)
        )
        if tuning:
            reason = f"{steps} steps share each pass over memory"
            schedule = _schedule(temporal_blocking, spec, capabilities, tuning)
            plan = KernelPlan("buffer", reason, False, spec, temporal_blocking, tuning, tuning, schedule)
            return _with_stored_tuning(runtime, plan, shape)
    return "the stencil has too many fields for a group on this device"


def _temporal_blocking_tuning(
    spec: Specification, steps: int, only_if_worthwhile: bool, capabilities: Capabilities
) -> Tuning | None:
    tuning = temporal_blocking.default_tuning(spec, capabilities, steps)
    return tuning if tuning and (not only_if_worthwhile or temporal_blocking.is_worthwhile(tuning)) else None


def make_single_core_plan(plan: KernelPlan, steps: int) -> KernelPlan:
    """Returns `plan` with `steps` steps in each launch. Its specification must have buffer swaps."""
    reason = f"the grid is so small that one core takes {steps} steps a launch"
    return replace(plan, reason=reason, schedule=rows.single_core_schedule(plan.schedule.source, steps))


def make_wavefront_plan(runtime: Runtime, plan: KernelPlan, shape: Shape, steps: int) -> KernelPlan:
    """Returns `plan` for wavefront tiling, a CPU's temporal blocking, which is tuned separately."""
    reason = f"{steps} steps at a time run on each tile while it is in cache"
    untuned = retuned(plan, runtime.capabilities, plan.default_tuning)
    return _with_stored_tuning(
        runtime, replace(untuned, reason=reason, tuned=False, launch_mode="wavefront"), shape
    )


def retuned(plan: KernelPlan, capabilities: Capabilities, tuning: Tuning) -> KernelPlan:
    """Returns `plan` with another tuning, marked as tuned."""
    schedule = _schedule(plan.family, plan.spec, capabilities, tuning)
    return replace(plan, tuned=True, tuning=tuning, schedule=schedule)


def tuning_record(runtime: Runtime, plan: KernelPlan, shape: Shape) -> TuningRecord:
    """Returns the record that stores the best tuning on the plan's path."""
    return TuningRecord(runtime, plan.launch_mode + _default_source(runtime, plan), shape)


def path_record(runtime: Runtime, buffer_plan: KernelPlan, shape: Shape) -> TuningRecord:
    """Returns the record that stores the stencil's fastest path."""
    return TuningRecord(runtime, f"the path for {_default_source(runtime, buffer_plan)}", shape)


def _default_source(runtime: Runtime, plan: KernelPlan) -> str:
    return _schedule(plan.family, plan.spec, runtime.capabilities, plan.default_tuning).source


def _plan(runtime: Runtime, spec: Specification, shape: Shape, path: str, reason: str) -> KernelPlan:
    """Plans on exactly this path, which the caller knows to be possible."""
    family = _family(spec, runtime.capabilities, path)
    tuning = _runnable_default_tuning(runtime, family, spec)
    assert tuning is not None
    schedule = _schedule(family, spec, runtime.capabilities, tuning)
    return _with_stored_tuning(
        runtime, KernelPlan(path, reason, False, spec, family, tuning, tuning, schedule), shape
    )


def _with_stored_tuning(runtime: Runtime, plan: KernelPlan, shape: Shape) -> KernelPlan:
    """Returns `plan` with the tuning from the disk cache, if there is one and it can run."""
    family, capabilities = plan.family, runtime.capabilities
    tuning = tuning_record(runtime, plan, shape).tuning(
        plan.default_tuning, family.choices(plan.spec, capabilities)
    )
    if not (tuning and family.fits(plan.spec, capabilities, tuning)):
        return plan
    measured = retuned(plan, capabilities, tuning)
    return plan if _exceeded_group_limit(runtime, measured.schedule) else measured


def kernel_of(runtime: Runtime, schedule: Schedule) -> Kernel:
    """Returns the schedule's kernel, which is built on first use."""
    return runtime.kernel(schedule.source, "stencil", exact_division=True, registers=schedule.registers)


def _exceeded_group_limit(runtime: Runtime, schedule: Schedule) -> int | None:
    """Returns the built kernel's limit on a group's size if the schedule needs more, and else None."""
    # Most schedules take any group, and need no build to tell.
    if (least := math.prod(schedule.launch((1, 1, 1), 1).group)) == 1:
        return None
    limit = runtime.group_limit(kernel_of(runtime, schedule))
    return limit if limit < least else None


def _runnable_tuning(
    runtime: Runtime,
    family: ScheduleFamily,
    spec: Specification,
    rule: Callable[[Capabilities], Tuning | None],
) -> Tuning | None:
    """Returns the tuning that `rule` chooses, or None if none fits.

    A kernel's own limit on its group is known only once it is built. If that is too low, the rule is asked
    again with the lower limit.
    """
    capabilities = runtime.capabilities
    while (tuning := rule(capabilities)) and (
        limit := _exceeded_group_limit(runtime, _schedule(family, spec, runtime.capabilities, tuning))
    ):
        capabilities = replace(capabilities, max_group=limit)
    return tuning


def _runnable_default_tuning(runtime: Runtime, family: ScheduleFamily, spec: Specification) -> Tuning | None:
    return _runnable_tuning(runtime, family, spec, partial(_default_tuning, family, spec))


def _reading_images(spec: Specification) -> Specification:
    fields = tuple((position, replace(each, layout=MemoryLayout.IMAGE)) for position, each in spec.fields)
    return replace(spec, fields=fields, in_place=())


def _elements(shape: Shape, capabilities: Capabilities) -> int:
    """Returns the number of elements in a grid's buffer, padding included."""
    return math.prod(shape[:2]) * pitch_of(shape[2], MemoryLayout.PADDED, capabilities)


def operand_shape(operand: Operand, grid: Shape) -> Shape:
    """Returns the shape in which an operand is stored, with length 1 along its broadcast axes."""
    z, y, x = (1 if flat else size for size, flat in zip(grid, operand.broadcast, strict=True))
    return z, y, x


def _image_obstacle(runtime: Runtime, spec: Specification, shape: Shape) -> str | None:
    """Returns why the image path cannot run, or None if it can."""
    capabilities = runtime.capabilities
    if capabilities.images and not capabilities.image_writes:
        return "the device cannot write 3D images (cl_khr_3d_image_writes)"
    for operand in (*spec.inputs.values(), *spec.outputs):
        if obstacle := image_obstacle(runtime, operand_shape(operand, shape), operand.dtype):
            return obstacle
    if len(spec.inputs) > capabilities.max_image_reads or len(spec.outputs) > capabilities.max_image_writes:
        return "the stencil has more fields than a kernel may have images"
    return None


def _family(spec: Specification, capabilities: Capabilities, path: str) -> ScheduleFamily:
    """Returns the kind of schedule that runs this stencil on this path and device."""
    if spec.expression.sums:
        return sums.TILED if path == "local" else sums.DIRECT
    if path == "local":
        return tiles
    return rows if path == "buffer" and capabilities.is_cpu else columns


@lru_cache(256)
def _default_tuning(family: ScheduleFamily, spec: Specification, capabilities: Capabilities) -> Tuning | None:
    return family.default_tuning(spec, capabilities)


@lru_cache(256)
def _schedule(
    family: ScheduleFamily, spec: Specification, capabilities: Capabilities, tuning: Tuning
) -> Schedule:
    return family.schedule(spec, capabilities, tuning)
