"""volkit.ndimage, on the device and from NumPy to NumPy."""

from functools import partial

from volkit import ndimage
from volkit.bench.cases.filter_case import FILTERS
from volkit.bench.cases.stencil_case import random_grid
from volkit.bench.harness.benchmark import Benchmark, peer_entry, size_label
from volkit.bench.harness.comparison import Candidate, Entry, Workload, timed, times_as_fast
from volkit.bench.reports.tables import figure
from volkit.bench.roofline import ceilings
from volkit.opencl.field import Field


def run(benchmark: Benchmark) -> str:
    data = random_grid((benchmark.edge,) * 3)
    field = Field(data, benchmark.device)
    copies, findings = ceilings.copies([(field, field.copy())]), []
    for each in FILTERS:
        for place, source in (("on the device", field), ("NumPy in and out", data)):
            name = f"{each.name}, {size_label(data.shape)}, {place}"
            work = Workload(
                name,
                data.size / 1e9,
                "Gpt/s",
                copies.bytes_moved,
                remark=benchmark.cache_remark(copies.bytes_moved),
                copies=copies,
            )
            own = partial(
                Candidate,
                partial(each, ndimage, source, device=benchmark.device),
                partial(each.is_right, data),
            )
            peers = benchmark.peers("CuPy", *["SciPy"] * (source is data))
            entries = [
                Entry("volkit", own),
                *(peer_entry(peer, "filtering", benchmark, each, data, source is data) for peer in peers),
            ]
            results = timed(benchmark.hold(work, entries))
            # A CPU's own memory is NumPy's.
            if (source is data) == benchmark.is_cpu and (ours := results.pop("volkit", None)):
                ratios = "".join(
                    f" ({times_as_fast(ours, peer):.1f} times {peer.by})" for peer in results.values()
                )
                findings.append(f"{each.name} at {figure(ours.rate or 0)} Gpt/s{ratios}")
    return f"{'; '.join(findings)}." if findings else "No filter could be timed."
