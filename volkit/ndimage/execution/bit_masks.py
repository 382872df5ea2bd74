"""Runs a series of binary erosions and dilations on a GPU, on a mask that is packed into bits meanwhile."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from volkit import kernels
from volkit.ndimage.execution.launch_plan import PlanBuilder, Slot
from volkit.ndimage.execution.separable.fusion import FusedSteps
from volkit.ndimage.steps import Step, Value, Window, feeds_only
from volkit.opencl.drivers import pacing
from volkit.rounding import divide_up

_PACK, _ERODE, _UNPACK = range(3)  # as in the kernel's enum
_WORD, _OCTET = 32, 8  # in voxels
_ITEM_COST, _TAP_COST = 100, 30  # in operations; they size the launches


def _binary_window(step: Step) -> Window | None:
    """Returns the step's window if it erodes or dilates a mask that has a constant border, and else None."""
    window = step.operation
    if not isinstance(window, Window) or window.reduction not in ("min", "max") or window.weights is not None:
        return None
    has_border = all(
        rule == "constant" or not reach for rule, reach in zip(window.rules, window.reach, strict=True)
    )
    return window if has_border and step.inputs[0].dtype == step.outputs[0].dtype == np.bool_ else None


def fuse(
    steps: Sequence[Step],
    first: int,
    last_uses: Mapping[Value, Step],
    wanted: Sequence[Value],
    source: Slot,
    path: str,
) -> FusedSteps | None:
    """Fuses the steps from `first` on that can stay in bits. Returns None if there are none."""
    # The kernel counts its items in 32 bits.
    is_too_large = math.prod(source.shape[:2]) * source.pitch >= _OCTET << 31
    if source.runtime.capabilities.is_cpu or path not in ("auto", "buffer") or is_too_large:
        return None
    windows: list[Window] = []
    for at in range(first, len(steps)):
        window = _binary_window(steps[at])
        if not window or (windows and not feeds_only(steps[at - 1], steps[at], last_uses, wanted)):
            break
        windows.append(window)
    return (
        FusedSteps(steps[first : first + len(windows)], partial(_add_launches, windows)) if windows else None
    )


def _add_launches(windows: Sequence[Window], plan: PlanBuilder, source: Slot, target: Slot) -> None:
    runtime, (nz, ny, nx) = plan.runtime, source.shape
    kernel = runtime.kernel(kernels.source("filters/bit_masks.cl"), "bit_masks")
    words, octets = divide_up(nx, _WORD), source.pitch // _OCTET
    layout, group = np.array([nx, ny, nz, words, octets], np.int32), runtime.fit_group(kernel, (256,))

    def add_stage(stage: int, read: Slot, written: Slot, window: Window) -> None:
        # The table has a spare entry, since a buffer cannot be empty.
        table = plan.table(np.pad(window.offsets[:, ::-1], ((0, 1), (0, 1))).astype(np.int32, order="C"))
        taps = len(window.offsets) * (stage == _ERODE)
        numbers = stage, taps, -bool(window.cval), -(window.reduction == "max")
        arguments = [read, written, table, layout, *map(np.int32, numbers)]
        items = nz * ny * (octets if stage == _UNPACK else words)
        item_seconds = (_ITEM_COST + _TAP_COST * taps) / runtime.capabilities.operations_per_second
        for start, end in pacing.launch_ranges(items, item_seconds * items):
            part = [*arguments, np.uint32(start), np.uint32(end)]
            plan.launch(kernel, (end - start,), group, part, item_seconds * (end - start))

    packed, spare = (plan.scratch(4 * nz * ny * words) for _ in range(2))
    add_stage(_PACK, source, packed, windows[0])
    for window in windows:
        add_stage(_ERODE, packed, spare, window)
        packed, spare = spare, packed
    add_stage(_UNPACK, packed, target, windows[0])
