"""Runs any window. Box by box, the voxels are copied out with their surroundings, and reduced."""

import math
from typing import Any

import numpy as np

from volkit import boxes, kernels
from volkit.checks import Shape
from volkit.errors import DeviceError
from volkit.ndimage.execution import elements, selection_networks
from volkit.ndimage.execution.elements import CPU_LANES, ComputeType
from volkit.ndimage.execution.window_reduction import Reducer, fits_local_memory
from volkit.ndimage.steps import Window
from volkit.ndimage.tiling import halo_tiles
from volkit.opencl.drivers import pacing
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.voxels.storage import MemoryLayout, Storage, image_obstacle, vector4
from volkit.rounding import round_up

_CPU_BOX_BYTES = 12 << 20  # so that it is still in cache when it is read
_GPU_BOX_BYTES = 512 << 20
_LONGEST_SIDE = 1024, 1024, 4096  # within what images and launches allow
_SLOWDOWN_ON_CPUS = {"buffer": 1, "local": 8, "image": 60}


def run(window: Window, source: Storage, target: Storage, path: str, large: bool) -> str | None:
    """Returns why another path ran, if one did."""
    runtime = source.runtime
    can = runtime.capabilities
    work = elements.compute_type_for(window, source.dtype, target.dtype, can)
    # The copy starts on a whole vector.
    low = window.offsets.min(axis=0, initial=0) // (1, 1, CPU_LANES) * (1, 1, CPU_LANES)
    taps = window.offsets - low
    ran, obstacle = _possible_path(source, path, work, taps)
    network = selection_networks.fitting(window, taps, target, work) if large and ran == "buffer" else None
    reducer = network or Reducer(window, taps, source, target, work, ran)
    if isinstance(reducer, Reducer) and not reducer.can_run:
        if ran == "buffer":
            raise DeviceError("This device allows too few items in a group to filter. Choose another device.")
        run(window, source, target, "buffer", large)
        return f"runs on the 'buffer' path, since {path!r} cannot run: the device's groups are too small"
    cost = reducer.cost * (_SLOWDOWN_ON_CPUS[ran] if can.is_cpu else 1) / can.operations_per_second

    # A network reads a plane past its last.
    slack = np.add(taps.max(axis=0, initial=0), (network is not None, 0, 0))
    core = _core_shape(source.shape, slack, work, can, pacing.LAUNCH_SECONDS / cost)
    sides = np.add(core, slack)
    box = Storage.empty(
        runtime, (int(sides[0]), int(sides[1]), int(sides[2])), work.dtype, MemoryLayout.PADDED
    )
    for part in boxes.tiles(boxes.whole(source.shape), core, order="F"):
        corner = [part[0].start, part[1].start, min(part[2].start, elements.last_vector(target))]
        extent = [side.stop - start for side, start in zip(part, corner, strict=True)]
        _surround(window, source, box, work, np.add(corner, low).tolist(), extent[0] + int(slack[0]))
        reducer.launch(box, corner, extent, cost * math.prod(extent))
    return obstacle


def _core_shape(shape: Shape, slack: Any, work: ComputeType, can: Capabilities, most_results: float) -> Shape:
    """Halves the side that loses least by it, as long as a box is too large, or too slow for one launch."""
    most = min(can.max_alloc, can.memory // 16, 2 * _GPU_BOX_BYTES)
    room = min(_CPU_BOX_BYTES if can.is_cpu else _GPU_BOX_BYTES, most)
    least, padding = (1, 1, CPU_LANES), np.array([0, 0, 2 * CPU_LANES])

    def fits(core: list[int]) -> bool:
        held = np.prod(core + slack + padding)
        mostly_halo = held > 4 * np.prod(core + padding)
        has_room = held * work.dtype.itemsize <= (most if mostly_halo else room)
        return bool(has_room and math.prod(core) <= most_results)

    z, y, x = boxes.tile_shape(
        list(map(round_up, map(min, shape, _LONGEST_SIDE), least)),
        fits,
        unit=lambda axis, edge: least[axis],
        cost=lambda axis, edge, half: (-edge / (slack[axis] + halo_tiles.CUT_COSTS[axis]),),
    )
    return z, y, x


def _surround(
    window: Window, source: Storage, box: Storage, work: ComputeType, corner: list[int], planes: int
) -> None:
    runtime = source.runtime
    lanes = elements.lanes_of(runtime.capabilities)
    kernel = runtime.kernel(kernels.source("filters/pad.cl", work.constants(lanes)), "pad")
    extent = planes, *box.shape[1:]
    arguments = [
        source.block,
        elements.layout(source),
        vector4([*map(elements.rule_code, window.rules)]),
        work.scalar(window.cval, source.dtype),
        elements.flip(window),
        box.block,
        np.int32(box.pitch),
        vector4(corner),
        vector4(extent),
    ]
    items, group = elements.row_items(runtime.capabilities, extent, lanes)
    runtime.launch(kernel, items, runtime.fit_group(kernel, group), arguments)


def _possible_path(source: Storage, path: str, work: ComputeType, taps: Any) -> tuple[str, str | None]:
    runtime, obstacles = source.runtime, []
    sides = np.minimum(source.shape, _LONGEST_SIDE) + taps.max(axis=0, initial=0) + (0, 0, CPU_LANES)
    if path == "image" and (obstacle := image_obstacle(runtime, tuple(sides.tolist()), work.dtype)):
        obstacles.append(f"'image' cannot run: {obstacle}")
        path = "local"
    if path == "local" and not fits_local_memory(taps, runtime.capabilities, work):
        obstacles.append("'local' cannot run: the window's tile does not fit in local memory")
        path = "buffer"
    path = "buffer" if path == "auto" else path
    return path, f"runs on the {path!r} path, since {'; '.join(obstacles)}" if obstacles else None
