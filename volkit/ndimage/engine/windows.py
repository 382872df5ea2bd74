"""Runs any window. Box by box, the voxels are copied out with their surroundings, and reduced."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from volkit import kernels
from volkit.checks import Shape
from volkit.ndimage.engine import elements, networks
from volkit.ndimage.engine.elements import CPU_LANES, GPU_LANES, Work
from volkit.ndimage.steps import Window
from volkit.ndimage.tiling import cutting
from volkit.opencl import pacing
from volkit.opencl.capabilities import Capabilities
from volkit.opencl.storage import Form, Storage, image_obstacle, vector4
from volkit.stencils.schedules.schedule import DRIVER_RESERVE, divide_up

_CPU_BOX_BYTES = 12 << 20  # so that it is still in cache when it is read
_GPU_BOX_BYTES = 512 << 20
_LONGEST_SIDE = 1024, 1024, 4096  # within what images and launches allow
_RANK_PASSES = 50  # what a rank's tap costs, against a sum's
_SLOWDOWN_ON_CPUS = {"buffer": 1, "local": 8, "image": 60}
_GROUP = 32, 4


def run(window: Window, source: Storage, target: Storage, path: str, large: bool) -> str | None:
    """Returns why another path ran, if one did."""
    runtime = source.runtime
    can = runtime.capabilities
    work = elements.work_for(window, source.dtype, target.dtype, can)
    # The copy starts on a whole vector.
    low = window.offsets.min(axis=0, initial=0) // (1, 1, CPU_LANES) * (1, 1, CPU_LANES)
    taps = window.offsets - low
    spread = taps.max(axis=0, initial=0)
    ran, obstacle = _possible_path(source, path, work, spread)
    network = networks.fitting(window, taps, target, work) if large and ran == "buffer" else None
    reducer = network or _Reducer(window, taps, source, target, work, ran)
    cost = reducer.cost * (_SLOWDOWN_ON_CPUS[ran] if can.is_cpu else 1) / can.operations_per_second

    # A network reads a plane past its last.
    slack = np.add(spread, (network is not None, 0, 0))
    core = _core_shape(source.shape, slack, work, can, pacing.LAUNCH_SECONDS / cost)
    sides = np.add(core, slack)
    box = Storage.empty(runtime, (int(sides[0]), int(sides[1]), int(sides[2])), work.dtype, Form.PADDED)
    for part in cutting.boxes(source.shape, core):
        corner = [part[0].start, part[1].start, min(part[2].start, elements.last_vector(target))]
        extent = [side.stop - start for side, start in zip(part, corner, strict=True)]
        _surround(window, source, box, work, np.add(corner, low).tolist(), extent[0] + int(slack[0]))
        reducer.launch(box, corner, extent, cost * math.prod(extent))
    return obstacle


def _core_shape(shape: Shape, slack: Any, work: Work, can: Capabilities, most_results: float) -> Shape:
    """Halves the side that loses least by it, as long as a box is too large, or too slow for one launch."""
    most = min(can.max_alloc, can.memory // 16, 2 * _GPU_BOX_BYTES)
    room = min(_CPU_BOX_BYTES if can.is_cpu else _GPU_BOX_BYTES, most)
    least, padding = np.array([1, 1, CPU_LANES]), np.array([0, 0, 2 * CPU_LANES])
    core = -(-np.minimum(shape, _LONGEST_SIDE) // least) * least
    while (core > least).any():
        held = np.prod(core + slack + padding)
        mostly_halo = held > 4 * np.prod(core + padding)
        if held * work.dtype.itemsize <= (most if mostly_halo else room) and np.prod(core) <= most_results:
            break
        axis = np.argmax((core > least) * core / np.add(slack, cutting.CUT_COSTS))
        core[axis] = divide_up(core[axis], 2 * least[axis]) * least[axis]
    return int(core[0]), int(core[1]), int(core[2])


def _surround(
    window: Window, source: Storage, box: Storage, work: Work, corner: list[int], planes: int
) -> None:
    runtime = source.runtime
    lanes = elements.lanes_of(runtime.capabilities)
    kernel = runtime.kernel(work.source(lanes, "boundary", "surround"), "surround")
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


def _local_voxels(can: Capabilities, work: Work) -> int:
    return (min(can.local_memory, 48 << 10) - DRIVER_RESERVE) // work.dtype.itemsize - 4 * math.prod(_GROUP)


def _tile_reach(spread: Any) -> list[int]:
    return [int(each) for each in np.add(spread, (1, 4 * _GROUP[1], _GROUP[0]))]


def _possible_path(source: Storage, path: str, work: Work, spread: Any) -> tuple[str, str | None]:
    runtime, obstacles = source.runtime, []
    sides = np.minimum(source.shape, _LONGEST_SIDE) + spread + (0, 0, CPU_LANES)
    if path == "image" and (obstacle := image_obstacle(runtime, tuple(sides.tolist()), work.dtype)):
        obstacles.append(f"'image' cannot run: {obstacle}")
        path = "local"
    if path == "local" and math.prod(_tile_reach(spread)) > _local_voxels(runtime.capabilities, work):
        obstacles.append("'local' cannot run: the window's tile does not fit in local memory")
        path = "buffer"
    path = "buffer" if path == "auto" else path
    return path, f"runs on the {path!r} path, since {'; '.join(obstacles)}" if obstacles else None


class _Reducer:
    """Launches window.cl. `taps` are offsets from a box's first voxel."""

    def __init__(
        self, window: Window, taps: Any, source: Storage, target: Storage, work: Work, path: str
    ) -> None:
        self._runtime, self._taps, self._target, self._path = source.runtime, taps, target, path
        can = self._runtime.capabilities
        self._in_rows = can.is_cpu and path == "buffer"
        relief = window.reduction != "sum" and window.weights is not None
        constants: dict[str, Any] = (
            {"RANK": 1} if window.reduction == "rank" else {"RELIEF": 1} if relief else {}
        )
        self.cost = (
            30
            + len(taps)
            * (_RANK_PASSES if "RANK" in constants else 20 if relief else 2)
            * (work.dtype.itemsize // 4) ** 2
        )
        if not self._in_rows:
            constants |= {"GROUP_X": _GROUP[0], "GROUP_Y": _GROUP[1]}
        if path == "image":
            read = "read_imagef" if work.dtype.kind == "f" else "read_imagei"
            constants |= {"USES_IMAGES": 1, "IMAGE": 1, "BOX": "__read_only image3d_t", "READ_IMAGE": read}
        if path == "local":
            constants["LOCAL_VOXELS"] = _local_voxels(can, work)
        body = kernels.load(
            "window_rows" if self._in_rows else "window_tiles", window=kernels.load("window").splitlines()
        )
        head = work.source(CPU_LANES if self._in_rows else GPU_LANES, **constants)
        self._kernel = self._runtime.kernel(head + body, "window")
        with np.errstate(over="ignore"):
            weights = np.append([] if window.weights is None else window.weights, 0).astype(work.dtype)
        self._table: Any = None
        self._others = [
            self._runtime.upload(weights),
            *np.array(
                [
                    len(taps),
                    window.balanced,
                    window.rank,
                    elements.flip(window),
                    elements.type_code(source.dtype),
                ],
                np.int32,
            ),
            work.nudge([window]),
        ]

    def launch(self, box: Storage, corner: Sequence[int], extent: Sequence[int], seconds: float) -> None:
        runtime, reach = self._runtime, _tile_reach(self._taps.max(axis=0, initial=0))
        if self._table is None:
            height, pitch = reach[1:] if self._path == "local" else (box.shape[1], box.pitch)
            table = np.column_stack([self._taps[:, ::-1], self._taps @ (height * pitch, pitch, 1)])
            self._table = runtime.upload(np.append(table, [0] * 4).astype(np.int32))
        arguments = [
            box.to(Form.IMAGE if self._path == "image" else Form.PADDED).block,
            *map(np.int32, (box.pitch, box.shape[1])),
            self._target.block,
            elements.layout(self._target),
            vector4(corner),
            vector4(extent),
            self._table,
            *self._others,
        ]
        if self._in_rows:
            items, group = elements.row_items(runtime.capabilities, extent, CPU_LANES)
            runtime.launch(self._kernel, items, runtime.fit_group(self._kernel, group), arguments, seconds)
        else:
            items = extent[2], divide_up(extent[1], 4), extent[0]
            runtime.launch(self._kernel, items, (*_GROUP, 1), [*arguments, vector4(reach)], seconds)
