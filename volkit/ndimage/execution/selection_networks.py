"""Finds a rank of a small window by a selection network, which is a fixed sequence of minima and maxima.

`Network` records such a sequence as C statements. `_program` builds the network for one window and rank into
selection_network.cl, and `NetworkReducer` launches that kernel.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from volkit import kernels
from volkit.ndimage.execution import elements
from volkit.ndimage.execution.elements import CPU_LANES, ComputeType
from volkit.ndimage.execution.launch_plan import PlanBuilder, Slot
from volkit.ndimage.steps import Window
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.voxels.storage import vector4
from volkit.rounding import divide_up, round_up
from volkit.stencils.schedules.schedule import walk_depth

_FILE = "filters/selection_network.cl"
_MAX_TAPS = 125
# An item walks this many planes. A CPU can follow the rows of only a few planes at once.
_CPU_DEPTH, _GPU_DEPTH, _LEAST_GPU_DEPTH = 8, 64, 16
_GPU_ITEMS_PER_UNIT = 2048

Taps = tuple[tuple[int, ...], ...]  # a (z, y, x) for each tap, in a form that can be hashed


class Network:
    """A network of comparisons between C variables, whose names its methods take and return.

    Only the variables that a result depends on become statements, so the unused part of a sort costs nothing.
    """

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._made: dict[str, tuple[str, tuple[str, ...]]] = {}

    def variable(self, text: str, *operands: str) -> str:
        """Returns a new variable for the expression `text`, which reads `operands`."""
        name = f"{self._prefix}{len(self._made)}"
        self._made[name] = text, operands
        return name

    def _pick(self, which: str, a: str, b: str) -> str:
        return self.variable(f"{which}({a}, {b})", a, b)

    def sort(self, values: Sequence[str]) -> list[str]:
        half = len(values) // 2
        return self.merge(self.sort(values[:half]), self.sort(values[half:])) if half else list(values)

    def merge(self, first: Sequence[str], second: Sequence[str]) -> list[str]:
        """Merges two sorted lists of any lengths, by Batcher's odd-even merge."""
        if not first or not second:
            return [*first, *second]
        if len(first) == len(second) == 1:
            return [self._pick(which, first[0], second[0]) for which in ("LOW", "HIGH")]
        evens, odds = self.merge(first[::2], second[::2]), self.merge(first[1::2], second[1::2])
        merged = evens[:1]
        for odd, even in zip_longest(odds, evens[1:]):
            merged += self.merge([odd] if odd else [], [even] if even else [])
        return merged

    def merge_all(self, lists: list[list[str]]) -> list[str]:
        """Merges any number of sorted lists, in a balanced tree."""
        if len(lists) <= 2:
            return reduce(self.merge, lists)
        half = len(lists) // 2
        return self.merge(self.merge_all(lists[:half]), self.merge_all(lists[half:]))

    def select(self, first: Sequence[str], second: Sequence[str], rank: int) -> str:
        """Returns the value of this rank among two sorted lists, without merging them.

        Each way to take rank + 1 values from the lists' fronts has a greatest one. The rank is their least.
        """
        tops = []
        for taken in range(max(rank + 1 - len(second), 0), min(rank + 1, len(first)) + 1):
            ends = [*first[:taken][-1:], *second[: rank + 1 - taken][-1:]]
            tops.append(self._pick("HIGH", *ends) if len(ends) == 2 else ends[0])
        while len(tops) > 1:
            tops = [*tops[2:], self._pick("LOW", *tops[:2])]
        return tops[0]

    def _needed(self, results: Sequence[str]) -> set[str]:
        """Returns the variables that the results depend on, including those that were not made here."""
        names = set(results)
        for name, (_, operands) in reversed(self._made.items()):
            if name in names:
                names.update(operands)
        return names

    def statements(self, results: Sequence[str]) -> list[str]:
        """Returns the C statements that compute the results."""
        names = self._needed(results)
        return [f"const vec {name} = {text};" for name, (text, _) in self._made.items() if name in names]


@lru_cache(64)
def _program(
    taps: Taps, rank: int, compute_type: ComputeType, lanes: int, dtype: np.dtype
) -> tuple[str, int]:
    """Returns the kernel's source, and the number of its operations for one result.

    The kernel runs the `warm_up` statements once, and the `iteration` statements at each step along z.
    """
    constants = compute_type.constants(lanes) | {"TYPE": elements.type_code(dtype)}
    planes = sorted({dz for dz, _, _ in taps})
    section = [tap for tap in taps if tap[0] == planes[0]]
    depth, warm_up, iteration = len(planes), Network("w"), Network("t")

    def read(network: Network, part: Sequence[tuple[int, ...]], ahead: int = 0) -> list[str]:
        return [network.variable(f"TAP({dz + ahead}, {dy}, {dx})") for dz, dy, dx in part]

    # Unless the window has the same cross-section in several adjacent planes, results can share no work.
    if depth == 1 or set(taps) != {(dz + ahead, dy, dx) for dz, dy, dx in section for ahead in range(depth)}:
        half = len(taps) // 2
        result = iteration.select(
            iteration.sort(read(iteration, taps[:half])), iteration.sort(read(iteration, taps[half:])), rank
        )
        lines = [*iteration.statements([result]), f"RESULT(0, {result});"]
        return kernels.source(_FILE, constants | {"STRIDE": 1}, warm_up=[], iteration=lines), len(lines)

    # An iteration gives two results, one above the other, which share all planes but one. Each plane's
    # section is sorted once, and kept for the next turns.
    kept = [[f"plane{dz}_{k}" for k in range(len(section))] for dz in range(depth - 1)]
    sections = [*kept, iteration.sort(read(iteration, section, depth - 1))]
    shared = iteration.merge_all(sections[1:])
    lower = iteration.select(shared, sections[0], rank)
    sections.append(iteration.sort(read(iteration, section, depth)))
    upper = iteration.select(shared, sections[-1], rank)
    names = [name for part in kept for name in part]
    first = [name for dz in range(depth - 1) for name in warm_up.sort(read(warm_up, section, dz))]
    later = [name for part in sections[2:] for name in part]
    lines = [*iteration.statements([lower, upper, *later]), f"RESULT(0, {lower});", f"RESULT(1, {upper});"]
    source = kernels.source(
        _FILE,
        constants | {"STRIDE": 2},
        warm_up=warm_up.statements(first)
        + [f"vec {name} = {value};" for name, value in zip(names, first, strict=True)],
        iteration=lines + [f"{name} = {value};" for name, value in zip(names, later, strict=True)],
    )
    return source, len(lines) // 2


def _depth(extent: Sequence[int], capabilities: Capabilities) -> int:
    """Returns the planes for an item to walk. On a GPU, a small box needs short walks to fill the device."""
    if capabilities.is_cpu:
        return _CPU_DEPTH
    wanted = _GPU_ITEMS_PER_UNIT * capabilities.compute_units
    # An iteration may give two planes.
    return round_up(
        max(walk_depth(extent[0], extent[1] * extent[2], wanted, _GPU_DEPTH), _LEAST_GPU_DEPTH), 2
    )


class NetworkReducer:
    """The kernel for one window and rank. It is used as a `WindowReducer` is."""

    def __init__(self, taps: Taps, rank: int, target: Slot, compute_type: ComputeType) -> None:
        self._runtime, self._target = target.runtime, target
        self._lanes = CPU_LANES if self._runtime.capabilities.is_cpu else 1
        source, self.cost = _program(taps, rank, compute_type, self._lanes, target.dtype)
        self._kernel = self._runtime.kernel(source, "selection_network")

    def add_launch(
        self, plan: PlanBuilder, box: Slot, corner: Sequence[int], extent: Sequence[int], seconds: float
    ) -> None:
        """Reduces a padded box to the part of the target that starts at `corner` and has `extent`."""
        runtime, target = self._runtime, self._target
        depth = _depth(extent, runtime.capabilities)
        shape = divide_up(extent[0], depth), extent[1], extent[2]
        items, group = elements.row_items(runtime.capabilities, shape, self._lanes)
        sizes = map(np.int32, (box.pitch, box.shape[1]))
        arguments = [
            box,
            *sizes,
            target,
            elements.grid_layout(target),
            vector4(corner),
            vector4(extent),
            np.int32(depth),
        ]
        plan.launch(self._kernel, items, runtime.fit_group(self._kernel, group), arguments, seconds)


def reducer_for(
    window: Window, taps: NDArray[np.int64], target: Slot, compute_type: ComputeType
) -> NetworkReducer | None:
    """Returns None unless a network can run this window. `taps` are offsets from a box's first voxel."""
    capabilities = target.runtime.capabilities
    can_store = capabilities.is_cpu or capabilities.narrow_stores or target.dtype.itemsize >= 4
    if window.reduction != "rank" or len(taps) > _MAX_TAPS or not can_store:
        return None
    return NetworkReducer(tuple(map(tuple, taps.tolist())), window.rank, target, compute_type)
