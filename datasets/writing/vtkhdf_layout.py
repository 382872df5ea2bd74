"""VTKHDF's ImageData, which VTK and ParaView read. It implements `layout.Layout`.

Voxels are points. VTK lists coordinates and components as (x, y, z), so both are reversed here.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import h5py
import numpy as np

from volkit.datasets.formats.hdf5.dialects.vtkhdf import TOP, stored_channels
from volkit.datasets.volume import Volume
from volkit.datasets.volume_internals import hints_of
from volkit.datasets.writing.layout import Arrangement, write_times
from volkit.datasets.writing.named_fields import Fields
from volkit.errors import InputError

# VTK's reader takes a file of one step for one without time, and then fails on an axis for it.
SUFFIX, HAS_PYRAMID, KEEPS_A_LONE_TIME_AXIS = ".vtkhdf", False, False

_VERSION = 2, 2  # the first that allows other data beside VTK's
_UNNAMED = "volume"
_WIDER_TYPES = {"bool": "u1", "float16": "f4"}  # VTK has no arrays of these
_ADVICE = "Name the file .h5, which holds that."


def check(fields: Fields, times: Sequence[float] | None) -> None:
    for name, volume in fields.items():
        if "." in name:
            raise InputError(f"VTKHDF allows no '.' in a field's name. Rename {name!r}.")
        if hints_of(volume).motion and volume.timepoints > 1:
            raise InputError(f"VTKHDF cannot hold a grid that moves with time. {_ADVICE}")
    # VTK finds a step by bisection, so it would show the wrong one.
    for earlier, later in pairwise(times or ()):
        if later <= earlier:
            raise InputError(f"VTKHDF needs times that rise, but {later} follows {earlier}. {_ADVICE}")


def dataset_of(name: str) -> str:
    return f"{TOP}/PointData/{name or _UNNAMED}"


def arrangement(like: Volume, dtype: np.dtype) -> Arrangement:
    """Returns the axes t, z, y, x and c. VTK's reader wants those of length 1 left out.

    A vector has three components, since VTK's filters need that. Those that it lacks stay zero.
    """
    letters = hints_of(like).vector_axes
    counts = like.timepoints, *like.shape, 3 if letters else like.channels
    sizes = {
        axis: count
        for axis, count in zip("tzyxc", counts, strict=True)
        if count > 1 or (axis == "x" and like.shape == (1, 1, 1))
    }
    channels = stored_channels(letters) if letters else range(like.channels)
    return Arrangement(sizes, np.dtype(_WIDER_TYPES.get(dtype.name, dtype)), channels)


def describe(file: h5py.File, fields: Fields, times: Sequence[float] | None) -> None:
    first, top = next(iter(fields.values())), file[TOP]
    top.attrs.update(
        Version=_VERSION,
        Type=_fixed_text("ImageData"),
        WholeExtent=[end for size in first.shape[::-1] for end in (0, size - 1)],
        Origin=first.origin[::-1],
        Spacing=first.spacing[::-1],
        Direction=first.direction[::-1, ::-1].ravel(),
    )
    _mark_active_arrays(file, fields)
    if times or first.timepoints > 1:
        times = times or range(first.timepoints)
        steps = top.create_group("Steps")
        steps.attrs["NSteps"] = len(times)
        write_times(steps, "Values", times, first.time_unit)
        for name in fields:
            steps[f"PointDataOffsets/{name or _UNNAMED}"] = np.arange(len(times))


def _mark_active_arrays(file: h5py.File, fields: Fields) -> None:
    """Makes the first scalar and the first vector active, in both of the ways that the format has."""
    points = file[f"{TOP}/PointData"]
    for name, volume in fields.items():
        kind = "Vectors" if hints_of(volume).vector_axes else "Scalars" * (volume.channels == 1)
        if kind and kind not in points.attrs:
            points.attrs[kind] = _fixed_text(name or _UNNAMED)
            file[dataset_of(name)].attrs["Attribute"] = _fixed_text(kind)


def _fixed_text(text: str) -> np.bytes_:
    """Returns text as a string of fixed length, which every version of VTK reads."""
    return np.bytes_(text.encode())
