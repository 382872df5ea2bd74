"""Lays a pipeline's groups over the grid, and over the device's compute units."""

import numpy as np

from volkit.checks import Shape
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.rounding import divide_up, round_up
from volkit.stencils.schedules.pipelines.dataflow import Dataflow
from volkit.stencils.schedules.pipelines.item_work import item_work
from volkit.stencils.schedules.schedule import (
    Launch,
    Tuning,
    fitted_group,
)

# These are NVIDIA's figures for 32-bit registers. Other GPUs have fewer for an item, and get smaller items.
_UNIT_REGISTERS, _MAX_REGISTERS, _MAX_PORTABLE_REGISTERS = 65536, 255, 128
_SECTOR = 32  # bytes; memory is much slower if two groups each write a part of one


def register_limit(capabilities: Capabilities, tuning: Tuning) -> int:
    """Returns the most registers that an item may have."""
    most = _MAX_REGISTERS if capabilities.limits_registers else _MAX_PORTABLE_REGISTERS
    return min(most, _UNIT_REGISTERS // (tuning.group[0] * tuning.group[1])) if tuning.exchanges else most


def resident_groups(flow: Dataflow, tuning: Tuning, capabilities: Capabilities) -> int:
    """Returns how many groups the device is expected to run at once."""
    items, registers = tuning.group[0] * tuning.group[1], item_work(flow, tuning.unroll > 1).registers
    fitting = _UNIT_REGISTERS // (items * min(registers, register_limit(capabilities, tuning)))
    return capabilities.compute_units * min(max(fitting, 1), 2048 // items, 32)


def row_unit(flow: Dataflow) -> int:
    """Returns the multiple of rows at which items start. It matters only where groups cross a face."""
    return flow.rows if (flow.folds_along(1) and not flow.is_flush) or not flow.exchanges else 1


def strides(flow: Dataflow, tuning: Tuning) -> tuple[int, int]:
    """Returns the rows, and the voxels of a row, for which a group gives results."""
    rows = tuning.group[1] * tuning.rows - sum(flow.rims[0])
    voxels = tuning.group[0] * tuning.lanes - sum(round_up(rim, tuning.lanes) for rim in flow.rims[1])
    return rows - rows % row_unit(flow), voxels - voxels % (_SECTOR // flow.spec.real.itemsize)


def along_x(flow: Dataflow, tuning: Tuning) -> tuple[int, int]:
    """Returns the number of groups along a row, and how far their seams lie from the stride's multiples.

    A group gives results right up to a closed face. At the low face that moves the seams off the sectors,
    which pays only if it saves a group.
    """
    assert flow.spec.shape
    width, stride, tile = flow.spec.shape[2], strides(flow, tuning)[1], tuning.group[0] * tuning.lanes
    if not flow.is_closed(2):
        return divide_up(width, stride), 0
    rim = round_up(flow.rims[1][0], tuning.lanes)
    return min((1 + max(divide_up(width - tile + rim - shift, stride), 0), shift) for shift in (0, rim))


def launch(
    flow: Dataflow, tuning: Tuning, capabilities: Capabilities, shape: Shape, max_group: int
) -> Launch:
    """Returns the launch that covers a block of this shape."""
    assert flow.spec.shape
    unit = row_unit(flow)
    # The first item may start some rows early. Only a launch on all rows is known to start at row 0.
    is_whole = shape[1] == flow.spec.shape[1]
    rows = shape[1] + (-flow.rims[0][0] % unit if is_whole else unit - 1)
    if tuning.exchanges:
        group, stride_y = tuning.group, strides(flow, tuning)[0]
        # A group gives results right up to a closed face.
        if is_whole and flow.is_closed(1):
            rows = max(shape[1] - (group[1] * tuning.rows - stride_y), 1)
        across, down = along_x(flow, tuning)[0] * group[0], divide_up(rows, stride_y) * group[1]
    else:
        group = fitted_group(tuning.group, capabilities, max_group)
        across, down = divide_up(shape[2], tuning.lanes), divide_up(rows, tuning.rows)
    groups = divide_up(across, group[0]) * divide_up(down, group[1])
    depth = _depth(shape[0], groups, resident_groups(flow, tuning, capabilities), flow.warm_up, tuning.depth)
    return Launch((across, down, divide_up(shape[0], depth)), (*group, 1), (depth,))


def _depth(planes: int, groups: int, resident: int, warm_up: int, deepest: int) -> int:
    """Returns the planes for each group to walk: few enough to fill the device to its last wave."""
    fewest = divide_up(planes, deepest)
    most = min(planes, 2 * fewest + divide_up(4 * resident, groups))
    segments = np.arange(fewest, most + 1)
    depths = -(-planes // segments)
    return int(depths[np.argmin(-(-groups * segments // resident) * (depths + warm_up))])
