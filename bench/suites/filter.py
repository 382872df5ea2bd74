"""volkit.ndimage, on the device and from NumPy to NumPy."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage as scipy_ndimage

from volkit import ndimage
from volkit.bench import ceilings
from volkit.bench.benchmark import Benchmark, peer_entry, size_label
from volkit.bench.contest import Contender, Entry, Work, timed, times_as_fast
from volkit.bench.stencil_case import random_grid
from volkit.bench.tables import figure
from volkit.opencl.field import Field

_CHECKED_EDGE, _MARGIN = 16, 8
_MODE = "nearest"  # CuPy's fastest; it takes up to two and a half times as long to reflect


@dataclass(frozen=True)
class Filter:
    name: str
    function: str
    argument: Any

    def __call__(self, module: Any, data: Any, **options: Any) -> Any:
        """`module` has SciPy's functions, and `data` is its kind of array."""
        return getattr(module, self.function)(data, self.argument, mode=_MODE, **options)

    def is_right(self, data: NDArray[Any], result: Any) -> bool:
        """Compares three bars with SciPy, each the grid's whole length, so that all six faces are met."""
        for axis in range(3):
            bar, inner = (
                tuple(np.roll([slice(None), slice(length), slice(-length, None)], axis))
                for length in (_CHECKED_EDGE + _MARGIN, _CHECKED_EDGE)
            )
            found = result[inner]
            found = found.get() if hasattr(found, "get") else found
            if not np.allclose(found, self(scipy_ndimage, data[bar])[inner], atol=1e-5):
                return False
        return True


FILTERS = (
    Filter("Gaussian, sigma 2", "gaussian_filter", 2),
    Filter("median 3^3", "median_filter", 3),
    Filter("dense 27-point", "correlate", np.random.default_rng(1).random((3, 3, 3), np.float32) / 14),
)


def run(benchmark: Benchmark) -> str:
    data = random_grid((benchmark.edge,) * 3)
    field = Field(data, benchmark.device)
    copies, findings = ceilings.copies([(field, field.copy())]), []
    for each in FILTERS:
        for place, source in (("on the device", field), ("NumPy in and out", data)):
            name = f"{each.name}, {size_label(data.shape)}, {place}"
            work = Work(
                name,
                data.size / 1e9,
                "Gpt/s",
                copies.bytes_moved,
                remark=benchmark.cache_remark(copies.bytes_moved),
                copies=copies,
            )
            own = partial(
                Contender,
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
