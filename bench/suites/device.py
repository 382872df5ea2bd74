"""The device suite: bandwidth, reductions, transfers, image sampling, launch latency and arithmetic."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from volkit.bench.cases.stencil_case import StencilCase, random_grid
from volkit.bench.harness import nvidia
from volkit.bench.harness.benchmark import Benchmark, peer_factory, size_label
from volkit.bench.harness.comparison import Candidate, CandidateFactory, CannotRun, Workload, timed_by_name
from volkit.bench.harness.report import Result
from volkit.bench.reports.tables import format_duration, format_number
from volkit.bench.roofline import ceilings, multiply_add
from volkit.opencl import field as fields
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.drivers.driver import cl, enqueue
from volkit.opencl.field import Field
from volkit.opencl.memory.allocator import Block
from volkit.opencl.memory.pinned import pinned_bytes
from volkit.opencl.voxels.storage import MemoryLayout, Storage, image_obstacle

_EDGES = 512, 256, 128
_LAUNCHES = 100
_COUNT_SOURCE = "__kernel void count(__global int *total) { total[0] += 1; }"


def run(benchmark: Benchmark) -> str:
    # The grid must be larger than the caches, so `--edge` does not apply.
    edge = benchmark.fitting_edge(_EDGES[benchmark.is_cpu :], 4)
    data = random_grid((edge,) * 3)
    ceilings.record(benchmark, ceilings.COPY, _copies(benchmark, data)[:2])
    reductions = _reductions(benchmark, data)
    uploads = timed_by_name(_transfers(benchmark, data, upload=True))
    _transfers(benchmark, data, upload=False)
    if benchmark.runtime.capabilities.cuda_sharing and benchmark.peers("CuPy", always=True):
        _round_trips(benchmark, StencilCase("star", 1, "float32", (edge, edge, edge)))
    ceilings.record(benchmark, ceilings.SAMPLING, benchmark.compare(*ceilings.sampling_comparison(benchmark)))
    launches = timed_by_name(_launches(benchmark))
    arithmetic = ("float32", (1, 2, 4, 8)), ("float64", (8,))
    for dtype, chains in arithmetic[: 1 if benchmark.options.quick else 2]:
        workload, factories = multiply_add.workload_and_factories(benchmark, dtype, chains)
        ceilings.record(
            benchmark,
            ceilings.arithmetic_name(dtype),
            _compare_with_load(benchmark, workload, factories, factories[-1]),
        )

    found = benchmark.report.ceilings
    names = {ceilings.COPY: "GB/s of copying", ceilings.SAMPLING: "G image samples/s"}
    names[ceilings.arithmetic_name("float32")] = "GFLOP/s"
    parts = [f"{format_number(found[name])} {text}" for name, text in names.items() if name in found]
    if shares := [each.share_of_copy for each in reductions if each.share_of_copy]:
        parts.append(f"reductions at {min(shares):.2f} to {max(shares):.2f} of a copy's bandwidth")
    if launch := launches.get("bare, queued"):
        parts.append(f"a launch every {format_duration(launch.seconds or 0)}")
    if len(uploads) == 3:
        gain = (uploads["pinned memory"].rate or 0) / (uploads["ordinary memory"].rate or 1)
        parts.append(f"pinned uploads {gain:.1f} times as fast as ordinary ones")
    return f"Ceilings: {', '.join(parts)}."


def _compare_with_load(
    benchmark: Benchmark, workload: Workload, factories: list[CandidateFactory], monitored: CandidateFactory
) -> list[Result]:
    """Runs the comparison and, on an NVIDIA card, adds NVML's load while `monitored` runs alone."""
    results, position = benchmark.compare(workload, factories), factories.index(monitored)
    if benchmark.nvidia_card and results[position].status == "timed":
        launch = monitored.set_up().run

        def launch_batch() -> None:
            for _ in range(_LAUNCHES):
                launch()
            benchmark.device.finish()

        if load := nvidia.load_under(benchmark.nvidia_card, launch_batch):
            remark = (
                "NVML: GPU {gpu_percent:.0f}% and memory {memory_percent:.0f}% busy, at {clock_mhz:.0f} MHz"
            )
            loaded = replace(results[position], load=load, remark=remark.format(**load))
            benchmark.report.results[position - len(results)] = loaded
    return results


def _copies(benchmark: Benchmark, data: NDArray[np.float32]) -> list[Result]:
    """Times copies within the device. The first two results are those from buffer to buffer."""
    source = cache(lambda layout: fields.upload(benchmark.runtime, data, data.dtype).to(layout))

    def set_up(method: int, source_layout: MemoryLayout, target_layout: MemoryLayout) -> Candidate:
        shape = fields.checked_shape(data.shape)
        if MemoryLayout.IMAGE in (source_layout, target_layout) and (
            obstacle := image_obstacle(benchmark.runtime, shape, data.dtype)
        ):
            raise CannotRun(obstacle)
        blank = Storage.empty(benchmark.runtime, shape, data.dtype, MemoryLayout.PADDED)
        benchmark.runtime.clear(blank.block)
        pair = (
            fields.wrap(benchmark.device, source(source_layout)),
            fields.wrap(benchmark.device, blank.to(target_layout)),
        )
        return Candidate(
            ceilings.copy_ceiling([pair]).methods[method], lambda _: np.array_equal(pair[1], data)
        )

    factories = [
        CandidateFactory("by the driver", partial(set_up, 0, MemoryLayout.PADDED, MemoryLayout.PADDED)),
        CandidateFactory("by a kernel", partial(set_up, 1, MemoryLayout.PADDED, MemoryLayout.PADDED)),
        CandidateFactory("buffer to image", partial(set_up, 0, MemoryLayout.PADDED, MemoryLayout.IMAGE)),
        CandidateFactory("image to image", partial(set_up, 0, MemoryLayout.IMAGE, MemoryLayout.IMAGE)),
    ]
    workload = Workload(
        f"copy of {_megabytes(data)}, read and written", 2 * data.nbytes / 1e9, "GB/s", on_device_clock=True
    )
    return _compare_with_load(benchmark, workload, factories, factories[1])


def _reductions(benchmark: Benchmark, data: NDArray[np.float32]) -> list[Result]:
    """Times a field's reductions, from the call until the number is on the host."""
    field, other = (Field(each, benchmark.plain_device) for each in (data, data[::-1]))
    copies = ceilings.copy_ceiling([(source := Field(data, benchmark.device), source.copy())])

    def products(second: NDArray[np.float32]) -> float:
        return float(np.einsum("zyx,zyx", data, second, dtype=np.float64))

    def compare(name: str, grids: int, answers: dict[str, Callable[[], ArrayLike]]) -> list[Result]:
        def set_up(method: str) -> Candidate:
            run = partial(getattr(field, method), *[other] * (grids - 1))
            return Candidate(run, lambda found: np.allclose(found, answers[method](), rtol=1e-6, atol=0))

        nbytes = grids * data.nbytes
        factories = [CandidateFactory(f"Field.{method}", partial(set_up, method)) for method in answers]
        workload = Workload(f"{name} of {_megabytes(data)}", nbytes / 1e9, "GB/s", nbytes, copies=copies)
        return benchmark.compare(workload, factories, benchmark.plain_device)

    answers: dict[str, Callable[[], ArrayLike]] = {
        "sum": partial(data.sum, dtype=np.float64),
        "norm": lambda: np.sqrt(products(data)),
        "max": data.max,
    }
    if benchmark.options.quick:
        return compare("reduction", 1, {"sum": answers["sum"]})
    answers |= {"min": data.min, "mean": partial(data.mean, dtype=np.float64)}
    return compare("reduction", 1, answers) + compare(
        "dot product of two grids", 2, {"dot": partial(products, data[::-1])}
    )


def _transfers(benchmark: Benchmark, data: NDArray[np.float32], upload: bool) -> list[Result]:
    """Times uploads or downloads: by the driver with ordinary and with pinned memory, and through `Field`."""
    runtime = benchmark.runtime

    def by_driver(host: NDArray[np.float32]) -> Candidate:
        block = runtime.allocator.buffer(data.nbytes)
        host[...] = data
        if upload:
            runtime.clear(block)
        else:
            enqueue(cl.enqueue_copy, runtime.queue, block.handle, data)
            host[...] = 0

        def transfer() -> None:
            enqueue(
                cl.enqueue_copy, runtime.queue, *((block.handle, host) if upload else (host, block.handle))
            )

        def arrived() -> NDArray[np.float32]:
            return runtime.download(block, data.size, data.dtype).reshape(data.shape) if upload else host

        return Candidate(transfer, lambda _: np.array_equal(arrived(), data))

    def by_field() -> Candidate:
        field = Field(np.zeros_like(data) if upload else data, benchmark.device)
        if upload:
            return Candidate(partial(field.set, data), lambda _: np.array_equal(field, data))
        return Candidate(field.numpy, lambda array: np.array_equal(array, data))

    def pinned() -> NDArray[np.float32]:
        return pinned_bytes(runtime.queue, data.nbytes).view(data.dtype).reshape(data.shape)

    factories = [
        CandidateFactory("ordinary memory", lambda: by_driver(np.empty_like(data))),
        CandidateFactory("pinned memory", lambda: by_driver(pinned())),
        CandidateFactory("Field.set" if upload else "Field.numpy", by_field),
    ]
    return benchmark.compare(
        Workload(f"{'up' if upload else 'down'}load of {_megabytes(data)}", data.nbytes / 1e9, "GB/s"),
        factories,
    )


def _round_trips(benchmark: Benchmark, case: StencilCase) -> None:
    """Times a stencil from a CuPy array to a CuPy array. Only the way by NumPy counts as a peer."""
    factories = [
        CandidateFactory(name, peer_factory("CuPy", "round_trip", benchmark, case, by_host).set_up, by_host)
        for name, by_host in (("DLPack", False), ("by way of NumPy", True))
    ]
    name = f"CuPy array, heat, CuPy array, {size_label(case.shape)}"
    benchmark.compare(Workload(name, case.data.size / 1e9, "Gpt/s"), factories, benchmark.plain_device)


def _launches(benchmark: Benchmark) -> list[Result]:
    """Times the launch of a kernel that does next to nothing, through the driver alone and as a stencil."""
    device = benchmark.plain_device
    runtime = runtime_of(device)

    def repeated(call: Callable[[], object]) -> Callable[[], None]:
        def run() -> None:
            for _ in range(_LAUNCHES):
                call()

        return run

    def bare(waits: bool) -> Candidate:
        kernel = runtime.kernel(_COUNT_SOURCE, "count").clone().handle
        total = runtime.upload(np.zeros(1, np.int32))
        kernel.set_args(total.handle)
        launch = partial(cl.enqueue_nd_range_kernel, runtime.queue, kernel, (1,), (1,))
        launches = repeated((lambda: launch().wait()) if waits else launch)

        def run() -> Block:
            """Refers to the buffer, since a kernel does not keep its arguments alive."""
            launches()
            return total

        return Candidate(run, lambda found: runtime.download(found, 1, np.int32)[0] == _LAUNCHES)

    def as_stencil() -> Candidate:
        source, target = (Field(np.full((1, 1, 8), value, np.float32), device) for value in (1, 0))
        return Candidate(
            repeated(partial(ceilings.identity, source, out=target)), lambda _: target.min() == 1
        )

    factories = [
        CandidateFactory("bare, queued", partial(bare, waits=False)),
        CandidateFactory("bare, waited for", partial(bare, waits=True)),
        CandidateFactory("a stencil's call", as_stencil),
    ]
    return benchmark.compare(
        Workload("launch of one item", 1e-3, "k/s", repeats=_LAUNCHES), factories, device
    )


def _megabytes(data: NDArray[np.float32]) -> str:
    return f"{format_number(data.nbytes / 1e6)} MB"
