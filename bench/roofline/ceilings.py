"""What the hardware can do at best. Each ceiling is measured once a run, by the first suite that needs it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

from volkit.bench.harness import comparison
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Copies, Entry, Workload
from volkit.bench.harness.report import Result
from volkit.bench.roofline import multiply_add, plain_march
from volkit.opencl.field import Field
from volkit.stencils.stencil import stencil

COPY, SAMPLING = "copy, GB/s", "image sampling, Gsamples/s"


@stencil
def identity(u: Any) -> Any:
    return u


def in_rotation(call: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> Callable[[], Any]:
    """Each call takes the next arguments, so that small grids do not stay in a cache."""
    turns = cycle(arguments)
    return lambda: call(*next(turns))


def copies(pairs: Sequence[tuple[Field, Field]]) -> Copies:
    """The driver's copy and a copying kernel, each from the first of a pair to the second."""
    ways = (lambda source, target: target.set(source)), (lambda source, target: identity(source, out=target))
    source = pairs[0][0]
    bytes_moved = 2 * int(np.prod(source.shape)) * source.dtype.itemsize
    return Copies([in_rotation(way, pairs) for way in ways], bytes_moved, source.device.finish)


def arithmetic_name(dtype: str) -> str:
    """For fields of `dtype`."""
    return f"multiply-add, {np.promote_types(dtype, np.float32)}, GFLOP/s"


def arithmetic(benchmark: Benchmark, dtype: str) -> float | None:
    """GFLOP/s."""
    return _measured(
        benchmark, arithmetic_name(dtype), lambda: multiply_add.work_and_entries(benchmark, dtype, (8,))
    )


def sampling_contest(benchmark: Benchmark) -> tuple[Workload, list[Entry]]:
    """A volume so small that it stays in cache."""
    voxels = np.random.default_rng(0).integers(65536, size=(32, 32, 32), dtype=np.uint16)
    march = (
        plain_march.March(voxels, (128, 128), 32)
        if benchmark.is_cpu
        else plain_march.March(voxels, (1024, 1024), 256)
    )
    work = march.work("trilinear samples of an image in cache", {})
    return work, [Entry("uint16", lambda: plain_march.in_opencl(benchmark, march))]


def sampling(benchmark: Benchmark) -> float | None:
    """Gsamples/s."""
    return _measured(benchmark, SAMPLING, lambda: sampling_contest(benchmark))


def note(benchmark: Benchmark, name: str, results: Sequence[Result]) -> None:
    if rates := [each.rate for each in results if each.rate]:
        benchmark.report.ceilings[name] = max(rates)


def _measured(
    benchmark: Benchmark, name: str, make: Callable[[], tuple[Workload, list[Entry]]]
) -> float | None:
    if name not in benchmark.report.ceilings:
        results = comparison.hold(
            "device", *make(), benchmark.device.finish, benchmark.pace, benchmark.announce
        )
        note(benchmark, name, results)
        benchmark.report.results += [
            replace(each, suite=benchmark.suite) for each in results if each.is_fault
        ]
    return benchmark.report.ceilings.get(name)
