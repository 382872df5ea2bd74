"""`Streamer`: groups a filter's steps into sweeps over tiles, and provides the scratch between sweeps."""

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
from volkit.ndimage.tiling.pipeline import TILES_IN_FLIGHT, TileSource, TileTarget, sweep
from volkit.ndimage.tiling.stores import GridData, RunningSum, Store
from volkit.opencl.field import Field

TILE_BYTES = 32 << 20  # the usual size of a tile, in the widest type that the sweep has

_MIN_USEFUL_SHARE = 0.25  # of a tile; the rest is halo
_MAX_STEPS_PER_SWEEP = 256


class Streamer:
    """Runs steps tile by tile, in at most `budget` bytes of device memory.

    With `on_disk`, large scratch grids go to temporary files.
    """

    def __init__(
        self, executor: Executor, shape: Shape, budget: int, progress: bool | None, on_disk: bool
    ) -> None:
        self._executor, self._shape, self._budget, self._progress = executor, shape, budget, progress
        self._on_disk = on_disk and math.prod(shape) * 4 > TILE_BYTES

    def run(
        self,
        steps: Sequence[Step],
        given: Mapping[Value, Any],
        wanted: Mapping[Value, GridData | RunningSum | None],
        final: bool,
    ) -> dict[Value, Any]:
        """Does what `Workspace.run` does, for given grids that are arrays or stores."""
        # Results go to scratch first if they would overwrite the halos of later tiles, or if their target is
        # a field, which cannot be set in parts.
        via_scratch = [
            value
            for value, target in wanted.items()
            if target is None or isinstance(target, Field) or aliasing.overlaps(target, given.values())
        ]
        results: dict[Value, Any] = {
            value: RunningSum() if isinstance(target, RunningSum) else target
            for value, target in wanted.items()
        }
        scratch = {value: self._scratch(value) for value in via_scratch}
        self._sweeps(steps, given, results | scratch, final)
        for value, grid in scratch.items():
            if results[value] is None:
                results[value] = grid
            elif isinstance(results[value], Field):
                results[value].set(grid[:, :, :])
            else:
                copy = graph.copy(source := Value(value.dtype), value.dtype)
                self._sweep(graph.steps_towards([copy]), {source: grid}, {copy: results[value]}, final=False)
        return {
            value: each.total if isinstance(each, RunningSum) else each for value, each in results.items()
        }

    def _scratch(self, value: Value) -> np.ndarray | Store:
        return (stores.temporary if self._on_disk else np.empty)(self._shape, value.dtype)

    def _sweeps(
        self,
        steps: Sequence[Step],
        given: Mapping[Value, TileSource],
        targets: Mapping[Value, TileTarget],
        final: bool,
    ) -> None:
        """Runs the steps in sweeps, and passes values from one sweep to the next through scratch."""
        last = graph.last_uses(steps)
        grids: dict[Value, Any] = dict(given)  # Targets join these, but no later step reads a `RunningSum`.
        while steps:
            count = self._steps_in_next_sweep(
                steps[:_MAX_STEPS_PER_SWEEP], [*targets.values(), *grids.values()]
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

    def _steps_in_next_sweep(self, steps: Sequence[Step], grids: Sequence[object]) -> int:
        """Returns how many steps fit in one sweep before their halos add up to most of a tile."""

        def too_many(count: int) -> bool:
            return self._is_mostly_halo(steps[:count], self._core(steps[:count], grids, TILE_BYTES))

        return max(bisect_left(range(1, len(steps) + 1), True, key=too_many), 1)

    def _is_mostly_halo(self, steps: Sequence[Step], core: Shape | None) -> bool:
        return halo_tiles.useful_share(self._shape, core, graph.total_reach(steps)) < _MIN_USEFUL_SHARE

    def _limits(self, steps: Sequence[Step]) -> tuple[int, int]:
        """Returns the bytes of the widest voxel, and the most voxels that the device can take in a tile."""
        values = graph.last_uses(steps)
        widest = max(value.dtype.itemsize for value in values)
        peak = graph.peak_bytes(steps, [value for value in values if value.step not in steps], ())
        return widest, min(
            self._executor.runtime.capabilities.max_alloc // widest,
            self._budget // (2 * TILES_IN_FLIGHT * peak),
        )

    def _core(self, steps: Sequence[Step], grids: Sequence[object], tile_bytes: int) -> Shape | None:
        widest, max_voxels = self._limits(steps)
        voxels = min(max_voxels, tile_bytes // widest)
        return halo_tiles.core_shape(
            self._shape, graph.total_reach(steps), voxels, stores.first_chunks(grids)
        )

    def _sweep(
        self,
        steps: Sequence[Step],
        given: Mapping[Value, TileSource],
        targets: Mapping[Value, TileTarget],
        final: bool,
    ) -> None:
        """Runs the steps in one sweep. Its tiles are larger than usual if they would be mostly halo."""
        used, reach = graph.last_uses(steps), graph.total_reach(steps)
        given = {value: grid for value, grid in given.items() if value in used}
        grids = [*targets.values(), *given.values()]
        core = self._core(steps, grids, TILE_BYTES)
        if self._is_mostly_halo(steps, core):
            core = self._core(steps, grids, 16 * TILE_BYTES)
        if core is None:
            widest, max_voxels = self._limits(steps)
            needed = halo_tiles.voxels_held(self._shape, (1, 1, 1), reach) * widest
            raise DeviceMemoryError(
                f"This window needs {needed} bytes in one allocation, and "
                f"{min(max_voxels * widest, 16 * TILE_BYTES)} are available. Use a smaller window."
            )
        tiles = halo_tiles.Tiles(self._shape, core, reach, graph.wrapping_axes(steps))
        with progress_bar("Filtering", len(tiles), self._progress, keep=final) as advance:
            sweep(self._executor, steps, tiles, given, targets, advance)
