"""Chooses a kernel for each step, and frees each grid after its last use."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from volkit.ndimage.execution import pointwise, unrolled, windows
from volkit.ndimage.execution.separable import fusion
from volkit.ndimage.steps import Pointwise, StencilCall, Step, Value, Window, last_uses
from volkit.opencl import field as fields
from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.voxels.storage import MemoryLayout, Storage

_log = logging.getLogger("volkit")
_announced: set[tuple[Device, str]] = set()

# Smaller grids take kernels that serve any window, since a build for their own would cost more than it saves.
LEAST_FOR_OWN_KERNELS = 1 << 21


class Executor:
    """`voxels` are those of the whole grid, so that its tiles all take the same kernels."""

    def __init__(self, device: Device, path: str, voxels: int) -> None:
        self._device, self._path, self.runtime = device, path, runtime_of(device)
        self._large = voxels >= LEAST_FOR_OWN_KERNELS
        self.takes_loose_rows = self.runtime.capabilities.is_cpu and path in ("auto", "buffer")

    def run(
        self,
        steps: Sequence[Step],
        given: Mapping[Value, Storage],
        wanted: Sequence[Value],
        rooms: Mapping[Value, Storage],
    ) -> dict[Value, Storage]:
        """The `wanted` values. Those that have `rooms` may be computed there."""
        grids, last, position = dict(given), last_uses(steps), 0
        while position < len(steps):
            chain = fusion.chain(steps[position : position + 3], last, wanted)
            inputs = [grids[value] for value in chain[0].inputs]
            fused = fusion.fusable(chain, inputs[0], self._path, self._large)
            taken = fused or chain[:1]
            outputs = taken[-1].outputs
            room = rooms.get(outputs[0])
            if fused:
                grids[outputs[0]] = room or self._empty(inputs[0], outputs[0])
                fusion.run(fused, inputs[0], grids[outputs[0]])
            else:
                grids |= zip(outputs, self._run_step(chain[0], inputs, room), strict=True)
            position += len(taken)
            grids = {
                value: grid for value, grid in grids.items() if value in wanted or last[value] not in taken
            }
        return {value: grids[value] for value in wanted}

    def _empty(self, like: Storage, value: Value) -> Storage:
        return Storage.empty(self.runtime, like.shape, value.dtype, MemoryLayout.PADDED)

    def _run_step(self, step: Step, inputs: list[Storage], room: Storage | None) -> Sequence[Storage]:
        operation, output = step.operation, step.outputs[0]
        if isinstance(operation, StencilCall):
            return self._call(operation.stencil, inputs, operation.others, boundary=operation.rule)
        if (
            isinstance(operation, Window)
            and self._large
            and not self.takes_loose_rows
            and unrolled.suits(operation, inputs[0].dtype, output.dtype, self.runtime.capabilities)
        ):
            return self._call(
                unrolled.weighted_sum,
                inputs,
                unrolled.arguments(operation),
                boundary=operation.rules,
                cval=float(operation.cval),
            )
        target = room or self._empty(inputs[0], output)
        if isinstance(operation, Pointwise):
            pointwise.run(operation, inputs, target)
        elif obstacle := windows.run(operation, inputs[0], target, self._path, self._large):
            self._announce(obstacle)
        return [target]

    def _call(
        self, stencil: Any, inputs: list[Storage], others: Sequence[Any], **options: Any
    ) -> list[Storage]:
        grids = [fields.wrap(self._device, each) for each in inputs]
        results = stencil(*grids, *others, path=self._path, **options)
        return [
            fields.in_layout(each, MemoryLayout.PADDED)
            for each in (results if isinstance(results, tuple) else [results])
        ]

    def _announce(self, obstacle: str) -> None:
        if (self._device, obstacle) not in _announced:
            _announced.add((self._device, obstacle))
            _log.warning("The filter %s.", obstacle)
