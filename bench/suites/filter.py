"""The filter suite: `volkit.ndimage` and its peers, on the largest grid and at everyday sizes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from volkit import ndimage
from volkit.bench.cases.filter_case import EVERYDAY_FILTERS, FILTERS, OPENING, FilterCase
from volkit.bench.cases.stencil_case import random_grid
from volkit.bench.harness.benchmark import Benchmark, peer_factory, size_label
from volkit.bench.harness.comparison import (
    Candidate,
    CandidateFactory,
    Workload,
    timed_by_name,
    times_as_fast,
)
from volkit.bench.harness.report import Result
from volkit.bench.reports.tables import format_number
from volkit.bench.roofline import ceilings
from volkit.opencl.field import Field

_EVERYDAY_EDGES = 128, 256, 512
_QUICK_FILTERS = 3


def run(benchmark: Benchmark) -> str:
    findings = [*_on_the_largest_grid(benchmark), *_at_everyday_sizes(benchmark)]
    return f"{'; '.join(findings)}." if findings else "No filter could be timed."


def _on_the_largest_grid(benchmark: Benchmark) -> list[str]:
    """Times calls that follow each other without a wait, and returns a finding for each filter."""
    data = random_grid((benchmark.edge,) * 3)
    field = Field(data, benchmark.device)
    copies, findings = ceilings.copy_ceiling([(field, field.copy())]), []
    for case in FILTERS:
        for place, source in (("on the device", field), ("NumPy in and out", data)):
            name = f"{case.name}, {size_label(data.shape)}, {place}"
            workload = Workload(
                name,
                data.size / 1e9,
                "Gpt/s",
                copies.bytes_moved,
                remark=benchmark.cache_remark(copies.bytes_moved),
                copies=copies,
            )
            own = partial(
                Candidate,
                partial(case, ndimage, source, device=benchmark.device),
                partial(case.is_right, data),
            )
            peers = benchmark.peers("CuPy", *["SciPy"] * (source is data))
            factories = [
                CandidateFactory("volkit", own),
                *(peer_factory(peer, "filtering", benchmark, case, data, source is data) for peer in peers),
            ]
            results = timed_by_name(benchmark.compare(workload, factories))
            # The summary quotes the data in the device's own memory, which on a CPU is the NumPy array.
            if (source is data) == benchmark.is_cpu and (ours := results.pop("volkit", None)):
                ratios = "".join(
                    f" ({times_as_fast(ours, peer):.1f} times {peer.by})" for peer in results.values()
                )
                findings.append(f"{case.name} at {format_number(ours.rate or 0)} Gpt/s{ratios}")
    return findings


def _at_everyday_sizes(benchmark: Benchmark) -> Iterator[str]:
    """Times single calls on the device, each waited for, and yields a finding for each size."""
    for edge in _everyday_edges(benchmark):
        rates, ratios, peer = [], [], ""
        for data, cases in _everyday_data(edge, benchmark.options.quick):
            field = Field(data, benchmark.plain_device)
            for case in cases:
                results = _compare_single_calls(benchmark, case, data, field)
                if ours := results.pop("volkit", None):
                    rates.append(ours.rate or 0)
                    ratios += [times_as_fast(ours, theirs) for theirs in results.values()]
                    peer = next(iter(results), peer)
        if rates:
            lead = f" ({min(ratios):.1f} to {max(ratios):.1f} times {peer})" if ratios else ""
            span = " to ".join(map(format_number, (min(rates), max(rates))))
            yield f"single calls on {edge}^3 at {span} Gpt/s{lead}"


def _everyday_edges(benchmark: Benchmark) -> list[int]:
    """Returns the everyday sizes up to that of the main grid. A CPU and a quick run take only the first."""
    edges = [edge for edge in _EVERYDAY_EDGES if edge <= benchmark.edge] or [benchmark.edge]
    return edges[:1] if benchmark.is_cpu or benchmark.options.quick else edges


def _everyday_data(edge: int, quick: bool) -> Iterator[tuple[np.ndarray, Sequence[FilterCase]]]:
    """Yields a grid of each type, with the filters that are timed on it."""
    data = random_grid((edge,) * 3)
    yield data, EVERYDAY_FILTERS[: _QUICK_FILTERS if quick else None]
    if not quick:
        yield (data * 4000).astype(np.uint16), EVERYDAY_FILTERS
        yield data > 1 / 8, [OPENING]


def _compare_single_calls(
    benchmark: Benchmark, case: FilterCase, data: np.ndarray, field: Field
) -> dict[str, Result]:
    def own() -> Candidate:
        return Candidate(partial(case, ndimage, field), partial(case.is_right, data), field.device.finish)

    peers = benchmark.peers("CuPy", "SciPy")
    factories = [
        CandidateFactory("volkit", own),
        *(peer_factory(peer, "filtering", benchmark, case, data, False) for peer in peers),
    ]
    waiting = [each._replace(set_up=partial(_waiting_after_each_call, each)) for each in factories]
    workload = Workload(
        f"{case.name}, {size_label(data.shape)} {data.dtype}, waited for", data.size / 1e9, "Gpt/s"
    )
    return timed_by_name(benchmark.compare(workload, waiting, field.device))


def _waiting_after_each_call(factory: CandidateFactory) -> Candidate:
    """Sets up a candidate so that the host's share of a call cannot hide behind the call before."""
    candidate = factory.set_up()

    def run() -> object:
        result = candidate.run()
        if candidate.wait:
            candidate.wait()
        return result

    return replace(candidate, run=run)
