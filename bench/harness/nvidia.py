"""Finds an OpenCL device among the NVIDIA cards that CUDA or NVML lists, and reads its load from NVML."""

import logging
import statistics
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from volkit.bench.harness.comparison import CannotRun
from volkit.opencl.drivers.driver import cl

_log = logging.getLogger("volkit")

# NVML averages over up to a second, so the work must run alone for that long before a reading counts.
_WARM_UP_SECONDS, _READING_SECONDS = 1.0, 0.3


class PciAddress(NamedTuple):
    """A card's address on the PCI bus, by which it is matched between OpenCL, CUDA and NVML."""

    domain: int
    bus: int
    slot: int

    def index_in(self, cards: Sequence[tuple[int, int, int]]) -> int:
        """Returns this card's index in a list of addresses, or raises `CannotRun`."""
        on_bus = [number for number, card in enumerate(cards) if card[:2] == self[:2]]
        # Cards share a bus only in virtual machines.
        found = on_bus if len(on_bus) == 1 else [number for number in on_bus if cards[number] == self]
        if not found:
            raise CannotRun("CUDA does not list this card")
        return found[0]


def pci_address(device: "cl.Device") -> PciAddress | None:
    """Returns the address of an NVIDIA device, or None for any other device."""
    if "cl_nv_device_attribute_query" not in device.extensions:
        return None
    return PciAddress(device.pci_domain_id_nv, device.pci_bus_id_nv, device.pci_slot_id_nv)


def load_under(card: PciAddress, work: Callable[[], object]) -> dict[str, float] | None:
    """Runs `work` repeatedly, and returns the card's median utilisation and clock rate meanwhile.

    `work` must wait for the card. The result is None if NVML is missing or fails.
    """
    try:
        import pynvml
    except ImportError:
        return None
    try:
        pynvml.nvmlInit()
        try:
            handles = list(map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount())))
            addresses = [
                (each.domain, each.bus, each.device) for each in map(pynvml.nvmlDeviceGetPciInfo, handles)
            ]
            handle = handles[card.index_in(addresses)]
            readings: list[tuple[int, int, int]] = []
            start = time.perf_counter()
            while not readings or time.perf_counter() - start < _WARM_UP_SECONDS + _READING_SECONDS:
                work()
                if time.perf_counter() - start > _WARM_UP_SECONDS:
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
