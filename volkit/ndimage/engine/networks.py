"""Fills in and launches network.cl: a rank of one particular small window."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from volkit import kernels
from volkit.ndimage.engine import elements
from volkit.ndimage.engine.elements import CPU_LANES, Work
from volkit.ndimage.engine.selection import Network
from volkit.ndimage.steps import Window
from volkit.opencl.storage import Storage, vector4
from volkit.rounding import divide_up

_MOST_TAPS = 125
_CPU_DEPTH, _GPU_DEPTH = 8, 64  # a CPU can follow only a few planes' rows at once

Taps = tuple[tuple[int, ...], ...]


class Selector:
    def __init__(self, taps: Taps, rank: int, target: Storage, work: Work) -> None:
        self._runtime, self._target = target.runtime, target
        self._lanes = CPU_LANES if self._runtime.capabilities.is_cpu else 1
        body, stride, self.cost = _body(taps, rank)
        head = work.source(self._lanes, STRIDE=stride, TYPE=elements.type_code(target.dtype))
        self._kernel = self._runtime.kernel(head + body, "network")

    def launch(self, box: Storage, corner: Sequence[int], extent: Sequence[int], seconds: float) -> None:
        runtime, target = self._runtime, self._target
        depth = _CPU_DEPTH if runtime.capabilities.is_cpu else _GPU_DEPTH
        shape = divide_up(extent[0], depth), extent[1], extent[2]
        items, group = elements.row_items(runtime.capabilities, shape, self._lanes)
        sizes = map(np.int32, (box.pitch, box.shape[1]))
        arguments = [
            box.block,
            *sizes,
            target.block,
            elements.layout(target),
            vector4(corner),
            vector4(extent),
            np.int32(depth),
        ]
        runtime.launch(self._kernel, items, runtime.fit_group(self._kernel, group), arguments, seconds)


def fitting(window: Window, taps: Any, target: Storage, work: Work) -> Selector | None:
    """`taps` are offsets from a box's first voxel."""
    can = target.runtime.capabilities
    can_store = can.is_cpu or can.narrow_stores or target.dtype.itemsize >= 4
    if window.reduction != "rank" or len(taps) > _MOST_TAPS or not can_store:
        return None
    return Selector(tuple(map(tuple, taps.tolist())), window.rank, target, work)


@lru_cache(64)
def _body(taps: Taps, rank: int) -> tuple[str, int, int]:
    """The kernel, the planes that one turn of it gives, and its operations for one result."""
    planes = sorted({dz for dz, _, _ in taps})
    section = [tap for tap in taps if tap[0] == planes[0]]
    depth, warm_up, turn = len(planes), Network("w"), Network("t")

    def read(network: Network, part: Sequence[tuple[int, ...]], ahead: int = 0) -> list[str]:
        return [network.value(f"TAP({dz + ahead}, {dy}, {dx})") for dz, dy, dx in part]

    if depth == 1 or set(taps) != {(dz + ahead, dy, dx) for dz, dy, dx in section for ahead in range(depth)}:
        half = len(taps) // 2
        result = turn.select(turn.sort(read(turn, taps[:half])), turn.sort(read(turn, taps[half:])), rank)
        lines = [*turn.statements([result]), f"RESULT(0, {result});"]
        return kernels.load("network", warm_up=[], turn=lines), 1, len(lines)

    # Two results, one above the other, share all planes but one.
    kept = [[f"plane{dz}_{k}" for k in range(len(section))] for dz in range(depth - 1)]
    sections = [*kept, turn.sort(read(turn, section, depth - 1))]
    shared = _merged(turn, sections[1:])
    lower = turn.select(shared, sections[0], rank)
    sections.append(turn.sort(read(turn, section, depth)))
    upper = turn.select(shared, sections[-1], rank)
    names = [name for part in kept for name in part]
    first = [name for dz in range(depth - 1) for name in warm_up.sort(read(warm_up, section, dz))]
    later = [name for part in sections[2:] for name in part]
    lines = [*turn.statements([lower, upper, *later]), f"RESULT(0, {lower});", f"RESULT(1, {upper});"]
    source = kernels.load(
        "network",
        warm_up=warm_up.statements(first)
        + [f"vec {name} = {value};" for name, value in zip(names, first, strict=True)],
        turn=lines + [f"{name} = {value};" for name, value in zip(names, later, strict=True)],
    )
    return source, 2, len(lines) // 2


def _merged(network: Network, parts: list[list[str]]) -> list[str]:
    if len(parts) <= 2:
        return reduce(network.merge, parts)
    half = len(parts) // 2
    return network.merge(_merged(network, parts[:half]), _merged(network, parts[half:]))
