"""`Volume`: voxels, and where they lie in space."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.checks import Shape, Triple
from volkit.datasets import limits
from volkit.datasets.arrays.packing import Unpacked
from volkit.datasets.metadata import units
from volkit.datasets.metadata.traits import Traits
from volkit.errors import InputError, InputTypeError

_NOUNS = {"t": "time point(s)", "c": "channel(s)"}


class Volume:
    """Geometry around anything sliceable (NumPy, h5py, zarr, dask) or a `Field`, which stays on its device.

    `axes` names the data's axes with the letters t, c, z, y and x. `spacing`, and `origin` (the centre of
    the first voxel), are (z, y, x) whatever that order. Column i of `direction` is where axis i points.
    """

    def __init__(
        self,
        data: Any,
        spacing: Any = None,
        unit: str | None = None,
        origin: Any = None,
        direction: Any = None,
        axes: str = "zyx",
        *,
        channel_names: Sequence[str] | None = None,
        times: Any = None,
        time_unit: str | None = None,
    ) -> None:
        if isinstance(data, np.ndarray) or not (hasattr(data, "shape") and hasattr(data, "dtype")):
            data = checks.voxel_array(data)
        self._data = data
        self._dtype = checks.voxel_dtype(data.dtype)
        self._axes = checked_axes(axes, tuple(data.shape))
        if is_field(data) and self._axes != "zyx":
            raise InputError("A Field's axes are always 'zyx'.")
        self._sizes = dict.fromkeys("tcz", 1) | dict(zip(self._axes, map(int, data.shape), strict=True))
        if 0 in self._sizes.values():
            raise InputError(f"Shape {tuple(data.shape)} has an empty axis. Every axis needs a voxel.")
        self._spacing = checks.spacing(1.0 if spacing is None else spacing)
        self._unit = None if unit is None else units.canonical(unit)
        self._origin = checks.point("origin", (0, 0, 0) if origin is None else origin)
        self._direction = _checked_direction(np.eye(3) if direction is None else direction)
        self._channel_names = _one_each("channel_names", channel_names, self.channels, _text)
        self._times = _one_each("times", times, self.timepoints, checks.finite)
        self._time_unit = None if time_unit is None else _text("time_unit", time_unit)
        # Where a selection lies in the data.
        self._taken: dict[str, Sequence[int]] = {axis: range(self._sizes[axis]) for axis in "tc"}
        self._coarser: tuple[Volume, ...] = ()
        self._finest: Volume | None = None  # if this is a coarser level of it
        self._history: Sequence[Any] = ()
        self._traits = Traits(spacing is not None, origin is not None or direction is not None, True)

    @property
    def shape(self) -> Shape:
        return self._sizes["z"], self._sizes["y"], self._sizes["x"]

    @property
    def channels(self) -> int:
        return self._sizes["c"]

    @property
    def timepoints(self) -> int:
        return self._sizes["t"]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def spacing(self) -> Triple:
        return self._spacing

    @property
    def unit(self) -> str | None:
        return self._unit

    @property
    def origin(self) -> Triple:
        return self._origin

    @property
    def direction(self) -> NDArray[np.float64]:
        return self._direction

    @property
    def channel_names(self) -> tuple[str, ...] | None:
        return self._channel_names

    @property
    def times(self) -> tuple[float, ...] | None:
        return self._times

    @property
    def time_unit(self) -> str | None:
        return self._time_unit

    @property
    def levels(self) -> tuple["Volume", ...]:
        """This volume, and then the ever coarser copies that its file stores."""
        return self, *self._coarser

    def select(self, *, t: int | None = None, c: int | Sequence[int] | None = None) -> "Volume":
        """One time point, one or several channels, or both, as a volume. Nothing is read."""
        part = copy.copy(self)
        if t is not None:
            (at,) = part._narrow("t", [t])
            part._times = self._times and self._times[at : at + 1]
            if (motion := self._traits.motion) and at:
                part._spacing, part._origin, direction = motion.moved(
                    at, self.spacing, self.origin, self.direction
                )
                part._direction = _checked_direction(direction)
        if c is not None:
            chosen = part._narrow("c", c if checks.is_sequence(c) and np.size(c) else [c])
            part._channel_names = self._channel_names and tuple(self._channel_names[at] for at in chosen)
        part._coarser = tuple(level.select(t=t, c=c) for level in self._coarser)
        part._finest = self._finest and self._finest.select(t=t, c=c)
        return part

    def _narrow(self, axis: str, values: Any) -> list[int]:
        chosen = [self._position(axis, value) for value in values]
        self._taken = self._taken | {axis: [self._taken[axis][at] for at in chosen]}
        self._sizes = self._sizes | {axis: len(chosen)}
        return chosen

    def read(self, t: int = 0, c: int = 0, region: Any = None) -> NDArray[Any]:
        """One time point of one channel as a new (z, y, x) array, or the three slices `region` of it."""
        voxels = self._select(t, c, region)
        borrowed = isinstance(self._data, np.ndarray) or not voxels.flags.writeable
        return np.array(voxels, self._dtype, order="C", copy=borrowed or None)

    def _select(self, t: int, c: int, region: Any) -> NDArray[Any]:
        region = (slice(None),) * 3 if region is None else region
        if (
            not checks.is_sequence(region)
            or len(region) != 3
            or not all(isinstance(s, slice) for s in region)
        ):
            raise InputError(f"region is three slices, such as np.s_[:10, :, :], not {region!r}.")
        where = self._moment(t, c)
        flips, counts = [], []
        for axis, part in zip("zyx", region, strict=True):
            try:
                taken = range(self._sizes[axis])[part]
            except (TypeError, ValueError) as error:
                raise InputError(f"region has a bad slice, {part}: {error}.") from error
            # Files are read forwards only.
            forwards = taken if taken.step > 0 else taken[::-1]
            where[axis] = slice(forwards[0], forwards[-1] + 1, forwards.step) if forwards else slice(0, 0)
            flips.append(slice(None, None, 1 if taken.step > 0 else -1))
            counts.append(len(taken))
        self._check_readable(counts)
        voxels = checks.voxel_array(self._data[tuple(where[axis] for axis in self._axes)])
        order = [axis for axis in self._axes if axis in "zyx"]
        if "z" not in order:
            voxels, order = voxels[None][where["z"]], ["z", *order]
        return voxels.transpose([order.index(axis) for axis in "zyx"])[tuple(flips)]

    def _moment(self, t: int, c: int) -> dict[str, Any]:
        return {axis: self._taken[axis][self._position(axis, at)] for axis, at in (("t", t), ("c", c))}

    def _check_readable(self, counts: list[int]) -> None:
        data = self._data
        if isinstance(data, np.ndarray):
            return
        if type(data).__module__.startswith("h5py") and not data:
            raise InputError("The dataset's HDF5 file is closed. Keep it open, or use vk.open.")
        is_ready = data.dtype == self._dtype and self._axes.endswith("zyx") and not isinstance(data, Unpacked)
        limits.check_memory(
            math.prod(counts) * self._dtype.itemsize * (1 if is_ready else 2),
            f"Reading {' x '.join(map(str, counts))} voxels",
            "Read a region, or a coarser level.",
        )

    def _position(self, axis: str, value: object) -> int:
        position, count = checks.integer(axis, value), self._sizes[axis]
        if not -count <= position < count:
            raise InputError(
                f"{axis}={value} is out of range: the volume has {count} {_NOUNS[axis]}, counted from 0."
            )
        return position % count

    def with_data(self, data: Any) -> "Volume":
        """The same geometry around other voxels of the same shape."""
        other = Volume(data, self._spacing, self._unit, self._origin, self._direction)
        if other.shape != self.shape:
            raise InputError(f"The new voxels have shape {other.shape}, but the volume has {self.shape}.")
        was_labels = self._traits.is_labels or self._traits.may_be_labels
        other._traits = replace(
            self._traits,
            may_be_labels=was_labels,
            is_labels=False,
            has_label_levels=False,
            is_inverted=False,
            motion=None,
        )
        return other

    def __repr__(self) -> str:
        return f"<Volume {self.shape} {self._dtype}, spacing {self._spacing} {self._unit or '(no unit)'}>"


def is_field(data: object) -> bool:
    return hasattr(data, "to_pyopencl")


def checked_axes(axes: object, shape: tuple[int, ...]) -> str:
    letters = axes.strip().lower() if isinstance(axes, str) else ""
    if not {"y", "x"} <= set(letters) <= set("tczyx") or len(set(letters)) != len(letters):
        raise InputError(f"axes is y, x and any of t, c, z, each once, such as 'tzyx'; not {axes!r}.")
    if len(letters) != len(shape):
        raise InputError(
            f"The data has {len(shape)} axes, {shape}, but {letters!r} names {len(letters)}. "
            "Name each, as in vk.Volume(data, axes='tzyx') or --axes tzyx."
        )
    return letters


def _one_each(what: str, values: Any, count: int, check: Any) -> tuple[Any, ...] | None:
    if values is None:
        return None
    if not checks.is_sequence(values) or len(values) != count:
        raise InputError(f"{what} must be a list of {count}, not {values!r}.")
    return tuple(check(what, value) for value in values)


def _text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputTypeError(f"{what} must be text, not {value!r}.")
    return str(value)


def _checked_direction(direction: Any) -> NDArray[np.float64]:
    try:
        matrix = np.array(direction, np.float64)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all() or abs(np.linalg.det(matrix)) < 1e-6:
        raise InputError(f"direction must be an invertible 3x3 matrix, not {direction!r}.")
    matrix.flags.writeable = False
    return matrix
