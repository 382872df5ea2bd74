"""An NVIDIA card's own account of its load."""

import logging
import statistics
import time
from collections.abc import Callable

from volkit.bench.harness.cards import Card
from volkit.bench.harness.comparison import CannotRun

_log = logging.getLogger("volkit")

# NVML averages over up to a second, so the work must run alone for that long before a reading counts.
_SETTLING_SECONDS, _READING_SECONDS = 1.0, 0.3


def load_under(card: Card, work: Callable[[], object]) -> dict[str, float] | None:
    """The load while `work`, which waits for the card, runs again and again. None without NVML."""
    try:
        import pynvml
    except ImportError:
        return None
    try:
        pynvml.nvmlInit()
        try:
            handles = list(map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount())))
            places = [
                (each.domain, each.bus, each.device) for each in map(pynvml.nvmlDeviceGetPciInfo, handles)
            ]
            handle = handles[card.position_in(places)]
            readings: list[tuple[int, int, int]] = []
            start = time.perf_counter()
            while not readings or time.perf_counter() - start < _SETTLING_SECONDS + _READING_SECONDS:
                work()
                if time.perf_counter() - start > _SETTLING_SECONDS:
                    rates = pynvml.nvmlDeviceGetUtilizationRates(handle)
                    readings.append(
                        (rates.gpu, rates.memory, pynvml.nvmlDeviceGetClockInfo(handle, pynvml.NVML_CLOCK_SM))
                    )
        finally:
            pynvml.nvmlShutdown()
    except (pynvml.NVMLError, CannotRun) as error:
        _log.debug("NVML gave no load: %s", error)
        return None
    medians = (float(statistics.median(column)) for column in zip(*readings, strict=True))
    return dict(zip(("gpu_percent", "memory_percent", "clock_mhz"), medians, strict=True))
