"""The hardware's ceilings: the best rates at which the device copies, multiplies and samples images.

Arithmetic and sampling are measured once in a run, by the first suite that needs them. Copies are timed
beside each workload that they limit.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle
from typing import TypeVar

import numpy as np

from volkit.bench.harness import comparison
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import CandidateFactory, CopyCeiling, Workload
from volkit.bench.harness.report import Result
from volkit.bench.roofline import multiply_add, plain_march
from volkit.opencl.field import Field
from volkit.stencils.stencil import stencil
from volkit.stencils.tracing.tracer import Tracer

_T = TypeVar("_T")

COPY, SAMPLING = "copy, GB/s", "image sampling, Gsamples/s"


@stencil
def identity(u: Tracer) -> Tracer:
    return u


def in_rotation(call: Callable[..., _T], arguments: Sequence[tuple[object, ...]]) -> Callable[[], _T]:
    """Returns a function that calls `call` with each of `arguments` in turn.

    Rotating through several small grids keeps them from staying in the cache.
    """
    turns = cycle(arguments)
    return lambda: call(*next(turns))


def copy_ceiling(pairs: Sequence[tuple[Field, Field]]) -> CopyCeiling:
    """Returns the driver's copy and a copying kernel, each from the first field of a pair to the second."""
    methods = (
        (lambda source, target: target.set(source)),
        (lambda source, target: identity(source, out=target)),
    )
    source = pairs[0][0]
    bytes_moved = 2 * int(np.prod(source.shape)) * source.dtype.itemsize
    return CopyCeiling([in_rotation(method, pairs) for method in methods], bytes_moved, source.device.finish)


def arithmetic_name(dtype: str) -> str:
    """Returns the report's name for the arithmetic ceiling that applies to fields of `dtype`."""
    return f"multiply-add, {np.promote_types(dtype, np.float32)}, GFLOP/s"


def arithmetic(benchmark: Benchmark, dtype: str) -> float | None:
    """Returns the peak multiply-add rate for fields of `dtype`, in GFLOP/s, or None if it cannot be timed."""
    return _measure_once(
        benchmark, arithmetic_name(dtype), lambda: multiply_add.workload_and_factories(benchmark, dtype, (8,))
    )


def sampling_comparison(benchmark: Benchmark) -> tuple[Workload, list[CandidateFactory]]:
    """Returns the workload and candidate that sample an image so small that it stays in the cache."""
    voxels = np.random.default_rng(0).integers(65536, size=(32, 32, 32), dtype=np.uint16)
    march = (
        plain_march.PlainMarch(voxels, (128, 128), 32)
        if benchmark.is_cpu
        else plain_march.PlainMarch(voxels, (1024, 1024), 256)
    )
    workload = march.workload("trilinear samples of an image in cache", {})
    return workload, [CandidateFactory("uint16", lambda: plain_march.in_opencl(benchmark, march))]


def sampling(benchmark: Benchmark) -> float | None:
    """Returns the peak rate of trilinear image samples, in Gsamples/s, or None if it cannot be timed."""
    return _measure_once(benchmark, SAMPLING, lambda: sampling_comparison(benchmark))


def record(benchmark: Benchmark, name: str, results: Sequence[Result]) -> None:
    """Stores the best rate among `results` as the ceiling `name`."""
    if rates := [each.rate for each in results if each.rate]:
        benchmark.report.ceilings[name] = max(rates)


def _measure_once(
    benchmark: Benchmark, name: str, make: Callable[[], tuple[Workload, list[CandidateFactory]]]
) -> float | None:
    """Returns the ceiling `name`, and measures it first if the report lacks it.

    Only faults are added to the report's results, under the suite that is running.
    """
    if name not in benchmark.report.ceilings:
        results = comparison.compare(
            "device", *make(), benchmark.device.finish, benchmark.timing_budget, benchmark.announce
        )
        record(benchmark, name, results)
        benchmark.report.results += [
            replace(each, suite=benchmark.suite) for each in results if each.is_fault
        ]
    return benchmark.report.ceilings.get(name)
