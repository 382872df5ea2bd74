"""Reduces any window in a padded box, by a loop over a table of its taps.

window_rows.cl serves a CPU's "buffer" path, and window_tiles.cl every other path and device.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from volkit import kernels
from volkit.ndimage.execution import elements
from volkit.ndimage.execution.elements import CPU_LANES, GPU_LANES, ComputeType
from volkit.ndimage.execution.launch_plan import PlanBuilder, Slot
from volkit.ndimage.steps import Window
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.memory.allocator import Block
from volkit.opencl.voxels.storage import MemoryLayout, vector4
from volkit.rounding import divide_up
from volkit.stencils.schedules.schedule import DRIVER_RESERVE, fitted_group

Group = tuple[int, int]

_GROUP = 32, 4
_NARROWEST_GROUP = 4  # a store takes four voxels of a row
_TAP_COSTS = {"PLAIN": 2, "NON_FLAT": 20, "RANK": 50}  # in operations; they size the launches


def _local_voxels(capabilities: Capabilities, compute_type: ComputeType) -> int:
    """Returns how many voxels a group can copy to local memory, beside those that it needs for results."""
    return (
        min(capabilities.local_memory, 48 << 10) - DRIVER_RESERVE
    ) // compute_type.dtype.itemsize - 4 * math.prod(_GROUP)


def _tile_reach(taps: NDArray[np.int64], group: Group = _GROUP) -> list[int]:
    """Returns the shape of the voxels that one group reads: its tile, and what the taps add to it."""
    return [int(each) for each in np.add(taps.max(axis=0, initial=0), (1, 4 * group[1], group[0]))]


def fits_local_memory(taps: NDArray[np.int64], capabilities: Capabilities, compute_type: ComputeType) -> bool:
    return math.prod(_tile_reach(taps)) <= _local_voxels(capabilities, compute_type)


def _source(
    kind: str, path: str, in_rows: bool, group: Group, capabilities: Capabilities, compute_type: ComputeType
) -> str:
    constants: dict[str, object] = {kind: 1}
    if in_rows:
        return kernels.source("filters/window_rows.cl", compute_type.constants(CPU_LANES) | constants)
    constants |= {"GROUP_X": group[0], "GROUP_Y": group[1]}
    if path == "image":
        read = "read_imagef" if compute_type.dtype.kind == "f" else "read_imagei"
        constants |= {"USES_IMAGES": 1, "IMAGE": 1, "BOX": "__read_only image3d_t", "READ_IMAGE": read}
    if path == "local":
        constants["LOCAL_VOXELS"] = _local_voxels(capabilities, compute_type)
    return kernels.source("filters/window_tiles.cl", compute_type.constants(GPU_LANES) | constants)


class WindowReducer:
    """The kernel and the arguments that reduce one window. `taps` are offsets from a box's first voxel.

    `cost` estimates the operations for one result. `can_run` is false if the kernel's groups are too small.
    """

    def __init__(
        self,
        window: Window,
        taps: NDArray[np.int64],
        source: Slot,
        target: Slot,
        compute_type: ComputeType,
        path: str,
    ) -> None:
        self._runtime, self._taps, self._target, self._path = source.runtime, taps, target, path
        capabilities = self._runtime.capabilities
        self._in_rows = capabilities.is_cpu and path == "buffer"
        non_flat = window.reduction != "sum" and window.weights is not None
        kind = "RANK" if window.reduction == "rank" else "NON_FLAT" if non_flat else "PLAIN"
        self.cost = 30 + len(taps) * _TAP_COSTS[kind] * (compute_type.dtype.itemsize // 4) ** 2
        self._group, self.can_run = fitted_group(_GROUP, capabilities), False
        # A kernel's limit on its group is known only once it is built, and the group is built into it.
        while not self.can_run and (self._in_rows or self._group[0] >= _NARROWEST_GROUP):
            text = _source(kind, path, self._in_rows, self._group, capabilities, compute_type)
            self._kernel = self._runtime.kernel(text, "window")
            fitted = fitted_group(self._group, capabilities, self._runtime.group_limit(self._kernel))
            self._group, self.can_run = fitted, self._in_rows or fitted == self._group
        self._reach = _tile_reach(taps, self._group)
        given = np.empty(0) if window.weights is None else window.weights
        with np.errstate(over="ignore"):
            self._weights = np.append(given, window.base_weight).astype(compute_type.dtype)
        self._tables: list[Block] = []
        numbers = (
            len(taps),
            window.takes_base,
            window.rank,
            elements.flip(window),
            elements.type_code(source.dtype),
        )
        self._window_arguments = [
            *np.array(numbers, np.int32),
            compute_type.rounding_slack([window]),
        ]

    def add_launch(
        self, plan: PlanBuilder, box: Slot, corner: Sequence[int], extent: Sequence[int], seconds: float
    ) -> None:
        """Reduces a padded box to the part of the target that starts at `corner` and has `extent`."""
        runtime, reach = self._runtime, self._reach
        if not self._tables:
            height, pitch = reach[1:] if self._path == "local" else (box.shape[1], box.pitch)
            table = np.column_stack([self._taps[:, ::-1], self._taps @ (height * pitch, pitch, 1)])
            # The table has a spare entry, since a buffer cannot be empty.
            self._tables = [plan.table(np.append(table, [0] * 4).astype(np.int32)), plan.table(self._weights)]
        read = replace(box, layout=MemoryLayout.IMAGE) if self._path == "image" else box
        if read is not box:
            plan.copy(read, box)
        arguments = [
            read,
            *map(np.int32, (box.pitch, box.shape[1])),
            self._target,
            elements.grid_layout(self._target),
            vector4(corner),
            vector4(extent),
            *self._tables,
            *self._window_arguments,
        ]
        if self._in_rows:
            items, group = elements.row_items(runtime.capabilities, extent, CPU_LANES)
            plan.launch(self._kernel, items, runtime.fit_group(self._kernel, group), arguments, seconds)
        else:
            items = extent[2], divide_up(extent[1], 4), extent[0]
            plan.launch(self._kernel, items, (*self._group, 1), [*arguments, vector4(reach)], seconds)
