"""Measures a volume's values on the device. Only counts come back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit import kernels
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.memory.allocator import Block
from volkit.opencl.programs.builds import KernelSource
from volkit.rendering.volumes.voxel_conversion import FLOAT32_MAX

SUBSAMPLE_SIZE = 1 << 20  # the most voxels that a subsample has

_BINS = 2048
_RUN = 256  # values that one item counts
_COARSE_BINS = 256
_NARROWEST = 1e-33  # below this, the bins' scale overflows float32


@dataclass(frozen=True, eq=False)
class Statistics:
    """A volume's extremes and histogram, in stored values.

    With no finite value, `least` exceeds `greatest`.
    """

    least: float
    greatest: float
    low: float  # with `high`, the range of the bulk: all values but the outliers
    high: float
    counts: NDArray[np.float64]  # shares of the voxels, in equal bins over the bulk's range


class _DeviceValues(NamedTuple):
    """Buffers of floats on the device, each with its length."""

    runtime: Runtime
    parts: Sequence[tuple[Block, int]]


class _Counts(NamedTuple):
    """The result of histogram.cl: counts from `low` to `high`, and the extremes between those."""

    low: float
    high: float
    counts: NDArray[np.int64]  # the first counts the values below `low`, and the last those above `high`
    least: float
    greatest: float

    def bulk(self, trimmed: float) -> tuple[float, float]:
        """Returns the range without `trimmed` values at each end, rounded outwards to whole bins."""
        running = np.cumsum(self.counts)
        first, last = np.searchsorted(running, [trimmed, running[-1] - trimmed - 1], side="right")
        width = (self.high - self.low) / _BINS
        return max(self.low + (first - 1.01) * width, self.least), min(
            self.low + (last + 0.01) * width, self.greatest
        )


def measure(
    runtime: Runtime,
    subsample: Sequence[tuple[Block, int]],
    macrocell_ranges: tuple[Block, int],
    within: Statistics | None,
) -> Statistics:
    """Computes statistics from a subsample of the voxels and from every macrocell's extremes.

    Both are buffers of floats, with their lengths. Values outside the bulk of `within` count as outliers.
    """
    whole = _count(_DeviceValues(runtime, [macrocell_ranges]), -FLOAT32_MAX, FLOAT32_MAX)
    least, greatest = whole.least, whole.greatest
    if within and max(least, within.low) < min(greatest, within.high):
        least, greatest = max(least, within.low), min(greatest, within.high)
    if not greatest - least > _NARROWEST:
        return Statistics(least, greatest, least, least, np.zeros(_COARSE_BINS))
    values = _DeviceValues(runtime, subsample)
    low, high = _bulk(values, least, greatest)
    # Nothing is clipped where showing all costs little contrast.
    slack = 0.1 * (high - low)
    low, high = least if low - least < slack else low, greatest if greatest - high < slack else high
    counts = _count(values, low, high).counts
    coarse = counts[1:-1].reshape(_COARSE_BINS, -1).sum(axis=1)
    coarse[[0, -1]] += counts[[0, -1]]
    return Statistics(least, greatest, low, high, coarse / max(coarse.sum(), 1))


def _bulk(values: _DeviceValues, least: float, greatest: float) -> tuple[float, float]:
    """Returns the range of the values without outliers and thin tails."""
    everything = histogram = _count(values, least, greatest)
    total = int(everything.counts.sum())
    if not everything.greatest - everything.least > _NARROWEST:
        return least, greatest
    outliers = min(max(8, total // 50_000), total // 200)
    # Outliers can squeeze the bulk into a few bins, so zoom in until it is resolved.
    for _ in range(32):
        low, high = histogram.bulk(outliers)
        if not high - low > _NARROWEST:
            return everything.least, everything.greatest
        if high - low > (histogram.high - histogram.low) / 8:
            break
        histogram = _count(values, low, high)
    # A thin tail may saturate. A tail that reaches far is the signal of a sparse volume.
    inner_low, inner_high = histogram.bulk(max(outliers, total // 2000))
    span = inner_high - inner_low
    return inner_low if inner_low - low < span else low, inner_high if high - inner_high < span else high


def histogram_kernel() -> KernelSource:
    source = kernels.source("rendering/preprocessing/histogram.cl", {"BINS": _BINS, "RUN": _RUN})
    return KernelSource(source, "histogram")


def _count(values: _DeviceValues, low: float, high: float) -> _Counts:
    runtime = values.runtime
    kernel = runtime.kernel(*histogram_kernel())
    block = runtime.upload(np.zeros(_BINS + 4, np.uint32))
    window = np.array([low, high, 2 * _BINS / max(high - low, _NARROWEST)], np.float32)
    for part, length in values.parts:
        arguments = [part, block, np.uint32(length), *window]
        runtime.launch_1d(kernel, math.ceil(length / _RUN), arguments)
    totals = runtime.download(block, _BINS + 4, np.uint32)
    return _Counts(low, high, totals[:-2].astype(np.int64), -_unordered(totals[-2]), _unordered(totals[-1]))


def _unordered(key: np.uint32) -> float:
    """Returns the float for one of histogram.cl's integer keys."""
    return float(np.uint32(key & 0x7FFFFFFF if key >> 31 else ~key).view(np.float32))
