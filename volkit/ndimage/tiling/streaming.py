"""Plans the sweeps of tiles that run a filter's steps, and the scratch between them."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from volkit.checks import Shape
from volkit.errors import DeviceMemoryError
from volkit.host.progress import progress_bar
from volkit.ndimage import steps as graph
from volkit.ndimage.execution.executor import Executor
from volkit.ndimage.steps import Step, Value
from volkit.ndimage.tiling import aliasing, halo_tiles, stores
from volkit.ndimage.tiling.pipeline import LANES, sweep
from volkit.ndimage.tiling.stores import Tally
from volkit.opencl.field import Field

TILE_BYTES = 32 << 20  # of its widest grid

_LEAST_USEFUL_SHARE = 0.25  # of a tile; the rest is halo
_MOST_STEPS_A_SWEEP = 256


class Streamer:
    """It may use `room` bytes of the device. With `on_disk`, large scratch goes to temporary files."""

    def __init__(
        self, engine: Executor, shape: Shape, room: int, progress: bool | None, on_disk: bool
    ) -> None:
        self._engine, self._shape, self._room, self._progress = engine, shape, room, progress
        self._on_disk = on_disk and math.prod(shape) * 4 > TILE_BYTES

    def run(
        self, steps: Sequence[Step], given: Mapping[Value, Any], wanted: Mapping[Value, Any], final: bool
    ) -> dict[Value, Any]:
        # A tile's halo must not have been overwritten yet, and a field cannot be set in parts.
        detours = [
            value
            for value, target in wanted.items()
            if target is None or isinstance(target, Field) or aliasing.overlaps(target, given.values())
        ]
        results: dict[Value, Any] = {
            value: Tally() if isinstance(target, Tally) else target for value, target in wanted.items()
        }
        scratch = {value: self._scratch(value) for value in detours}
        self._sweeps(steps, given, results | scratch, final)
        for value, grid in scratch.items():
            if results[value] is None:
                results[value] = grid
            elif isinstance(results[value], Field):
                results[value].set(grid[:, :, :])
            else:
                copy = graph.copy(source := Value(value.dtype), value.dtype)
                self._sweep(graph.steps_towards([copy]), {source: grid}, {copy: results[value]}, final=False)
        return {value: each.total if isinstance(each, Tally) else each for value, each in results.items()}

    def _scratch(self, value: Value) -> Any:
        return (stores.temporary if self._on_disk else np.empty)(self._shape, value.dtype)

    def _sweeps(
        self, steps: Sequence[Step], given: Mapping[Value, Any], targets: Mapping[Value, Any], final: bool
    ) -> None:
        """Each takes as many steps as it can before their halos add up to most of a tile."""
        last, grids = graph.last_uses(steps), dict(given)
        while steps:
            count = self._steps_worth_a_sweep(
                steps[:_MOST_STEPS_A_SWEEP], [*targets.values(), *grids.values()]
            )
            now, steps = steps[:count], steps[count:]
            made = {
                value: targets[value] if value in targets else self._scratch(value)
                for step in now
                for value in step.outputs
                if value in targets or last[value] not in now
            }
            self._sweep(now, grids, made, final and not steps)
            grids = {value: grid for value, grid in (grids | made).items() if last[value] not in now}

    def _steps_worth_a_sweep(self, steps: Sequence[Step], grids: Sequence[object]) -> int:
        def wasteful(count: int) -> bool:
            return self._wasteful(steps[:count], self._core(steps[:count], grids, TILE_BYTES))

        return max(bisect_left(range(1, len(steps) + 1), True, key=wasteful), 1)

    def _wasteful(self, steps: Sequence[Step], core: Shape | None) -> bool:
        return halo_tiles.useful_share(self._shape, core, graph.total_reach(steps)) < _LEAST_USEFUL_SHARE

    def _limits(self, steps: Sequence[Step]) -> tuple[int, int]:
        """The bytes of the widest voxel, and the most voxels that the device can take in one tile."""
        values = graph.last_uses(steps)
        widest = max(value.dtype.itemsize for value in values)
        peak = graph.peak_bytes(steps, [value for value in values if value.step not in steps], ())
        return widest, min(
            self._engine.runtime.capabilities.max_alloc // widest, self._room // (2 * LANES * peak)
        )

    def _core(self, steps: Sequence[Step], grids: Sequence[object], tile_bytes: int) -> Shape | None:
        widest, most = self._limits(steps)
        voxels = min(most, tile_bytes // widest)
        return halo_tiles.core_shape(self._shape, graph.total_reach(steps), voxels, stores.grain(grids))

    def _sweep(
        self, steps: Sequence[Step], given: Mapping[Value, Any], targets: Mapping[Value, Any], final: bool
    ) -> None:
        used, reach = graph.last_uses(steps), graph.total_reach(steps)
        given = {value: grid for value, grid in given.items() if value in used}
        grids = [*targets.values(), *given.values()]
        core = self._core(steps, grids, TILE_BYTES)
        if self._wasteful(steps, core):
            core = self._core(steps, grids, 16 * TILE_BYTES)
        if core is None:
            widest, most = self._limits(steps)
            needed = halo_tiles.voxels_held(self._shape, (1, 1, 1), reach) * widest
            raise DeviceMemoryError(
                f"This window needs {needed} bytes in one allocation, and "
                f"{min(most * widest, 16 * TILE_BYTES)} are available. Use a smaller window."
            )
        tiles = halo_tiles.Tiles(self._shape, core, reach, graph.wrapping(steps))
        with progress_bar("Filtering", len(tiles), self._progress, keep=final) as advance:
            sweep(self._engine, steps, tiles, given, targets, advance)
