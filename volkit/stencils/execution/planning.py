"""Chooses the path that a call runs on, and the schedule for it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np

from volkit.checks import Shape
from volkit.errors import DeviceError
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.programs.compiler import Kernel
from volkit.opencl.voxels.storage import MemoryLayout, image_obstacle, pitch_of
from volkit.stencils.execution.tuning_cache import Record
from volkit.stencils.graph.specification import Operand, Specification
from volkit.stencils.schedules import columns, rows, sums, temporal_blocking, tiles
from volkit.stencils.schedules.schedule import Family, Schedule, Tuning

PATHS = ("auto", "image", "local", "buffer")
_NARROW_OFFSETS = 2**31  # elements that 32 bits can address
_LEAST_FOR_PASSES = 200**3
_LEAST_WEIGHTS_FOR_TILES = 300


@dataclass(frozen=True)
class Plan:
    """What a call runs: its `path`, the `reason` for that path, and the OpenCL `source`.

    `tuned` tells whether its tile shapes were measured on this device, or come from the built-in rule.
    """

    path: str
    reason: str
    tuned: bool
    _spec: Specification = field(repr=False)
    _family: Family = field(repr=False)
    _default: Tuning = field(repr=False)
    _tuning: Tuning = field(repr=False)
    _schedule: Schedule = field(repr=False)
    _use: str = field(default="", repr=False)  # a way of launching it that needs a tuning of its own

    @property
    def source(self) -> str:
        return self._schedule.source


def make_plan(runtime: Runtime, spec: Specification, shape: Shape, path: str) -> Plan:
    """The plan for `spec`, whose fields are given in their buffer forms."""
    capabilities = runtime.capabilities
    if spec.real == np.float64 and not capabilities.fp64:
        raise DeviceError("This device has no float64. Cast the fields with .astype(np.float32).")
    elements = _elements(shape, capabilities)
    spec = replace(
        spec, wide_offsets=capabilities.is_cpu or elements >= _NARROW_OFFSETS, skewed_rows=capabilities.is_cpu
    )
    if not capabilities.narrow_stores:
        # The launcher packs these into halves afterwards.
        widened = [replace(out, dtype=spec.real) if out.dtype.itemsize < 4 else out for out in spec.outputs]
        spec = replace(spec, outputs=tuple(widened))

    if path == "auto":
        return _automatic_plan(runtime, spec, shape)
    obstacles = []
    if path == "image" and (obstacle := _image_obstacle(runtime, spec, shape)):
        obstacles.append(f"'image' cannot run: {obstacle}")
        path = "local"
    if path == "local" and _runnable_default(runtime, _family(spec, capabilities, path), spec) is None:
        obstacles.append(
            f"'local' cannot run: no tile fits {capabilities.local_memory} bytes of local memory "
            "and the largest group"
        )
        path = "buffer"
    if path == "image":
        outputs = tuple(replace(each, layout=MemoryLayout.IMAGE) for each in spec.outputs)
        spec = replace(_reading_images(spec), outputs=outputs)
    return _plan(runtime, spec, shape, path, "; ".join(obstacles) or "it was asked for")


def _automatic_plan(runtime: Runtime, spec: Specification, shape: Shape) -> Plan:
    capabilities = runtime.capabilities
    reason = f"buffers are fastest on {'CPUs' if capabilities.is_cpu else 'GPUs with data caches'}"
    plan = _plan(runtime, spec, shape, "buffer", reason)
    weights = sum(len(each.weights) for each in spec.expression.sums)
    if not spec.turn and (path := record_of_path(runtime, plan, shape).read().get("path")) in PATHS[1:]:
        reason = "it was measured to be fastest on this device"
    elif weights >= _LEAST_WEIGHTS_FOR_TILES and capabilities.warp_shuffles:
        path, reason = "local", "tiles are fastest for large sums on NVIDIA's GPUs"
    else:
        return plan
    chosen = make_plan(runtime, spec, shape, str(path))
    return replace(chosen, reason=reason) if chosen.path == path else plan


def make_image_reading_plan(runtime: Runtime, buffer_plan: Plan, shape: Shape) -> Plan:
    """As `buffer_plan`, but reading images: what a device that cannot write them could do."""
    return _plan(runtime, _reading_images(buffer_plan._spec), shape, "image", "it was asked for")


def make_pass_plan(runtime: Runtime, spec: Specification, shape: Shape, most_steps: int | None) -> Plan | str:
    """A plan that takes several time steps in one pass, or why there is none. None is as many as pay."""
    capabilities, elements = runtime.capabilities, _elements(shape, runtime.capabilities)
    spec = replace(spec, wide_offsets=elements >= _NARROW_OFFSETS)
    if obstacle := temporal_blocking.obstacle(spec, shape):
        return obstacle
    if most_steps is None and not capabilities.warp_shuffles:
        return "that is not known to pay on this device"
    if most_steps is None and (elements < _LEAST_FOR_PASSES or min(shape[1:]) < 96):
        return "the grid is too small to gain"
    for steps in range(min(most_steps or temporal_blocking.MAX_STEPS, temporal_blocking.MAX_STEPS), 1, -1):
        tuning = _runnable(
            runtime, temporal_blocking, spec, partial(_pass_tuning, spec, steps, not most_steps)
        )
        if tuning:
            reason = f"{steps} steps share each pass over memory"
            schedule = _schedule(temporal_blocking, spec, capabilities, tuning)
            plan = Plan("buffer", reason, False, spec, temporal_blocking, tuning, tuning, schedule)
            return _as_measured(runtime, plan, shape)
    return "the stencil has too many fields for a group on this device"


def _pass_tuning(spec: Specification, steps: int, must_pay: bool, can: Capabilities) -> Tuning | None:
    tuning = temporal_blocking.default_tuning(spec, can, steps)
    return tuning if tuning and (not must_pay or temporal_blocking.pays(tuning)) else None


def make_repeating_plan(plan: Plan, steps: int) -> Plan:
    """`plan`, whose kernel can turn its grids, with several steps in each launch."""
    reason = f"the grid is so small that one core takes {steps} steps a launch"
    return replace(plan, reason=reason, _schedule=rows.repeated(plan.source, steps))


def make_wavefront_plan(runtime: Runtime, plan: Plan, shape: Shape, steps: int) -> Plan:
    """`plan`, for launching on tiles that are in cache."""
    reason = f"{steps} steps at a time run on each tile while it is in cache"
    untuned = retuned(plan, runtime.capabilities, plan._default)
    return _as_measured(runtime, replace(untuned, reason=reason, tuned=False, _use="wavefront"), shape)


def retuned(plan: Plan, capabilities: Capabilities, tuning: Tuning) -> Plan:
    schedule = _schedule(plan._family, plan._spec, capabilities, tuning)
    return replace(plan, tuned=True, _tuning=tuning, _schedule=schedule)


def record_of(runtime: Runtime, plan: Plan, shape: Shape) -> Record:
    """Where the best tuning on the plan's path is kept."""
    return Record(runtime, plan._use + _default_source(runtime, plan), shape)


def record_of_path(runtime: Runtime, buffer_plan: Plan, shape: Shape) -> Record:
    return Record(runtime, f"the path for {_default_source(runtime, buffer_plan)}", shape)


def _default_source(runtime: Runtime, plan: Plan) -> str:
    return _schedule(plan._family, plan._spec, runtime.capabilities, plan._default).source


def _plan(runtime: Runtime, spec: Specification, shape: Shape, path: str, reason: str) -> Plan:
    family = _family(spec, runtime.capabilities, path)
    tuning = _runnable_default(runtime, family, spec)
    assert tuning is not None
    schedule = _schedule(family, spec, runtime.capabilities, tuning)
    return _as_measured(runtime, Plan(path, reason, False, spec, family, tuning, tuning, schedule), shape)


def _as_measured(runtime: Runtime, plan: Plan, shape: Shape) -> Plan:
    family, capabilities = plan._family, runtime.capabilities
    tuning = record_of(runtime, plan, shape).tuning(plan._default, family.choices(plan._spec, capabilities))
    if not (tuning and family.fits(plan._spec, capabilities, tuning)):
        return plan
    measured = retuned(plan, capabilities, tuning)
    return plan if _lower_limit(runtime, measured._schedule) else measured


def kernel_of(runtime: Runtime, schedule: Schedule) -> Kernel:
    return runtime.kernel(schedule.source, "stencil", exact_division=True, registers=schedule.registers)


def _lower_limit(runtime: Runtime, schedule: Schedule) -> int | None:
    """The items that its kernel allows in a group, if it was written for more."""
    # Most schedules take any group, and need no build to tell.
    if (least := math.prod(schedule.launch((1, 1, 1), 1).group)) == 1:
        return None
    limit = runtime.group_limit(kernel_of(runtime, schedule))
    return limit if limit < least else None


def _runnable(
    runtime: Runtime, family: Family, spec: Specification, rule: Callable[[Capabilities], Tuning | None]
) -> Tuning | None:
    """What `rule` chooses, asked again whenever the kernel turns out to allow less than the device."""
    capabilities = runtime.capabilities
    while (tuning := rule(capabilities)) and (
        limit := _lower_limit(runtime, _schedule(family, spec, runtime.capabilities, tuning))
    ):
        capabilities = replace(capabilities, max_group=limit)
    return tuning


def _runnable_default(runtime: Runtime, family: Family, spec: Specification) -> Tuning | None:
    return _runnable(runtime, family, spec, partial(_default, family, spec))


def _reading_images(spec: Specification) -> Specification:
    fields = tuple((position, replace(each, layout=MemoryLayout.IMAGE)) for position, each in spec.fields)
    return replace(spec, fields=fields, in_place=())


def _elements(shape: Shape, capabilities: Capabilities) -> int:
    return math.prod(shape[:2]) * pitch_of(shape[2], MemoryLayout.PADDED, capabilities)


def shape_of(operand: Operand, grid: Shape) -> Shape:
    z, y, x = (1 if flat else size for size, flat in zip(grid, operand.broadcast, strict=True))
    return z, y, x


def _image_obstacle(runtime: Runtime, spec: Specification, shape: Shape) -> str | None:
    capabilities = runtime.capabilities
    if capabilities.images and not capabilities.image_writes:
        return "the device cannot write 3D images (cl_khr_3d_image_writes)"
    for operand in (*spec.inputs.values(), *spec.outputs):
        if obstacle := image_obstacle(runtime, shape_of(operand, shape), operand.dtype):
            return obstacle
    if len(spec.inputs) > capabilities.max_image_reads or len(spec.outputs) > capabilities.max_image_writes:
        return "the stencil has more fields than a kernel may have images"
    return None


def _family(spec: Specification, capabilities: Capabilities, path: str) -> Family:
    if spec.expression.sums:
        return sums.TILED if path == "local" else sums.DIRECT
    if path == "local":
        return tiles
    return rows if path == "buffer" and capabilities.is_cpu else columns


@lru_cache(256)
def _default(family: Family, spec: Specification, capabilities: Capabilities) -> Tuning | None:
    return family.default_tuning(spec, capabilities)


@lru_cache(256)
def _schedule(family: Family, spec: Specification, capabilities: Capabilities, tuning: Tuning) -> Schedule:
    return family.schedule(spec, capabilities, tuning)
