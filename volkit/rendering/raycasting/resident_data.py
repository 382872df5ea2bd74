"""Uploads a renderer's channels, and holds them with its labels."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from volkit.opencl.devices.device import Device
from volkit.opencl.field import Field
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.raycasting.channel import ResidentChannel
from volkit.rendering.volumes.labels import ResidentLabels
from volkit.rendering.volumes.voxel_conversion import ValueScale, as_float32, to_sampled_type

# Voxels, with the slope and the intercept that give their true values.
StoredVoxels = tuple[Field | np.ndarray, float, float]


class ResidentData(NamedTuple):
    """A renderer's channels and labels on the device, which are replaced together."""

    channels: tuple[ResidentChannel, ...] = ()
    labels: ResidentLabels | None = None


def load_channels(
    given: Iterable[StoredVoxels],
    earlier: tuple[ResidentChannel, ...],
    device: Device,
    placement: Placement,
    wants_image: Callable[[list[Field]], bool],
    is_filtered: bool,
    keeps_transfer_functions: bool,
) -> tuple[ResidentChannel, ...]:
    """Uploads channels in one common type.

    With `keeps_transfer_functions`, each keeps the automatic transfer function of the `earlier` channel that
    it replaces.
    """
    loaded = []
    for voxels, slope, intercept in given:
        field, scale = to_sampled_type(voxels, device)
        scale = scale if (slope, intercept) == (1, 0) else ValueScale(intercept, factor=slope)
        loaded.append((field, field is not voxels, scale))
    # A kernel reads all channels as one type.
    if len({field.dtype for field, _, _ in loaded}) > 1:
        loaded = [(as_float32(field), private, scale) for field, private, scale in loaded]
    as_image = wants_image([field for field, _, _ in loaded])
    return tuple(
        ResidentChannel(
            *each,
            placement,
            as_image,
            is_filtered,
            earlier[number] if earlier else None,
            keeps_transfer_functions,
        )
        for number, each in enumerate(loaded)
    )
