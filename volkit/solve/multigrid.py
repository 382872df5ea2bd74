"""Geometric multigrid: V-cycles with Chebyshev's weights on Jacobi's smoother, and semi-coarsening."""

import logging
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from volkit import kernels
from volkit.checks import Shape
from volkit.errors import ConvergenceError, InputError
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.memory.allocator import Block
from volkit.opencl.programs.compiler import Kernel
from volkit.opencl.voxels.storage import C_TYPES, ROW_MULTIPLE, MemoryLayout, Storage, stored_plane
from volkit.rounding import divide_up, round_up
from volkit.solve.axes import Axis

_log = logging.getLogger("volkit")

_SWEEPS = 2  # before the coarse correction, and again after it; an even number ends in the grid it began in
_MAX_DIRECT_CELLS = 100
_MAX_ANISOTROPY = 1.7  # an axis waits to be halved while another's coupling is this much stronger
_TYPICAL_GAIN = 0.15  # the share of the error that a cycle leaves
_MAX_KEPT_VOXELS = 2**18  # larger levels take their grids from the pool for each solve
_SUMS, _MAX_GROUP = 5, 128

AxisRules = tuple[str | float, ...]


@dataclass(frozen=True)
class Multigrid:
    """The solver of laplacian(u) = f, under rules whose values are all zero.

    Its numbers are the three spacings, and then a and b of each face whose rule is "robin". Along the axes
    that have `wall_values`, those are a part of f in the outermost voxels.
    """

    rules: tuple[tuple[str, ...], ...]
    tol: float
    max_cycles: int
    wall_values: tuple[bool, ...] = (False,) * 3

    def with_rules(self, rules: tuple[tuple[str, ...], ...]) -> "Multigrid":
        return replace(self, rules=rules)

    def solve(self, solution: Storage, rhs: Storage, numbers: Sequence[float]) -> None:
        spacings, weights = tuple(numbers[:3]), iter(numbers[3:])
        if not all(0 < each < math.inf for each in spacings):
            raise InputError(f"spacing must be finite and above zero, not {spacings}.")
        rules = tuple(
            tuple(_wall_distance(next(weights), next(weights)) if each == "robin" else each for each in pair)
            for pair in self.rules
        )
        hierarchy = _hierarchy(solution.runtime, solution.shape, solution.dtype, spacings, rules)
        with hierarchy.lock:
            _Solve(hierarchy, solution.block, rhs.block).run(self.tol, self.max_cycles, self.wall_values)


def _wall_distance(a: float, b: float) -> float:
    if not (a * b >= 0 and (a or b)):
        raise InputError(
            f"Robin's a and b must not be of opposite signs, or both zero; they are {a:g} and {b:g}."
        )
    return b / a if a else math.inf


class _Level(NamedTuple):
    shape: Shape
    numbers: np.ndarray  # the kernels' `Level`
    axes: Block  # the coefficients, or on the coarsest level the operator's inverse
    weights: list[np.generic]  # of the sweeps
    grids: list[Block]  # those that are kept between solves


class _Hierarchy:
    """The levels of one problem, from the finest to the coarsest, and their kernels."""

    def __init__(
        self,
        runtime: Runtime,
        shape: Shape,
        real: np.dtype,
        spacings: Sequence[float],
        rules: Sequence[AxisRules],
    ) -> None:
        self.runtime, self.real, self.lock = runtime, real, threading.Lock()
        axes = [[*map(Axis.finest, shape, spacings, rules)]]
        while len(axes) == 1 or math.prod(map(len, axes[-1])) > _MAX_DIRECT_CELLS:
            strongest = max((each.strength for each in axes[-1] if each.is_coupled), default=0)
            axes.append(
                [
                    each.halved()
                    if each.is_coupled and _MAX_ANISOTROPY * each.strength >= strongest
                    else each
                    for each in axes[-1]
                ]
            )
        self.is_singular = not any(each.coefficients.sink.any() for each in axes[0])
        self.diagonal = sum(float(np.median(sum(each.coefficients))) for each in axes[0])
        self.levels = [*(self._level(*pair) for pair in pairwise(axes)), self._coarsest(axes[-1])]
        is_cpu, element = runtime.capabilities.is_cpu, C_TYPES[real.name]
        lanes, self._block, self._group = (
            (8, (8, 16, 64), (1, 1, 1)) if is_cpu else (4, (16, 1, 1), (32, 4, 1))
        )
        self._lanes = lanes
        self._constants = {
            "USES_FP64": real == np.float64,
            "REAL": element,
            "REAL2": f"{element}2",
            "VECTOR": f"{element}{lanes}",
            "HALF_VECTOR": f"{element}{lanes // 2}",
            "LANES": lanes,
            "PTX_PREFETCH": runtime.capabilities.ptx_prefetch,
            "SUMS": _SUMS,
            "MAX_GROUP": 1 if is_cpu else _MAX_GROUP,
            **dict(zip(("PLANES", "ROWS", "VECTORS"), self._block, strict=True)),
        }
        self._kernels: dict[tuple[str, bool, bool], Kernel] = {}

    def _level(self, axes: list[Axis], coarse: list[Axis]) -> _Level:
        lengths = [round_up(len(each), ROW_MULTIPLE) for each in axes[::-1]]
        starts = np.cumsum([0, *lengths])
        table = np.zeros((8, starts[-1]))
        table[2] = 1  # so that a row's padding is not divided by zero
        for start, own, halved in zip(starts, axes[::-1], coarse[::-1], strict=False):
            volumes = own.volumes / (own.volumes.sum() or 1)
            table[:, start : start + len(own)] = *own.coefficients, volumes, *own.transfers(halved)
        # The smoother must damp what no coarser level can see: these eigenvalues of the scaled operator.
        strengths = [own.strength for own, halved in zip(axes, coarse, strict=True) if own is not halved]
        lowest = min(strengths, default=1) / (sum(each.strength for each in axes if each.is_coupled) or 1)
        nodes = np.cos(np.pi * (np.arange(2 * _SWEEPS) + 0.5) / (2 * _SWEEPS))
        weights = 1 / (
            1 + 0.45 * lowest + (1 - 0.45 * lowest) * np.concatenate([nodes[::2], nodes[1::2][::-1]])
        )
        return self._new_level(axes, table, [starts[-1], *starts[1:3]], [*weights.astype(self.real)])

    def _coarsest(self, axes: list[Axis]) -> _Level:
        units = [np.eye(len(each)) for each in axes]
        operator: np.ndarray = sum(  # type: ignore[assignment]
            reduce(np.kron, [*units[:at], each.coefficients.matrix(), *units[at + 1 :]])
            for at, each in enumerate(axes)
        )
        if self.is_singular:
            # This moves the constants' eigenvalue away from zero, and leaves the others.
            mean = np.ones((len(operator), 1)) * reduce(
                np.kron, [each.volumes / each.volumes.sum() for each in axes]
            )
            inverse = np.linalg.solve(operator - (abs(operator).max() or 1) * mean, np.eye(len(mean)) - mean)
        else:
            inverse = np.linalg.inv(operator)
        return self._new_level(axes, inverse, [0, 0, 0], [])

    def _new_level(
        self, axes: list[Axis], table: np.ndarray, layout: list[int], weights: list[np.generic]
    ) -> _Level:
        nz, ny, nx = shape = len(axes[0]), len(axes[1]), len(axes[2])
        height, pitch = stored_plane(shape, MemoryLayout.PADDED, self.runtime.capabilities)
        grids = [self.new_grid(shape) for _ in range(3 * (math.prod(shape) <= _MAX_KEPT_VOXELS))]
        numbers = np.array([nx, ny, nz, pitch, height, *layout], np.int32)
        return _Level(shape, numbers, self.runtime.upload(table.astype(self.real)), weights, grids)

    def new_grid(self, shape: Shape) -> Block:
        return Storage.empty(self.runtime, shape, self.real, MemoryLayout.PADDED).block

    def kernel(self, name: str, from_zero: bool = False, measures: bool = False) -> Kernel:
        if (key := (name, from_zero, measures)) not in self._kernels:
            constants = self._constants | {"FROM_ZERO": from_zero, "MEASURES": measures}
            self._kernels[key] = self.runtime.kernel(kernels.source("solve/multigrid.cl", constants), name)
        return self._kernels[key]

    def _sizes(self, kernel: Kernel, shape: Shape) -> tuple[list[int], tuple[int, ...]]:
        vectors = *shape[:2], divide_up(shape[2], self._lanes)
        return [*map(divide_up, vectors, self._block)][::-1], self.runtime.fit_group(kernel, self._group)

    def launch(self, kernel: Kernel, shape: Shape, *arguments: object) -> None:
        seconds = 50 * math.prod(shape) / self.runtime.capabilities.operations_per_second
        self.runtime.launch(kernel, *self._sizes(kernel, shape), arguments, seconds)

    def partials(self, kernel: Kernel, *arguments: object) -> np.ndarray:
        """Runs a kernel on the finest level, and returns a row for each of its groups' results."""
        shape = self.levels[0].shape
        count = _SUMS * math.prod(map(divide_up, *self._sizes(kernel, shape)))
        block = self.runtime.allocator.buffer(count * self.real.itemsize)
        self.launch(kernel, shape, *arguments, block)
        return self.runtime.download(block, count, self.real).reshape(-1, _SUMS).T


_hierarchy = lru_cache(8)(_Hierarchy)


class _Solve:
    """The cycles of one solve, with each level's solution, right-hand side and spare grid."""

    def __init__(self, hierarchy: _Hierarchy, solution: Block, rhs: Block) -> None:
        self._levels, self._hierarchy, self._real = hierarchy.levels, hierarchy, hierarchy.real.type
        finest, *others = hierarchy.levels
        self._grids = [[solution, rhs, finest.grids[0] if finest.grids else hierarchy.new_grid(finest.shape)]]
        self._grids += [each.grids or [hierarchy.new_grid(each.shape) for _ in range(3)] for each in others]
        self._shift = 0.0  # the part of the right-hand side that no solution can give
        self._scales = np.ones(2, hierarchy.real)

    def run(self, tol: float, max_cycles: int, wall_values: tuple[bool, ...]) -> None:
        hierarchy, level, (solution, rhs, _) = self._hierarchy, self._levels[0], self._grids[0]
        sums, magnitudes, inner, *_ = hierarchy.partials(
            hierarchy.kernel("survey"), level.numbers, level.axes, rhs, *map(np.int32, wall_values)
        )
        mean, largest, count = sums.sum(dtype=float), float(magnitudes.max()), math.prod(level.shape)
        if not math.isfinite(mean + largest):
            raise ConvergenceError(
                "Poisson's equation cannot be solved, since its right-hand side is not finite."
            )
        limits = np.finfo(self._real)
        if largest < limits.tiny or not hierarchy.diagonal:
            hierarchy.runtime.clear(solution)
            return
        self._shift = mean * hierarchy.is_singular
        # With these, squares neither overflow nor vanish, whatever the units.
        self._scales[:] = 1 / largest, min(hierarchy.diagonal / largest, float(limits.max))
        last, cycle, has_guess = max_cycles, 0, True
        while True:
            residual, source, size, total = self._measuring_sweep()
            # A constant in a singular problem's guess would only use up digits.
            is_offset = hierarchy.is_singular and 4 * total * total > count * size * size
            if has_guess and (is_offset or not residual <= source * 1.001):
                hierarchy.runtime.clear(solution)  # zero is a better guess
                has_guess = False
                continue
            has_guess = False
            floor = 2 * float(limits.eps) * (size + abs(self._shift) / largest * math.sqrt(count))
            target, finest = tol * source, float(limits.eps) * source
            if any(wall_values):
                # The walls' values may dwarf the user's source, so that alone is the measure. No target need
                # be finer than what changes the smoothest part of the solution by its rounding.
                finest = float(limits.eps) * size / max(level.shape) ** 2
                own = float(inner.sum(dtype=float)) / largest * math.sqrt(count)
                target = max(tol * min(own, source), finest)
            if residual <= target or (residual <= floor and cycle >= last):
                break
            if cycle >= max_cycles or not math.isfinite(residual):
                raise ConvergenceError(
                    f"Multigrid has not converged: after {cycle} cycles the relative residual is "
                    f"{residual / source:.3g}, and not {tol:g}. Raise max_cycles or tol."
                )
            if residual <= floor:
                # Rounding now hides the smooth part of the error, which further cycles still remove.
                remaining = max(target, finest) / residual or _TYPICAL_GAIN
                last = min(last, cycle + math.ceil(math.log(remaining, _TYPICAL_GAIN)))
            self._cycle(0)
            cycle += 1
        if hierarchy.is_singular:
            offset = self._real(-total / count / float(self._scales[1]))
            hierarchy.launch(hierarchy.kernel("add_constant"), level.shape, level.numbers, solution, offset)
        _log.debug(
            "Multigrid took %d cycles, to a relative residual of %.3g", cycle, residual / (source or 1)
        )

    def _sweep_arguments(self, depth: int, number: int) -> list[object]:
        level, (solution, rhs, spare) = self._levels[depth], self._grids[depth]
        old, new = (spare, solution) if number % 2 else (solution, spare)
        shift = self._real(0 if depth else self._shift)
        return [level.numbers, level.axes, old, rhs, new, level.weights[number], shift, self._scales]

    def _measuring_sweep(self) -> tuple[float, float, float, float]:
        """Starts a cycle. Returns the norms of the residual, source and solution, and the last's sum."""
        hierarchy = self._hierarchy
        partials = hierarchy.partials(hierarchy.kernel("relax", measures=True), *self._sweep_arguments(0, 0))
        with np.errstate(invalid="ignore"):
            *squares, total, mean = partials.sum(axis=1, dtype=float).tolist()
        if hierarchy.is_singular and math.isfinite(mean):
            self._shift += mean / float(self._scales[0])
        residual, source, size = map(math.sqrt, squares)
        return residual, source, size, total

    def _cycle(self, depth: int) -> None:
        """Queues a V-cycle. The finest level has had its first sweep, and the others start at zero."""
        hierarchy, level, (solution, rhs, _) = self._hierarchy, self._levels[depth], self._grids[depth]
        if depth == len(self._levels) - 1:
            arguments = level.numbers, level.axes, rhs, solution
            hierarchy.runtime.launch_1d(hierarchy.kernel("solve_directly"), math.prod(level.shape), arguments)
            return

        def sweep(number: int) -> None:
            kernel = hierarchy.kernel("relax", from_zero=number == 0)
            hierarchy.launch(kernel, level.shape, *self._sweep_arguments(depth, number), None)

        coarse, (correction, residual, _) = self._levels[depth + 1], self._grids[depth + 1]
        own, shift = (level.numbers, level.axes, solution), self._real(0 if depth else self._shift)
        for number in range(depth == 0, _SWEEPS):
            sweep(number)
        covered = *coarse.shape[:2], level.shape[2]
        hierarchy.launch(
            hierarchy.kernel("restrict_residual"), covered, *own, rhs, shift, coarse.numbers, residual
        )
        self._cycle(depth + 1)
        hierarchy.launch(hierarchy.kernel("prolong"), level.shape, *own, coarse.numbers, correction)
        for number in range(_SWEEPS, 2 * _SWEEPS):
            sweep(number)
