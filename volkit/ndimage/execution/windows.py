"""Runs any window, box by box: it pads a box of the grid by the boundary rules, and then reduces it."""

import math

import numpy as np
from numpy.typing import NDArray

from volkit import boxes, kernels
from volkit.checks import Shape
from volkit.errors import DeviceError
from volkit.ndimage.execution import elements, selection_networks
from volkit.ndimage.execution.elements import CPU_LANES, ComputeType
from volkit.ndimage.execution.launch_plan import PlanBuilder, Slot
from volkit.ndimage.execution.window_reduction import WindowReducer, fits_local_memory
from volkit.ndimage.steps import Window
from volkit.opencl.drivers import pacing
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.voxels.storage import MemoryLayout, height_of, image_obstacle, vector4
from volkit.rounding import round_up

# What a cut through a grid costs beside its halo, in voxels along z, y and x. Long rows are read fastest.
CUT_COSTS = 1, 4, 128

_CPU_BOX_BYTES = 12 << 20  # small enough that a padded box is still in cache when it is read
_GPU_BOX_BYTES = 512 << 20
_MAX_BOX_SHAPE = 1024, 1024, 4096  # within what images and launches allow
_SLOWDOWN_ON_CPUS = {"buffer": 1, "local": 8, "image": 60}


def add_launches(
    plan: PlanBuilder, window: Window, source: Slot, target: Slot, path: str, specialise: bool
) -> str | None:
    """Plans to filter `source` into `target`. If that falls back to another path, it returns the reason.

    With `specialise`, a small rank gets a kernel of its own.
    """
    runtime = source.runtime
    capabilities = runtime.capabilities
    compute_type = elements.compute_type_for(window, source.dtype, target.dtype, capabilities)
    # The padded box starts on a whole vector.
    low = window.offsets.min(axis=0, initial=0) // (1, 1, CPU_LANES) * (1, 1, CPU_LANES)
    taps = window.offsets - low
    used_path, fallback = _possible_path(source, path, compute_type, taps)
    network = None
    if specialise and used_path == "buffer":
        network = selection_networks.reducer_for(window, taps, target, compute_type)
    reducer = network or WindowReducer(window, taps, source, target, compute_type, used_path)
    if isinstance(reducer, WindowReducer) and not reducer.can_run:
        if used_path == "buffer":
            raise DeviceError("This device allows too few items in a group to filter. Choose another device.")
        add_launches(plan, window, source, target, "buffer", specialise)
        return f"runs on the 'buffer' path, since {path!r} cannot run: the device's groups are too small"
    slowdown = _SLOWDOWN_ON_CPUS[used_path] if capabilities.is_cpu else 1
    seconds_per_voxel = reducer.cost * slowdown / capabilities.operations_per_second

    # A selection network reads one plane past the last that it needs.
    halo = np.add(taps.max(axis=0, initial=0), (network is not None, 0, 0))
    core = _core_shape(
        source.shape, halo, compute_type, capabilities, pacing.LAUNCH_SECONDS / seconds_per_voxel
    )
    sides = np.add(core, halo)
    # The kernels take a box's planes to follow each other, so a spare row is filled like any other.
    rows = height_of(int(sides[1]), MemoryLayout.PADDED, capabilities)
    box = Slot(runtime, (int(sides[0]), rows, int(sides[2])), compute_type.dtype)
    for part in boxes.tiles(boxes.whole(source.shape), core, order="F"):
        corner = [part[0].start, part[1].start, min(part[2].start, elements.last_vector(target))]
        extent = [side.stop - start for side, start in zip(part, corner, strict=True)]
        _pad(plan, window, source, box, compute_type, np.add(corner, low).tolist(), extent[0] + int(halo[0]))
        reducer.add_launch(plan, box, corner, extent, seconds_per_voxel * math.prod(extent))
    return fallback


def _core_shape(
    shape: Shape,
    halo: NDArray[np.int64],
    compute_type: ComputeType,
    capabilities: Capabilities,
    max_results: float,
) -> Shape:
    """Returns the shape of one box's results. `halo` is what the padding adds to each axis, at both ends.

    It halves the side that loses least by a cut, as long as the box is too large, or too slow for one launch.
    """
    limit = min(capabilities.max_alloc, capabilities.memory // 16, 2 * _GPU_BOX_BYTES)
    budget = min(_CPU_BOX_BYTES if capabilities.is_cpu else _GPU_BOX_BYTES, limit)
    units, row_padding = (1, 1, CPU_LANES), np.array([0, capabilities.is_cpu, 2 * CPU_LANES])

    def fits(core: list[int]) -> bool:
        held = np.prod(core + halo + row_padding)
        mostly_halo = held > 4 * np.prod(core + row_padding)
        has_room = held * compute_type.dtype.itemsize <= (limit if mostly_halo else budget)
        return bool(has_room and math.prod(core) <= max_results)

    z, y, x = boxes.tile_shape(
        list(map(round_up, map(min, shape, _MAX_BOX_SHAPE), units)),
        fits,
        unit=lambda axis, edge: units[axis],
        cost=lambda axis, edge, half: (-edge / (halo[axis] + CUT_COSTS[axis]),),
    )
    return z, y, x


def _pad(
    plan: PlanBuilder,
    window: Window,
    source: Slot,
    box: Slot,
    compute_type: ComputeType,
    corner: list[int],
    planes: int,
) -> None:
    """Fills the first `planes` of `box` from `source`, starting at `corner`, which may lie outside it."""
    runtime = source.runtime
    lanes = elements.lanes_of(runtime.capabilities)
    kernel = runtime.kernel(kernels.source("filters/pad.cl", compute_type.constants(lanes)), "pad")
    extent = planes, *box.shape[1:]
    arguments = [
        source,
        elements.grid_layout(source),
        vector4([*map(elements.rule_code, window.rules)]),
        compute_type.scalar(window.cval, source.dtype),
        elements.flip(window),
        box,
        np.int32(box.pitch),
        vector4(corner),
        vector4(extent),
    ]
    items, group = elements.row_items(runtime.capabilities, extent, lanes)
    plan.launch(kernel, items, runtime.fit_group(kernel, group), arguments)


def _possible_path(
    source: Slot, path: str, compute_type: ComputeType, taps: NDArray[np.int64]
) -> tuple[str, str | None]:
    """Falls back from "image" to "local" to "buffer". Returns the path, and the reason for any fallback."""
    runtime, obstacles = source.runtime, []
    sides = np.minimum(source.shape, _MAX_BOX_SHAPE) + taps.max(axis=0, initial=0) + (0, 0, CPU_LANES)
    if path == "image" and (obstacle := image_obstacle(runtime, tuple(sides.tolist()), compute_type.dtype)):
        obstacles.append(f"'image' cannot run: {obstacle}")
        path = "local"
    if path == "local" and not fits_local_memory(taps, runtime.capabilities, compute_type):
        obstacles.append("'local' cannot run: the window's tile does not fit in local memory")
        path = "buffer"
    path = "buffer" if path == "auto" else path
    return path, f"runs on the {path!r} path, since {'; '.join(obstacles)}" if obstacles else None
