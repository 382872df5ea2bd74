"""Validates users' arguments, so that all error messages read alike.

Each check returns the value in a standard form, or raises. `what` names the argument in the message.
"""

import difflib
import math
import numbers
import re
from collections.abc import Collection, Sequence
from typing import Any, NoReturn, Protocol, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from volkit import foreign_arrays
from volkit.errors import InputError, InputTypeError

Shape = tuple[int, int, int]
Triple = tuple[float, float, float]

NEEDS_REAL_VOXELS = (
    "Complex voxels are not supported here. Take data.real, data.imag or the magnitude first: "
    "np.abs(array), or vk.stencil(lambda u: abs(u))(field)."
)


class Shaped(Protocol):
    """Anything with a shape and a type: an array, a `Field`, a `Volume`, or a dataset in a file."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...


class VoxelSource(Shaped, Protocol):
    """An array that is read by slicing: one of NumPy, h5py, zarr or dask, or a `Field`."""

    def __getitem__(self, where: tuple[int | slice, ...], /) -> ArrayLike: ...


class Components(tuple[Any, ...]):
    """The components of one field, such as a velocity. Pictures and files take them as one vector.

    It is a tuple that refuses what NumPy would do another way.
    """

    def __getitem__(self, index: Any) -> Any:  # noqa: ANN401
        if isinstance(index, tuple):
            raise InputTypeError(
                "A field with components takes one index. Write v[0][0, 0, 1], not v[0, 0, 0, 1]."
            )
        return super().__getitem__(index)

    def _refuse_arithmetic(self, other: object = None) -> NoReturn:
        raise InputTypeError("Compute with components one by one, as in [2 * each for each in velocity].")

    __mul__ = __rmul__ = __sub__ = __rsub__ = __truediv__ = __pow__ = __neg__ = _refuse_arithmetic

    def __add__(self, other: Any) -> Any:  # noqa: ANN401
        return super().__add__(other) if type(other) is tuple else self._refuse_arithmetic()


def choice(what: str, value: object, options: Collection[str]) -> str:
    """Returns the one of `options` that `value` names, in any letter case."""
    name = value.strip().lower() if isinstance(value, str) else ""
    if name not in options:
        raise unknown(what, value, options)
    return name


def loose_choice(what: str, value: object, options: Collection[str]) -> str:
    """Returns the one of `options` that `value` names, ignoring case, spaces, hyphens and underscores.

    "colour" and "color" count as the same.
    """

    def letters(text: str) -> str:
        return re.sub(r"[\s_-]", "", text.lower()).replace("colour", "color")

    for option in options:
        if isinstance(value, str) and letters(value) == letters(option):
            return option
    raise unknown(what, value, options)


def unknown(what: str, value: object, options: Collection[str]) -> InputError:
    """Returns the error for a value that is not among `options`, which suggests the nearest one."""
    nearest = difflib.get_close_matches(str(value).lower(), options, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {what} {value!r}.{hint} Choose from: {', '.join(options)}.")


def is_number(value: object) -> TypeGuard[float]:
    """Tests for a real number: Python's, NumPy's, a bool, or an array without axes."""
    if isinstance(value, float | int):
        return True
    if isinstance(value, np.ndarray):
        return value.ndim == 0 and value.dtype.kind in "biuf"
    return isinstance(value, numbers.Real | np.bool_)


def is_sequence(value: object) -> TypeGuard[Sequence[Any]]:
    """Tests for a tuple, a list, or an array with at least one axis. A string does not count."""
    return isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def is_volume(value: object) -> bool:
    """Tests for a `Volume`, without importing that class."""
    return hasattr(value, "with_data")


def finite(what: str, value: object) -> float:
    if not is_number(value):
        raise InputTypeError(f"{what} must be a number, not {value!r}.")
    if not math.isfinite(value):
        raise InputError(f"{what} must be finite, not {value}.")
    return float(value)


def positive(what: str, value: object) -> float:
    number = finite(what, value)
    if number <= 0:
        raise InputError(f"{what} must be above zero, not {value}.")
    return number


def integer(what: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputTypeError(f"{what} must be a whole number, not {value!r}.")
    return int(value)


def flag(what: str, value: object) -> bool:
    """Returns a bool, from True, False, 1 or 0."""
    if not is_number(value) or value not in (0, 1):
        raise InputTypeError(f"{what} must be True or False, not {value!r}.")
    return bool(value)


def pair(what: str, example: str, value: object) -> tuple[float, float]:
    """Returns two finite numbers. `example` names them in the message, as in "(low, high)"."""
    if not is_sequence(value) or len(value) != 2:
        raise InputError(f"{what} is two numbers, {example}, not {value!r}.")
    return finite(what, value[0]), finite(what, value[1])


def within(what: str, value: object, low: float, high: float) -> float:
    """Returns a number from `low` to `high`, both included."""
    number = finite(what, value)
    if not low <= number <= high:
        raise InputError(f"{what} is from {low:g} to {high:g}, not {value}.")
    return number


def point(what: str, value: object) -> Triple:
    """Returns three finite numbers, (z, y, x)."""
    if not is_sequence(value) or len(value) != 3:
        raise InputError(f"{what} must be three numbers, (z, y, x), not {value!r}.")
    z, y, x = (finite(what, entry) for entry in value)
    return z, y, x


def spacing(value: object) -> Triple:
    """Returns a voxel's three edge lengths, from one positive number or three."""
    z, y, x = point("spacing", (value,) * 3 if is_number(value) else value)
    return positive("spacing", z), positive("spacing", y), positive("spacing", x)


def voxel_dtype(dtype: DTypeLike) -> np.dtype:
    """Returns the dtype in which such voxels are held: in native byte order, and of at most 64 bits."""
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        raise InputTypeError(NEEDS_REAL_VOXELS)
    if dtype.kind not in "biuf":
        raise InputTypeError(f"Voxels must be numbers, not {dtype}. Select or convert to a numeric array.")
    return np.dtype(f"{dtype.kind}{min(dtype.itemsize, 8)}")


def field_dtype(dtype: DTypeLike) -> np.dtype:
    """Returns the dtype in which a `Field` holds such values, which may be complex."""
    try:
        dtype = np.dtype(dtype)
    except TypeError as error:
        raise InputTypeError(f"{dtype!r} is no type of NumPy's. Name one, such as np.float32.") from error
    return np.dtype(f"c{min(dtype.itemsize, 16)}") if dtype.kind == "c" else voxel_dtype(dtype)


def voxel_shape(shape: tuple[int, ...]) -> Shape:
    """Returns a shape of three axes, none of them empty."""
    if len(shape) != 3:
        raise InputError(f"A volume has three axes, (z, y, x), but this has shape {shape}.")
    not_empty(shape)
    return int(shape[0]), int(shape[1]), int(shape[2])


def not_empty(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise InputError(f"Shape {shape} has an empty axis. Every axis needs at least one voxel.")


def voxel_array(data: object, allow_complex: bool = False) -> np.ndarray:
    """Returns `data` as an array of numbers, without a copy if it is one. Masked values become NaN."""
    if foreign_arrays.is_foreign(data):
        data = foreign_arrays.on_host(data)
    try:
        array = np.asarray(data)
    except (ValueError, TypeError) as error:
        raise InputTypeError(f"Cannot make an array of this {type(data).__name__}: {error}") from error
    if array.dtype == object and not array.ndim:
        raise InputTypeError(f"Voxels must be numbers in an array, not a {type(data).__name__}.")
    dtype = (field_dtype if allow_complex else voxel_dtype)(array.dtype)
    if isinstance(data, np.ma.MaskedArray) and data.mask.any():
        return np.where(data.mask, np.nan, array.astype(np.promote_types(dtype, np.float32)))
    return array
