"""Chooses the path that a call runs on, and the schedule for it."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from volkit.checks import Shape
from volkit.errors import DeviceError
from volkit.opencl.capabilities import Capabilities
from volkit.opencl.runtime import Runtime
from volkit.opencl.storage import Form, image_obstacle, pitch_of
from volkit.stencils.schedules import columns, passes, rows, tiles
from volkit.stencils.schedules.schedule import Schedule
from volkit.stencils.specification import Operand, Specification

PATHS = ("auto", "image", "local", "buffer")
_NARROW_OFFSETS = 2**31  # elements that 32 bits can address
_LEAST_FOR_PASSES = 200**3


@dataclass(frozen=True)
class Plan:
    """What a call runs: its `path`, the `reason` for that path, and the OpenCL `source`."""

    path: str
    reason: str
    _spec: Specification = field(repr=False)
    _schedule: Schedule = field(repr=False)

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

    obstacles = []
    if path == "image" and (obstacle := _image_obstacle(runtime, spec, shape)):
        obstacles.append(f"'image' cannot run: {obstacle}")
        path = "local"
    if path == "local" and _tile_tuning(spec, capabilities) is None:
        obstacles.append(
            f"'local' cannot run: no tile fits {capabilities.local_memory} bytes of local memory"
        )
        path = "buffer"
    reason = "; ".join(obstacles) or "it was asked for"
    if path == "auto":
        path = "buffer"
        reason = f"buffers are fastest on {'CPUs' if capabilities.is_cpu else 'GPUs with data caches'}"
    if path == "image":
        spec = replace(
            spec,
            fields=tuple((position, replace(each, form=Form.IMAGE)) for position, each in spec.fields),
            outputs=tuple(replace(each, form=Form.IMAGE) for each in spec.outputs),
            in_place=(),
        )
    return Plan(path, reason, spec, _schedule(spec, capabilities, path))


def make_pass_plan(runtime: Runtime, spec: Specification, shape: Shape, most_steps: int | None) -> Plan | str:
    """A plan that takes several time steps in one pass, or why there is none. None is as many as pay."""
    capabilities, elements = runtime.capabilities, _elements(shape, runtime.capabilities)
    spec = replace(spec, wide_offsets=elements >= _NARROW_OFFSETS)
    if obstacle := passes.obstacle(spec, shape):
        return obstacle
    if most_steps is None and not capabilities.warp_shuffles:
        return "that is not known to pay on this device"
    if most_steps is None and (elements < _LEAST_FOR_PASSES or min(shape[1:]) < 96):
        return "the grid is too small to gain"
    for steps in range(min(most_steps or passes.MAX_STEPS, passes.MAX_STEPS), 1, -1):
        tuning = passes.fitting_tuning(spec, capabilities, steps)
        if tuning and (most_steps or tuning.pays):
            reason = f"{steps} steps share each pass over memory"
            return Plan("buffer", reason, spec, passes.schedule(spec, capabilities, tuning))
    return "the stencil has too many fields"


def make_repeating_plan(plan: Plan, steps: int) -> Plan:
    """`plan`, whose kernel can turn its grids, with several steps in each launch."""
    reason = f"the grid is so small that one core takes {steps} steps a launch"
    return replace(plan, reason=reason, _schedule=rows.repeated(plan.source, steps))


def _elements(shape: Shape, capabilities: Capabilities) -> int:
    return math.prod(shape[:2]) * pitch_of(shape[2], Form.PADDED, capabilities)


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


_tile_tuning = lru_cache(256)(tiles.fitting_tuning)


@lru_cache(256)
def _schedule(spec: Specification, capabilities: Capabilities, path: str) -> Schedule:
    if path == "local" and (tuning := _tile_tuning(spec, capabilities)):
        return tiles.schedule(spec, capabilities, tuning)
    if path == "buffer" and capabilities.is_cpu:
        return rows.schedule(spec, capabilities)
    return columns.schedule(spec, capabilities)
