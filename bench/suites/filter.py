"""The filter suite: `volkit.ndimage` and its peers, with data on the device and from NumPy to NumPy."""

from functools import partial

from volkit import ndimage
from volkit.bench.cases.filter_case import FILTERS
from volkit.bench.cases.stencil_case import random_grid
from volkit.bench.harness.benchmark import Benchmark, peer_factory, size_label
from volkit.bench.harness.comparison import (
    Candidate,
    CandidateFactory,
    Workload,
    timed_by_name,
    times_as_fast,
)
from volkit.bench.reports.tables import format_number
from volkit.bench.roofline import ceilings
from volkit.opencl.field import Field


def run(benchmark: Benchmark) -> str:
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
    return f"{'; '.join(findings)}." if findings else "No filter could be timed."
