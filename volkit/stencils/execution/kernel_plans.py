"""Chooses one kernel's schedule, and that schedule's tuning."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

from volkit.checks import Shape
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.programs.compiler import Kernel
from volkit.stencils.execution.tuning_cache import TuningRecord
from volkit.stencils.graph.specification import Specification
from volkit.stencils.schedules import columns, reduction, rows, sums, tiles
from volkit.stencils.schedules.pipelines import pipeline
from volkit.stencils.schedules.schedule import Schedule, ScheduleFamily, Tuning

# A kernel with this many grids and operations has no registers to compute on whole vectors.
_MANY_GRIDS, _MANY_OPERATIONS = 10, 150


@dataclass(frozen=True)
class KernelPlan:
    """Everything that is needed to build, launch and retune a kernel on a grid of one `shape`."""

    path: str
    shape: Shape
    spec: Specification
    family: ScheduleFamily
    default_tuning: Tuning  # the built-in rule's choice
    tuning: Tuning
    schedule: Schedule
    tuned: bool = False  # whether `tuning` was measured
    launch_mode: str = ""  # names a way of launching the kernel that needs a stored tuning of its own


def plan_kernel(
    runtime: Runtime, spec: Specification, shape: Shape, path: str, launch_mode: str = ""
) -> KernelPlan | None:
    """Plans a kernel on exactly this path, or returns None if no tuning fits the device.

    A kernel's own limit on its group is known only once it is built. If that is too low, the built-in rule
    is asked again with the lower limit.
    """
    family, spec = _family(spec, runtime.capabilities, path, shape)
    capabilities = runtime.capabilities
    while tuning := _default_tuning(family, spec, capabilities):
        schedule = _schedule(family, spec, runtime.capabilities, tuning)
        if not (limit := _exceeded_group_limit(runtime, schedule)):
            plan = KernelPlan(path, shape, spec, family, tuning, tuning, schedule, launch_mode=launch_mode)
            return _with_stored_tuning(runtime, plan)
        capabilities = replace(capabilities, max_group=limit)
    return None


def _family(
    spec: Specification, capabilities: Capabilities, path: str, shape: Shape
) -> tuple[ScheduleFamily, Specification]:
    """Returns the kind of schedule for a kernel on this path and device, and its specification."""
    if spec.reductions:
        return reduction, spec
    if spec.stages:
        return pipeline, spec
    if spec.expression.sums:
        return sums.TILED if path == "local" else sums.DIRECT, spec
    if path != "buffer" or capabilities.is_cpu:
        return tiles if path == "local" else rows if path == "buffer" else columns, spec
    is_heavy = len(spec.whole_grids) >= _MANY_GRIDS and spec.expression.cost >= _MANY_OPERATIONS
    if is_heavy and not spec.has_gaps:
        by_voxel = replace(spec, shape=shape, periodic=(False,) * 3)
        if pipeline.default_tuning(by_voxel, capabilities):
            return pipeline, by_voxel
    return columns, replace(spec, whole_vectors=columns.omits_ragged_ends(spec, shape))


def retuned(plan: KernelPlan, capabilities: Capabilities, tuning: Tuning) -> KernelPlan:
    """Returns `plan` with another tuning, marked as tuned."""
    schedule = _schedule(plan.family, plan.spec, capabilities, tuning)
    return replace(plan, tuned=True, tuning=tuning, schedule=schedule)


def tuning_record(runtime: Runtime, plan: KernelPlan) -> TuningRecord:
    """Returns the record that stores the kernel's best tuning."""
    return TuningRecord(runtime, plan.launch_mode + default_source(runtime, plan), plan.shape)


def default_source(runtime: Runtime, plan: KernelPlan) -> str:
    """Returns the kernel's source under the built-in rule, which identifies it whatever its tuning."""
    return _schedule(plan.family, plan.spec, runtime.capabilities, plan.default_tuning).source


def _with_stored_tuning(runtime: Runtime, plan: KernelPlan) -> KernelPlan:
    """Returns `plan` with the tuning from the disk cache, if there is one and it can run."""
    family, capabilities = plan.family, runtime.capabilities
    tuning = tuning_record(runtime, plan).tuning(plan.default_tuning, family.choices(plan.spec, capabilities))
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


@lru_cache(256)
def _default_tuning(family: ScheduleFamily, spec: Specification, capabilities: Capabilities) -> Tuning | None:
    return family.default_tuning(spec, capabilities)


@lru_cache(256)
def _schedule(
    family: ScheduleFamily, spec: Specification, capabilities: Capabilities, tuning: Tuning
) -> Schedule:
    return family.schedule(spec, capabilities, tuning)
