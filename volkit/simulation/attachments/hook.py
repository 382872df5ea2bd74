"""What may follow each step on the device: a source, a receiver or an absorbing layer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from volkit.opencl.voxels.storage import Storage
from volkit.stencils.execution.launching import Box


class Hook(ABC):
    slot: int  # its field's place among the evolving ones
    rows: NDArray[Any]  # the (z, y) that it touches, if it can be prepared for several steps
    fuses = True  # whether ranks may take several steps between exchanges
    halo = 0  # the ghost planes of its field that it reads

    def is_active(self, step: int) -> bool:
        return True

    @abstractmethod
    def prepare(self, step: int, count: int) -> bool:
        """Makes ready for `count` steps from `step` on, tile by tile. False if it cannot do so."""

    @abstractmethod
    def apply(self, slots: Sequence[Storage], step: int, box: Box | None = None) -> None:
        """Acts on the fields as this step has left them, within `box`."""
