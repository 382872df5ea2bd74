"""What a histogram's shape says of a volume."""

from dataclasses import replace

import numpy as np

from volkit.rendering.statistics import Statistics


def stored_span(statistics: Statistics) -> float:
    """The width of the automatic range; 0 if no value is finite."""
    bulk = without_padding(statistics)
    return bulk.high - bulk.low if bulk.low < bulk.high else 0.0


def without_padding(statistics: Statistics) -> Statistics:
    """Scanners fill the corners outside their field of view with one value far below air."""
    filled = np.flatnonzero(statistics.counts)
    if statistics.low >= 0 or len(filled) < 8 or filled[0] > 0 or filled[1] < len(statistics.counts) / 8:
        return statistics
    low = statistics.low + (statistics.high - statistics.low) * filled[1] / len(statistics.counts)
    counts = statistics.counts[filled[1] :]
    return replace(statistics, low=float(low), counts=counts / counts.sum())


def is_dark_on_bright(statistics: Statistics) -> bool:
    """As in brightfield: a heap of voxels are about the brightest, and there is no heap of dark ones."""
    eighths = [part.sum() for part in np.array_split(statistics.counts, 8)]
    return bool(eighths[-1] == max(eighths) > 1 / 3 and eighths[0] < 0.03)


def is_signed(statistics: Statistics, low: float, high: float) -> bool:
    """Whether values swing about zero, or dip from it. CT in Hounsfield units has a heap of air instead."""
    if -low < 0.1 * high or high < 0.05 * low:
        return False
    counts = statistics.counts
    values = np.linspace(low, high, len(counts))
    median = values[np.searchsorted(np.cumsum(counts), 0.5)]
    air, gap = counts[values < 0.75 * low].sum(), counts[abs(values - low / 2) < -low / 8].sum()
    # A wave is heaped too, but at both ends.
    heaped = air > max(0.03, 2 * gap, 8 * counts[values > 0.75 * high].sum())
    return bool(abs(median) < 0.3 * max(-low, high) and not heaped)
