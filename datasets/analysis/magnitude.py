"""Gives the magnitude of a vector field as a volume, which is computed on the host as far as it is read."""

from dataclasses import replace

from volkit.checks import VoxelSource
from volkit.datasets.arrays.vectors import ComponentArray, MagnitudeArray
from volkit.datasets.volume import Volume, state_of, with_state


def magnitude_of(vector: Volume) -> Volume:
    """Returns the Euclidean norm of the channels, at every time point and level."""
    state = state_of(vector)
    scalar = with_magnitude(vector, MagnitudeArray(state))
    coarser, finest = tuple(map(magnitude_of, state.coarser)), state.finest and magnitude_of(state.finest)
    return with_state(scalar, replace(state_of(scalar), coarser=coarser, finest=finest))


def with_magnitude(vector: Volume, data: VoxelSource) -> Volume:
    """Returns the volume of a vector's magnitude `data`, which is (z, y, x) or (t, z, y, x)."""
    state = state_of(vector)
    scalar = replace(
        state,
        data=data,
        dtype=data.dtype,
        axes="tzyx"[-len(data.shape) :],
        sizes={**state.sizes, "c": 1},
        selected={"t": range(state.sizes["t"]), "c": range(1)},
        channel_names=("magnitude",),
        hints=replace(state.hints, vector_axes=None, is_labels=False, has_label_levels=False),
    )
    return with_state(vector, scalar)


def separate_components(vector: Volume) -> list[VoxelSource]:
    """Returns the arrays or fields that a vector was made of. One that is stored as one array has none."""
    data = state_of(vector).data
    return [part.data for part in data.parts] if isinstance(data, ComponentArray) else []
