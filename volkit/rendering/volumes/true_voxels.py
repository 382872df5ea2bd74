"""The voxels that an engine shows, as they were given: at the full resolution, and before any prefilter."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from volkit.boxes import Box


class TrueVoxels(NamedTuple):
    """Reads boxes of one channel, or of the labels, in any type that holds their true values."""

    read: Callable[[Box], np.ndarray]  # the result must not be changed
    chunks: Sequence[int] = (1, 1, 1)  # the shape that its file reads at once


class ShownVoxels(NamedTuple):
    """An engine's channels and labels, all of one moment."""

    channels: Sequence[TrueVoxels]
    labels: TrueVoxels | None
