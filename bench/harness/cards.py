"""Finds an OpenCL device among the cards that CUDA or NVML lists."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from volkit.bench.harness.comparison import CannotRun


class Card(NamedTuple):
    """Its place on the PCI bus."""

    domain: int
    bus: int
    slot: int

    def position_in(self, cards: Sequence[tuple[int, int, int]]) -> int:
        on_bus = [number for number, card in enumerate(cards) if card[:2] == self[:2]]
        # Cards share a bus only in virtual machines.
        found = on_bus if len(on_bus) == 1 else [number for number in on_bus if cards[number] == self]
        if not found:
            raise CannotRun("CUDA does not list this card")
        return found[0]


def nvidia_card(device: Any) -> Card | None:
    if "cl_nv_device_attribute_query" not in device.extensions:
        return None
    return Card(device.pci_domain_id_nv, device.pci_bus_id_nv, device.pci_slot_id_nv)
