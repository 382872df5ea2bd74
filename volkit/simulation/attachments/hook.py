"""The interface between the stepper and the sources and receivers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from volkit.boxes import Box
from volkit.opencl.voxels.storage import Storage


class StepHook(ABC):
    """Work that is queued on the device after each step, on one of the evolving fields."""

    slot: int  # its field's position among the evolving ones
    rows: np.ndarray  # the (z, y) of each row that it touches; only temporal blocking needs them

    def is_active(self, step: int) -> bool:
        """Returns whether there is anything to do after this step."""
        return True

    @abstractmethod
    def prepare(self, step: int, count: int) -> bool:
        """Prepares for `count` steps from `step` on, which may come tile by tile.

        Returns False if it cannot.
        """

    @abstractmethod
    def apply(self, slots: Sequence[Storage], step: int, box: Box | None = None) -> None:
        """Queues the work on the fields as this step has left them, within `box` or else everywhere."""
