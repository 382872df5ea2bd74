"""Planning: chooses the path that a step runs on, and makes its program and kernels for that path."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from volkit.checks import Shape
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.voxels.storage import Storage, image_obstacle
from volkit.stencils.execution.kernel_plans import KernelPlan, default_source, plan_kernel
from volkit.stencils.execution.tuning_cache import TuningRecord
from volkit.stencils.graph.nodes import CENTRE
from volkit.stencils.graph.specification import stored_shape
from volkit.stencils.program.grid_slots import GridSlots
from volkit.stencils.program.program import Problem, Program, ProgramMaker

PATHS = ("auto", "image", "local", "buffer")
_MIN_WEIGHTS_FOR_TILES = 300


@dataclass(frozen=True)
class ProgramPlan:
    """A program with its grids, and a planned kernel for each of its passes."""

    path: str
    reason: str  # why it runs this way, as a clause
    program: Program
    slots: GridSlots
    kernels: tuple[KernelPlan, ...]

    def with_kernel(self, number: int, kernel: KernelPlan) -> "ProgramPlan":
        return replace(self, kernels=(*self.kernels[:number], kernel, *self.kernels[number + 1 :]))

    def new_spare(self, runtime: Runtime, number: int) -> Storage:
        """Allocates one of the spare grids. One without a margin can also hold a field."""
        dtype, layout, margin, gaps = self.slots.spares[number]
        z, y, x = (size + 2 * each for size, each in zip(self.program.shape, margin, strict=True))
        shape: Shape = stored_shape(self.program.problem.shape, gaps) if margin == CENTRE else (z, y, x)
        return Storage.empty(runtime, shape, dtype, layout)

    def add_spares(self, runtime: Runtime, grids: dict[int, Storage]) -> None:
        """Allocates the spare grids whose slots no result has taken."""
        for number in range(len(self.slots.spares)):
            if self.slots.count + number not in grids:
                grids[self.slots.count + number] = self.new_spare(runtime, number)


def make_plan(runtime: Runtime, problem: Problem, path: str) -> ProgramPlan:
    """Plans one step on `path`, or on the next path that can run: "image", then "local", then "buffer"."""
    if path == "auto":
        return _automatic_plan(runtime, problem)
    obstacles: list[str] = []
    for candidate in PATHS[PATHS.index(path) :]:
        plan = _plan_on(runtime, problem, candidate)
        if isinstance(plan, ProgramPlan):
            return replace(plan, reason="; ".join(obstacles) or "it was asked for")
        obstacles.append(f"{candidate!r} cannot run: {plan}")
    raise AssertionError("Buffers can run every step.")


def _automatic_plan(runtime: Runtime, problem: Problem) -> ProgramPlan:
    """Plans on the path that was measured to be fastest, else on the one that the built-in rule gives."""
    capabilities = runtime.capabilities
    reason = f"buffers are fastest on {'CPUs' if capabilities.is_cpu else 'GPUs with data caches'}"
    plan = replace(make_plan(runtime, problem, "buffer"), reason=reason)
    weights = sum(len(each.weights) for kernel in plan.kernels for each in kernel.spec.expression.sums)
    if (path := path_record(runtime, plan).read().get("path")) in automatic_paths(problem):
        reason = "it was measured to be fastest on this device"
    elif weights >= _MIN_WEIGHTS_FOR_TILES and capabilities.warp_shuffles:
        path, reason = "local", "tiles are fastest for large sums on NVIDIA's GPUs"
    else:
        return plan
    chosen = make_plan(runtime, problem, str(path))
    return replace(chosen, reason=reason) if chosen.path == path else plan


def automatic_paths(problem: Problem) -> tuple[str, ...]:
    """Returns the paths that give the same results. The hardware's interpolation must be asked for."""
    has_samples = any(each.operation == "sample" for each in problem.step.types)
    return ("buffer", "local") if has_samples else ("buffer", "local", "image")


def path_record(runtime: Runtime, buffer_plan: ProgramPlan) -> TuningRecord:
    """Returns the record that stores the step's fastest path."""
    sources = "".join(default_source(runtime, each) for each in buffer_plan.kernels)
    return TuningRecord(runtime, f"the path for {sources}", buffer_plan.program.problem.shape)


def _plan_on(runtime: Runtime, problem: Problem, path: str) -> ProgramPlan | str:
    """Plans on exactly this path, or returns why it cannot run."""
    capabilities = runtime.capabilities
    # A pipeline may turn out not to fit once it is built.
    for pipelines in (True, False) if path == "buffer" and not capabilities.is_cpu else (False,):
        program = single_program(problem, capabilities, path, pipelines)
        if path == "image" and (obstacle := _image_obstacle(runtime, program)):
            return obstacle
        if plan := plan_program(runtime, program, path, overwrites=problem.evolves):
            return plan
    return f"no tile fits {capabilities.local_memory} bytes of local memory and the largest group"


@lru_cache(128)
def single_program(problem: Problem, capabilities: Capabilities, path: str, pipelines: bool) -> Program:
    return ProgramMaker(problem, capabilities, path, pipelines).single()


def plan_program(
    runtime: Runtime,
    program: Program,
    path: str,
    overwrites: bool,
    launch_mode: str = "",
    buffer_swaps: Sequence[tuple[str, str]] = (),
) -> ProgramPlan | None:
    """Plans a program's grids and kernels, or returns None if a kernel does not fit the device.

    If it `overwrites` the evolving arguments, it works in their grids where it can.
    """
    slots, kernels = GridSlots(program, len(program.problem.names), overwrites), []
    for each, own in zip(program.passes, slots.passes, strict=True):
        spec = replace(each.spec, in_place=own.in_place, buffer_swaps=tuple(buffer_swaps))
        if (kernel := plan_kernel(runtime, spec, program.shape, path, launch_mode)) is None:
            return None
        kernels.append(kernel)
    return ProgramPlan(path, "", program, slots, tuple(kernels))


def _image_obstacle(runtime: Runtime, program: Program) -> str | None:
    """Returns why a program cannot run on images, or None if it can."""
    capabilities = runtime.capabilities
    if capabilities.images and not capabilities.image_writes:
        return "the device cannot write 3D images (cl_khr_3d_image_writes)"
    grids = [(program.shape, each.dtype) for each in program.results]
    for spec in (each.spec for each in program.passes):
        written = () if spec.reductions else spec.outputs
        grids += [(each.shape_in(program.shape), each.dtype) for each in (*spec.fields, *written)]
        if capabilities.images and (
            len(spec.fields) > capabilities.max_image_reads or len(written) > capabilities.max_image_writes
        ):
            return "the stencil has more fields than a kernel may have images"
    return next(filter(None, (image_obstacle(runtime, *grid) for grid in grids)), None)
