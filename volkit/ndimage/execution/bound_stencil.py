"""`BoundStencil`: a stencil whose numbers are fixed, so that a call only allocates and launches."""

from collections.abc import Sequence

import numpy as np

from volkit.ndimage.execution.launch_plan import Slot
from volkit.ndimage.steps import StencilCall
from volkit.opencl import field as fields
from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.voxels.storage import MemoryLayout, Storage
from volkit.stencils.execution.launching import pack_halves
from volkit.stencils.execution.pass_launcher import PassLauncher
from volkit.stencils.stencil import program_plan_of, traced_function_of


class BoundStencil:
    """Runs a stencil on grids of the inputs' form. It gives grids of `dtype`, and neither reduces nor solves.

    If it cannot take `path`, then `fallback` says why.
    """

    def __init__(
        self, device: Device, call: StencilCall, inputs: Sequence[Slot], dtype: np.dtype, path: str
    ) -> None:
        self._runtime, self._shape, self._dtype = runtime_of(device), inputs[0].shape, dtype
        # Planning reads no voxels, so the fields that stand in for the inputs need no room for any.
        block = self._runtime.allocator.buffer(1)
        grids = [
            Storage(self._runtime, block, each.shape, each.dtype, MemoryLayout.PADDED) for each in inputs
        ]
        values = *(fields.wrap(device, each) for each in grids), *call.arguments
        self._plan = plan = program_plan_of(
            call.stencil, *values, path=path, boundary=call.rules, cval=call.cval
        )
        fell_back = path not in ("auto", plan.path)
        self.fallback = f"runs on the {plan.path!r} path, since {plan.reason}" if fell_back else None

        traced = traced_function_of(call.stencil)
        captured = traced.guarded_trace(values, traced.classify(values)[0], 3).trace.captured
        numbers = plan.program.host_numbers.kernel_arguments([*values, *captured, *self._shape, 0])
        launchers = [PassLauncher(self._runtime, plan, number) for number in range(len(plan.kernels))]
        self._passes = [(each, each.numbers([numbers])) for each in launchers]

    def __call__(self, inputs: Sequence[Storage]) -> list[Storage]:
        plan, runtime = self._plan, self._runtime
        program, slots = plan.program, plan.slots
        layout = MemoryLayout.IMAGE if plan.path == "image" else MemoryLayout.PADDED
        grids = {position: inputs[position].to(layout) for position in program.halos}
        for result in program.results:
            grids[slots.results[result.position]] = Storage.empty(
                runtime, self._shape, result.dtype, result.layout
            )
        plan.add_spares(runtime, grids)
        for launcher, numbers in self._passes:
            launcher.launch(
                [*launcher.arguments([grids[slot].block for slot in launcher.slots], None), *numbers]
            )
        outputs = [
            grids[slots.results[result.position]].to(MemoryLayout.PADDED) for result in program.results
        ]
        # A device that cannot store halves has written them wide.
        return [each if each.dtype == self._dtype else pack_halves(each) for each in outputs]
