"""The hardware's ceilings: bandwidth, transfers, sampling, latency and arithmetic."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.bench.cases.stencil_case import random_grid
from volkit.bench.harness import nvml
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Candidate, CannotRun, Entry, Workload, timed
from volkit.bench.harness.report import Result
from volkit.bench.reports.tables import duration, figure
from volkit.bench.roofline import ceilings, multiply_add
from volkit.opencl import field as fields
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.drivers.driver import cl, enqueue
from volkit.opencl.field import Field
from volkit.opencl.memory.pinned import pinned_bytes
from volkit.opencl.voxels.storage import MemoryLayout, Storage, image_obstacle

_EDGES = 512, 256, 128
_LAUNCHES = 100
_COUNTING = "__kernel void count(__global int *total) { total[0] += 1; }"


def run(benchmark: Benchmark) -> str:
    # A ceiling must leave the caches, whatever size was asked for.
    edge = benchmark.fitting_edge(_EDGES[benchmark.is_cpu :], 4)
    data = random_grid((edge,) * 3)
    ceilings.note(benchmark, ceilings.COPY, _copies(benchmark, data)[:2])
    uploads = timed(_transfers(benchmark, data, upload=True))
    _transfers(benchmark, data, upload=False)
    ceilings.note(benchmark, ceilings.SAMPLING, benchmark.hold(*ceilings.sampling_contest(benchmark)))
    launches = timed(_launches(benchmark))
    for dtype, chains in (("float32", (1, 2, 4, 8)), ("float64", (8,)))[
        : 1 if benchmark.options.quick else 2
    ]:
        work, entries = multiply_add.work_and_entries(benchmark, dtype, chains)
        ceilings.note(
            benchmark, ceilings.arithmetic_name(dtype), _with_load(benchmark, work, entries, entries[-1])
        )

    found = benchmark.report.ceilings
    names = {ceilings.COPY: "GB/s of copying", ceilings.SAMPLING: "G image samples/s"}
    names[ceilings.arithmetic_name("float32")] = "GFLOP/s"
    parts = [f"{figure(found[name])} {text}" for name, text in names.items() if name in found]
    if launch := launches.get("bare, queued"):
        parts.append(f"a launch every {duration(launch.seconds or 0)}")
    if len(uploads) == 3:
        gain = (uploads["pinned memory"].rate or 0) / (uploads["ordinary memory"].rate or 1)
        parts.append(f"pinned uploads {gain:.1f} times as fast as ordinary ones")
    return f"Ceilings: {', '.join(parts)}."


def _with_load(benchmark: Benchmark, work: Workload, entries: list[Entry], watched: Entry) -> list[Result]:
    """Holds the contest, and adds what NVML says while one of its contenders runs alone."""
    results, position = benchmark.hold(work, entries), entries.index(watched)
    if benchmark.card and results[position].status == "timed":
        launch = watched.set_up().run

        def stretch() -> None:
            for _ in range(_LAUNCHES):
                launch()
            benchmark.device.finish()

        if load := nvml.load_under(benchmark.card, stretch):
            remark = (
                "NVML: GPU {gpu_percent:.0f}% and memory {memory_percent:.0f}% busy, at {clock_mhz:.0f} MHz"
            )
            loaded = replace(results[position], load=load, remark=remark.format(**load))
            benchmark.report.results[position - len(results)] = loaded
    return results


def _copies(benchmark: Benchmark, data: NDArray[np.float32]) -> list[Result]:
    source = cache(lambda layout: fields.upload(benchmark.runtime, data, data.dtype).to(layout))

    def set_up(way: int, source_form: MemoryLayout, target_form: MemoryLayout) -> Candidate:
        shape = fields.checked_shape(data.shape)
        if MemoryLayout.IMAGE in (source_form, target_form) and (
            obstacle := image_obstacle(benchmark.runtime, shape, data.dtype)
        ):
            raise CannotRun(obstacle)
        blank = Storage.empty(benchmark.runtime, shape, data.dtype, MemoryLayout.PADDED)
        benchmark.runtime.clear(blank.block)
        pair = (
            fields.wrap(benchmark.device, source(source_form)),
            fields.wrap(benchmark.device, blank.to(target_form)),
        )
        return Candidate(ceilings.copies([pair]).ways[way], lambda _: np.array_equal(pair[1], data))

    entries = [
        Entry("by the driver", partial(set_up, 0, MemoryLayout.PADDED, MemoryLayout.PADDED)),
        Entry("by a kernel", partial(set_up, 1, MemoryLayout.PADDED, MemoryLayout.PADDED)),
        Entry("buffer to image", partial(set_up, 0, MemoryLayout.PADDED, MemoryLayout.IMAGE)),
        Entry("image to image", partial(set_up, 0, MemoryLayout.IMAGE, MemoryLayout.IMAGE)),
    ]
    work = Workload(
        f"copy of {_megabytes(data)}, read and written", 2 * data.nbytes / 1e9, "GB/s", on_device_clock=True
    )
    return _with_load(benchmark, work, entries, entries[1])


def _transfers(benchmark: Benchmark, data: NDArray[np.float32], upload: bool) -> list[Result]:
    runtime = benchmark.runtime

    def by_driver(host: NDArray[Any]) -> Candidate:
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

        def arrived() -> NDArray[Any]:
            return runtime.download(block, data.size, data.dtype).reshape(data.shape) if upload else host

        return Candidate(transfer, lambda _: np.array_equal(arrived(), data))

    def by_field() -> Candidate:
        field = Field(np.zeros_like(data) if upload else data, benchmark.device)
        if upload:
            return Candidate(partial(field.set, data), lambda _: np.array_equal(field, data))
        return Candidate(field.numpy, lambda array: np.array_equal(array, data))

    def pinned() -> NDArray[Any]:
        return pinned_bytes(runtime.queue, data.nbytes).view(data.dtype).reshape(data.shape)

    entries = [
        Entry("ordinary memory", lambda: by_driver(np.empty_like(data))),
        Entry("pinned memory", lambda: by_driver(pinned())),
        Entry("Field.set" if upload else "Field.numpy", by_field),
    ]
    return benchmark.hold(
        Workload(f"{'up' if upload else 'down'}load of {_megabytes(data)}", data.nbytes / 1e9, "GB/s"),
        entries,
    )


def _launches(benchmark: Benchmark) -> list[Result]:
    device = benchmark.plain_device
    runtime = runtime_of(device)

    def repeated(call: Callable[[], object]) -> Callable[[], None]:
        def run() -> None:
            for _ in range(_LAUNCHES):
                call()

        return run

    def bare(waits: bool) -> Candidate:
        kernel = runtime.kernel(_COUNTING, "count").twin().handle
        total = runtime.upload(np.zeros(1, np.int32))
        kernel.set_args(total.handle)
        launch = partial(cl.enqueue_nd_range_kernel, runtime.queue, kernel, (1,), (1,))
        run = repeated((lambda: launch().wait()) if waits else launch)
        return Candidate(run, lambda _: runtime.download(total, 1, np.int32)[0] == _LAUNCHES)

    def as_stencil() -> Candidate:
        source, target = (Field(np.full((1, 1, 8), value, np.float32), device) for value in (1, 0))
        return Candidate(
            repeated(partial(ceilings.identity, source, out=target)), lambda _: target.min() == 1
        )

    entries = [
        Entry("bare, queued", partial(bare, waits=False)),
        Entry("bare, waited for", partial(bare, waits=True)),
        Entry("a stencil's call", as_stencil),
    ]
    return benchmark.hold(Workload("launch of one item", 1e-3, "k/s", repeats=_LAUNCHES), entries, device)


def _megabytes(data: NDArray[Any]) -> str:
    return f"{figure(data.nbytes / 1e6)} MB"
