"""Lets a fused pass serve sources and receivers, of which its kernel knows nothing.

The pass leaves the old grids as they were. So the few rows that a probe can reach in that time take the same
steps again singly, with the probes, and then replace the pass's rows. Each step covers one row less on every
side than the one before, since its neighbours must be right.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Shape
from volkit.opencl.memory.allocator import copy_box
from volkit.opencl.voxels.storage import Storage
from volkit.stencils.execution.launching import Box

_LARGEST_SHARE = 0.3  # of the grid's rows
_VOXELS_A_LAUNCH = 3_000_000  # for which a pass saves the time of one more launch


def boxes_by_step(rows: NDArray[Any], shape: Shape, steps: int, wraps: list[bool]) -> list[list[Box]]:
    """`rows` are the (z, y) that the probes touch. The last step's boxes are those to hand over."""
    from scipy.ndimage import maximum_filter

    touched = np.zeros(shape[:2], bool)
    touched[tuple(rows.T)] = True
    modes = ["wrap" if each else "constant" for each in wraps]
    reaches = range(2 * steps - 2, steps - 2, -1)
    return [_boxes(maximum_filter(touched, 2 * reach + 1, mode=modes)) for reach in reaches]


def _boxes(wanted: NDArray[np.bool_]) -> list[Box]:
    """They never overlap, since a step may work in place."""
    boxes: list[Box] = []
    since: dict[tuple[int, int], int] = {}
    for z, plane in enumerate(np.pad(wanted, ((0, 1), (1, 1)))):
        runs = {(y, y_end) for y, y_end in np.flatnonzero(plane[1:] != plane[:-1]).reshape(-1, 2).tolist()}
        boxes += [(since.pop(run), z, *run) for run in sorted(since.keys() - runs)]
        since |= dict.fromkeys(runs - since.keys(), z)
    return boxes


def pay(by_step: list[list[Box]], shape: Shape) -> bool:
    rows = sum((z_end - z) * (y_end - y) for z, z_end, y, y_end in by_step[0])
    few = sum(map(len, by_step)) * _VOXELS_A_LAUNCH <= math.prod(shape)
    return few and rows <= _LARGEST_SHARE * shape[0] * shape[1]


def hand_over(target: Storage, source: Storage, box: Box) -> None:
    z, z_end, y, y_end = box
    row = source.pitch * source.dtype.itemsize
    pitches, origin = ((row, row * source.shape[1]),) * 2, (0, y, z)
    region = row, y_end - y, z_end - z
    copy_box(source.runtime.queue, target.block, source.block, origin, region, pitches, target_origin=origin)
