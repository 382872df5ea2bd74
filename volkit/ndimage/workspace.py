"""Runs steps on grids wherever they lie: at once if they fit on the device, and else in tiles."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from volkit.checks import Shape
from volkit.errors import DeviceMemoryError
from volkit.host.progress import progress_bar
from volkit.ndimage import steps as graph
from volkit.ndimage.execution.executor import Executor
from volkit.ndimage.steps import Step, Value
from volkit.ndimage.tiling import aliasing, streaming
from volkit.ndimage.tiling.stores import Grid, Store, Tally
from volkit.opencl import field as fields
from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.field import Field
from volkit.opencl.voxels import reductions
from volkit.opencl.voxels.storage import MemoryLayout, Storage, pitch_of
from volkit.opencl.voxels.zero_copy import ZeroCopy

TOTAL = Tally()  # as a destination: just the sum is wanted


class Workspace:
    """With `on_disk`, what must wait between sweeps goes to temporary files rather than to memory."""

    def __init__(self, device: Device, shape: Shape, path: str, progress: bool | None, on_disk: bool) -> None:
        self.device, self._shape, self._progress = device, shape, progress
        self._runtime = runtime_of(device)
        self._engine = Executor(device, path, math.prod(shape))
        can = self._runtime.capabilities
        # Unified memory holds the host's arrays too.
        self._room = can.memory // (4 if can.has_unified_memory else 2)
        self._streamer = streaming.Streamer(self._engine, shape, self._room, progress, on_disk)

    def resident(self, given: Mapping[Value, Grid], spare_bytes: int) -> dict[Value, Grid]:
        """For many runs: `given` on the device, if there is room for that many more bytes a voxel."""
        own = [value.dtype.itemsize for value in given]
        if self._streams(given) or not self._fits(sum(own) + spare_bytes, max(*own, spare_bytes // 8)):
            return dict(given)
        return {value: self._as_field(grid, value) for value, grid in given.items()}

    def run(
        self, given: Mapping[Value, Grid], wanted: Mapping[Value, Grid | Tally | None], final: bool = False
    ) -> dict[Value, Any]:
        """Each wanted value, in its destination; for None, wherever suits a later run."""
        steps = graph.steps_towards(wanted)
        used = graph.last_uses(steps)
        given = {value: grid for value, grid in given.items() if value in used}
        if any(isinstance(grid, Field) for grid in given.values()):
            return self._at_once(steps, given, wanted, final)
        widest = max(value.dtype.itemsize for value in used)
        if not self._streams({**given, **wanted}) and self._fits(
            graph.peak_bytes(steps, given, wanted), widest
        ):
            # Others may be using the device's memory too.
            with suppress(DeviceMemoryError):
                return self._at_once(steps, given, wanted, final)
        return self._streamer.run(steps, given, wanted, final)

    def _streams(self, grids: Mapping[Value, object]) -> bool:
        return any(
            isinstance(grid, Store) and math.prod(self._shape) * value.dtype.itemsize > streaming.TILE_BYTES
            for value, grid in grids.items()
        )

    def _fits(self, peak_bytes: int, widest: int) -> bool:
        can = self._runtime.capabilities
        voxels = math.prod(self._shape[:2]) * pitch_of(self._shape[2], MemoryLayout.PADDED, can)
        return voxels * widest <= can.max_alloc and voxels * peak_bytes <= self._room

    def _as_field(self, grid: Grid, value: Value) -> Field:
        if isinstance(grid, Field):
            return grid
        return fields.wrap(self.device, fields.upload(self._runtime, grid[:, :, :], value.dtype))

    def _at_once(
        self, steps: Sequence[Step], given: Mapping[Value, Grid], wanted: Mapping[Value, Any], final: bool
    ) -> dict[Value, Any]:
        with (
            progress_bar("Filtering", 1, bool(self._progress) and final) as advance,
            ZeroCopy(self._runtime, self._engine.takes_loose_rows) as hosting,
        ):
            inputs = {
                value: hosting.source(grid, value.dtype)
                or fields.in_layout(self._as_field(grid, value), MemoryLayout.PADDED)
                for value, grid in given.items()
            }
            rooms = {
                value: room
                for value, target in wanted.items()
                if not aliasing.overlaps(target, given.values())
                and (room := hosting.target(target, value.dtype))
            }
            computed = self._engine.run(steps, inputs, list(wanted), rooms)
            results = {
                value: target
                if computed[value] is rooms.get(value)
                else self._deliver(computed[value], target)
                for value, target in wanted.items()
            }
            if self._progress and final:
                self.device.finish()
                advance(1)
        return results

    def _deliver(self, storage: Storage, target: Grid | Tally | None) -> Any:
        if isinstance(target, Tally):
            return reductions.reduce(storage, "sum")
        if target is None:
            return fields.wrap(self.device, storage)
        if isinstance(target, Field):
            fields.adopt(target, storage)
        elif isinstance(target, Store):
            self._write_slabs(fields.wrap(self.device, storage), target)
        else:
            fields.download(storage, target)
        return target

    def _write_slabs(self, field: Field, target: Store) -> None:
        layer_bytes = target.chunks[0] * math.prod(self._shape[1:]) * field.dtype.itemsize
        depth = max(streaming.TILE_BYTES // layer_bytes, 1) * target.chunks[0]
        for z in range(0, self._shape[0], depth):
            planes = slice(z, min(z + depth, self._shape[0]))
            target[planes, :, :] = field[planes]
