"""`Executor`: chooses a kernel for each step, and frees each grid after its last use."""

import logging
from collections.abc import Mapping, Sequence

from volkit.ndimage.execution import pointwise, unrolled, windows
from volkit.ndimage.execution.separable import fusion
from volkit.ndimage.steps import Pointwise, StencilCall, Step, Value, Window, last_uses
from volkit.opencl import field as fields
from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.voxels.storage import MemoryLayout, Storage
from volkit.stencils.stencil import Stencil

_log = logging.getLogger("volkit")
_logged_fallbacks: set[tuple[Device, str]] = set()

# From this many voxels on, kernels are specialised for their window. Smaller grids take general kernels,
# since a build would cost more time than it saves.
MIN_VOXELS_TO_SPECIALISE = 1 << 21


class Executor:
    """Runs steps on one device. `voxels` counts the whole grid, so that all tiles take the same kernels."""

    def __init__(self, device: Device, path: str, voxels: int) -> None:
        self._device, self._path, self.runtime = device, path, runtime_of(device)
        self._specialise = voxels >= MIN_VOXELS_TO_SPECIALISE
        # Such kernels can work directly in a NumPy array, whose rows are not padded.
        self.allows_unaligned_rows = self.runtime.capabilities.is_cpu and path in ("auto", "buffer")

    def run(
        self,
        steps: Sequence[Step],
        given: Mapping[Value, Storage],
        wanted: Sequence[Value],
        destinations: Mapping[Value, Storage],
    ) -> dict[Value, Storage]:
        """Queues the steps, and returns the wanted values. Those with a destination may lie there."""
        grids, last, position = dict(given), last_uses(steps), 0
        while position < len(steps):
            chain = fusion.chain(steps[position : position + 3], last, wanted)
            inputs = [grids[value] for value in chain[0].inputs]
            fused = fusion.fuse(chain, inputs[0], self._path, self._specialise)
            taken = fused.steps if fused else chain[:1]
            outputs = taken[-1].outputs
            destination = destinations.get(outputs[0])
            if fused:
                grids[outputs[0]] = destination or self._empty(inputs[0], outputs[0])
                fused.launch(inputs[0], grids[outputs[0]])
            else:
                grids |= zip(outputs, self._run_step(chain[0], inputs, destination), strict=True)
            position += len(taken)
            grids = {
                value: grid for value, grid in grids.items() if value in wanted or last[value] not in taken
            }
        return {value: grids[value] for value in wanted}

    def _empty(self, like: Storage, value: Value) -> Storage:
        return Storage.empty(self.runtime, like.shape, value.dtype, MemoryLayout.PADDED)

    def _run_step(self, step: Step, inputs: list[Storage], destination: Storage | None) -> Sequence[Storage]:
        """Runs one step that is not fused with others, and returns its outputs."""
        operation, output = step.operation, step.outputs[0]
        if isinstance(operation, StencilCall):
            return self._call_stencil(operation.stencil, inputs, operation.numbers, boundary=operation.rule)
        if (
            isinstance(operation, Window)
            and self._specialise
            and not self.allows_unaligned_rows
            and unrolled.suits(operation, inputs[0].dtype, output.dtype, self.runtime.capabilities)
        ):
            return self._call_stencil(
                unrolled.weighted_sum,
                inputs,
                unrolled.arguments(operation),
                boundary=operation.rules,
                cval=float(operation.cval),
            )
        target = destination or self._empty(inputs[0], output)
        if isinstance(operation, Pointwise):
            pointwise.run(operation, inputs, target)
        elif fallback := windows.run(operation, inputs[0], target, self._path, self._specialise):
            self._log_once(fallback)
        return [target]

    def _call_stencil(
        self,
        stencil: Stencil,
        inputs: list[Storage],
        others: Sequence[object],
        boundary: str | tuple[str, ...],
        cval: float = 0.0,
    ) -> list[Storage]:
        grids = [fields.wrap(self._device, each) for each in inputs]
        results = stencil(*grids, *others, path=self._path, boundary=boundary, cval=cval)
        return [
            fields.in_layout(each, MemoryLayout.PADDED)
            for each in (results if isinstance(results, tuple) else [results])
        ]

    def _log_once(self, fallback: str) -> None:
        if (self._device, fallback) not in _logged_fallbacks:
            _logged_fallbacks.add((self._device, fallback))
            _log.warning("The filter %s.", fallback)
