"""Measures the device's peak arithmetic rate, with a kernel of independent chains of multiply-adds."""

from functools import partial

import numpy as np

from volkit import kernels
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Candidate, CandidateFactory, CannotRun, Workload
from volkit.opencl.voxels.storage import C_TYPES

_UNROLLED, _STEPS = 64, 8192  # a work-item's multiply-adds in one iteration of its loop, and in all
_ITEMS_PER_UNIT = 16384, 1024  # work-items per compute unit on a GPU, and on a CPU
_FACTOR = 1 - 2.0**-10  # each multiply-add computes x * _FACTOR + 1


def workload_and_factories(
    benchmark: Benchmark, dtype: str, chains: tuple[int, ...]
) -> tuple[Workload, list[CandidateFactory]]:
    """Returns the workload, and one candidate for each number of chains.

    The arithmetic has the type that fields of `dtype` are computed in.
    """
    runtime, real = benchmark.runtime, np.promote_types(dtype, np.float32)
    lanes = 32 // real.itemsize if benchmark.is_cpu else 1  # a CPU's vector unit needs explicit vectors
    items = _ITEMS_PER_UNIT[benchmark.is_cpu] * runtime.capabilities.compute_units

    def set_up(count: int) -> Candidate:
        if real == np.float64 and not runtime.capabilities.fp64:
            raise CannotRun("the device has no float64")
        vector = f"{C_TYPES[real.name]}{lanes if lanes > 1 else ''}"
        offsets = f"({vector})({', '.join(map(str, range(lanes)))})"
        constants = {
            "USES_FP64": real == np.float64,
            "REAL": C_TYPES[real.name],
            "VECTOR": vector,
            "LANE_OFFSETS": offsets,
            "CHAINS": count,
            "UNROLLED": _UNROLLED // count,
        }
        source = kernels.source("bench/multiply_add.cl", constants)
        totals = runtime.allocator.buffer(items * lanes * real.itemsize)
        runtime.clear(totals)

        def run() -> None:
            arguments = totals, real.type(_FACTOR), np.int32(_STEPS // _UNROLLED)
            runtime.launch_1d(runtime.kernel(source, "multiply_add"), items, arguments)

        def is_right(_: object) -> bool:
            starts = sum(np.ix_(np.arange(items) % 7, np.arange(lanes), np.arange(count)))
            decay = _FACTOR ** (_STEPS // count)
            expected = np.sum(starts * decay + (1 - decay) / (1 - _FACTOR), axis=2)
            return np.allclose(runtime.download(totals, items * lanes, real), expected.ravel(), rtol=1e-4)

        return Candidate(run, is_right)

    flops = 2.0 * items * lanes * _STEPS
    workload = Workload(f"multiply-add, {real}", flops / 1e9, "GFLOP/s", on_device_clock=True)
    return workload, [
        CandidateFactory(f"{count} chain{'s' * (count > 1)}", partial(set_up, count)) for count in chains
    ]
