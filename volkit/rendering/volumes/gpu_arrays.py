"""Turns the volumes that wrap another library's array on a GPU into volumes of fields."""

from dataclasses import replace

from volkit.datasets.volume import Volume, state_of, with_state
from volkit.foreign_arrays import GpuArray
from volkit.opencl.devices.device import DeviceLike
from volkit.opencl.field import Field


def on_device(volume: Volume, device: DeviceLike) -> Volume:
    """Returns such a volume's first channel and time point as a field, and any other volume as it is."""
    state = state_of(volume)
    if not isinstance(state.data, GpuArray) or "".join(filter("zyx".__contains__, state.axes)) not in (
        "zyx",
        "yx",
    ):
        return volume
    indices = state.stored_indices(0, 0)
    field = Field(state.data.array[tuple(indices.get(axis, slice(None)) for axis in state.axes)], device)
    first = state_of(volume.select(t=0, c=0))
    selected = {"t": range(1), "c": range(1)}
    return with_state(volume, replace(first, data=field.__with_three_axes__(), axes="zyx", selected=selected))
