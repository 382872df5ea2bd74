"""volkit.ndimage against SciPy on a CPU, or against CuPy on a GPU."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage as scipy_ndimage

from volkit import ndimage
from volkit.bench.report import Report
from volkit.bench.stencil_suite import copies
from volkit.bench.timing import WrongResultError, time_in_turns
from volkit.opencl.device import Device
from volkit.opencl.field import Field

_CHECKED_EDGE, _MARGIN = 24, 8
_MODE = "nearest"  # CuPy's fastest; it takes up to two and a half times as long to reflect


@dataclass(frozen=True)
class Work:
    function: str
    argument: Any

    def __call__(self, module: Any, data: Any, **options: Any) -> Any:
        """`module` has SciPy's functions, and `data` is its kind of array."""
        return getattr(module, self.function)(data, self.argument, mode=_MODE, **options)


WORKS = {
    "Gaussian, sigma 2": Work("gaussian_filter", 2),
    "median 3^3": Work("median_filter", 3),
    "dense 27-point": Work("correlate", np.random.default_rng(1).random((3, 3, 3), np.float32) / 14),
}


def run(device: Device, edge: int, announce: Callable[[str], None]) -> Report:
    data = np.random.default_rng(0).random((edge,) * 3, np.float32)
    field = Field(data, device)
    rows: list[tuple[str, ...]] = []
    notes = []
    peer = "CuPy" if device.kind == "gpu" and "NVIDIA" in device.driver and find_spec("cupy") else "SciPy"
    for name, work in WORKS.items():
        for place, own in (
            ("on the device", partial(work, ndimage, field)),
            ("NumPy in and out", partial(work, ndimage, data, device=device)),
        ):
            announce(f"{name}, {place}")
            contenders: dict[str, Callable[[], Any]] = {"volkit": own}
            if peer == "CuPy":
                from volkit.bench import cupy_peer

                contenders[peer] = cupy_peer.runner(work, data, with_transfers=own.args[1] is data)
            elif own.args[1] is data and device.kind == "cpu":
                contenders[peer] = partial(work, scipy_ndimage, data)
            for who, each in contenders.items():
                if who != "SciPy":
                    _check(each(), data, work, f"{who}'s {name}")
            timings = time_in_turns([*contenders.values(), *copies(field)], device.finish)
            copy_seconds = min(each.median for each in timings[len(contenders) :])
            for who, timing in zip(contenders, timings, strict=False):
                rates = f"{data.size / timing.median / 1e9:.3g}", f"{copy_seconds / timing.median:.3f}"
                rows.append((name, place, who, f"{1e3 * timing.median:.4g}", f"{timing.spread:.0%}", *rates))
            if peer in contenders:
                notes.append(
                    f"{name}, {place}: {timings[1].median / timings[0].median:.1f} times {peer}'s speed."
                )
    if not notes:
        notes.append("Install CuPy to compare with it, on an NVIDIA card.")
    header = "work", "data", "run by", "ms", "spread", "Gpt/s", "of copy"
    return Report(f"Filters, float32, {edge}^3", header, rows, notes)


def _check(result: Any, data: NDArray[Any], work: Work, case: str) -> None:
    """Compares three bars with SciPy, each the grid's whole length, so that all six faces are met."""
    for axis in range(3):
        bar, inner = (
            tuple(np.roll([slice(None), slice(length), slice(-length, None)], axis))
            for length in (_CHECKED_EDGE + _MARGIN, _CHECKED_EDGE)
        )
        found = result[inner]
        found = found.get() if hasattr(found, "get") else found
        if not np.allclose(found, work(scipy_ndimage, data[bar])[inner], atol=1e-5):
            raise WrongResultError(f"{case} differs from SciPy on this device. Try `volkit doctor`.")
