"""Devito as a peer, with OpenMP on all cores. Its grids' halos are filled beforehand, which is not timed."""

import devito
import numpy as np
from numpy.typing import DTypeLike

from volkit.bench.cases.simulation_case import SimulationCase
from volkit.bench.cases.stencil_case import ALPHA, StencilCase
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Candidate, CannotRun

_MOST_TAPS = 125  # more take many minutes to compile


def _grid(shape: tuple[int, ...], dtype: DTypeLike) -> devito.Grid:
    devito.configuration["log-level"] = "WARNING"
    return devito.Grid(shape=shape, extent=tuple(float(n - 1) for n in shape), dtype=np.dtype(dtype).type)


def _operator(target: devito.Function, update: "devito.Differentiable") -> devito.Operator:
    return devito.Operator(devito.Eq(target, update), subs=target.grid.spacing_map, language="openmp")


def stencil(benchmark: Benchmark, case: StencilCase) -> Candidate:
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


def simulation(benchmark: Benchmark, case: SimulationCase) -> Candidate:
    grid, order = _grid(case.u.shape, case.u.dtype), 2 * case.radius
    u = devito.TimeFunction(name="u", grid=grid, space_order=order, time_order=1 + case.is_wave)
    u.data[:] = case.u
    if case.is_wave:
        c2 = devito.Function(name="c2", grid=grid, space_order=order)
        c2.data[:] = case.c2
        operator = _operator(u.forward, 2 * u - u.backward + c2 * u.laplace)
    else:
        operator = _operator(u.forward, u + case.c2 * u.laplace)
    time = int(case.is_wave)

    def step(count: int) -> None:
        nonlocal time
        operator.apply(time_m=time, time_M=time + count - 1)
        time += count

    return case.candidate(step, lambda: np.asarray(u.data[time % len(u.data)]))
