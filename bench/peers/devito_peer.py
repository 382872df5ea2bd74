"""Devito, with OpenMP on all cores. Its grids have a halo, which is filled beforehand and never timed."""

from typing import Any

import devito
import numpy as np

from volkit.bench.cases.simulation_case import Problem
from volkit.bench.cases.stencil_case import ALPHA, Case
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Candidate, CannotRun

_MOST_TAPS = 125  # more take many minutes to compile


def _grid(shape: tuple[int, ...], dtype: Any) -> Any:
    devito.configuration["log-level"] = "WARNING"
    return devito.Grid(shape=shape, extent=tuple(float(n - 1) for n in shape), dtype=np.dtype(dtype).type)


def _operator(target: Any, update: Any) -> Any:
    return devito.Operator(devito.Eq(target, update), subs=target.grid.spacing_map, language="openmp")


def stencil(benchmark: Benchmark, case: Case) -> Candidate:
    if case.dtype != "float32" or case.taps > _MOST_TAPS:
        raise CannotRun("Devito is set up only for float32, and for boxes up to radius 2")
    grid, order = _grid(case.shape, case.dtype), 2 * case.radius
    source, target = (devito.Function(name=name, grid=grid, space_order=order) for name in "uv")
    source.data_with_halo[:] = np.pad(case.data, order, "symmetric")
    update = source + ALPHA * source.laplace
    if case.footprint == "box":
        update = sum(
            weight
            * source[
                tuple(axis + step - case.radius for axis, step in zip(grid.dimensions, tap, strict=True))
            ]
            for tap, weight in np.ndenumerate(case.weights)
        )
    operator = _operator(target, update)
    # `apply` would spend a millisecond on its arguments in every call.
    arguments = operator.arguments()

    def run() -> None:
        operator.cfunction(*(arguments[each.name] for each in operator.parameters))

    return Candidate(run, lambda _: case.is_right(target.data))


def stepping(benchmark: Benchmark, problem: Problem) -> Candidate:
    grid, order = _grid(problem.u.shape, problem.u.dtype), 2 * problem.radius
    u = devito.TimeFunction(name="u", grid=grid, space_order=order, time_order=1 + problem.is_wave)
    u.data[:] = problem.u
    if problem.is_wave:
        c2 = devito.Function(name="c2", grid=grid, space_order=order)
        c2.data[:] = problem.c2
        operator = _operator(u.forward, 2 * u - u.backward + c2 * u.laplace)
    else:
        operator = _operator(u.forward, u + problem.c2 * u.laplace)
    time = int(problem.is_wave)

    def step(count: int) -> None:
        nonlocal time
        operator.apply(time_m=time, time_M=time + count - 1)
        time += count

    return problem.contender(step, lambda: np.asarray(u.data[time % len(u.data)]))
