"""How a grid on a device meets NumPy and Python's operators: with its values, or with an error."""

import numbers
from abc import ABC, abstractmethod
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from volkit.errors import InputError, InputTypeError

_SET_WHOLE = "A field is set whole: change field.numpy(), and give that to field.set."
# These write to their first argument, of this name.
_WRITTEN_FIRST: dict[Any, str] = {np.copyto: "dst", np.place: "arr", np.put_along_axis: "arr"}
_WRITTEN_FIRST |= dict.fromkeys((np.put, np.putmask, np.fill_diagonal), "a")


class ArrayProtocol(ABC):
    @abstractmethod
    def numpy(self) -> NDArray[Any]: ...

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InputError("A field lives on the device, so it cannot become an array without a copy.")
        return np.asarray(self.numpy(), dtype)

    def __array_function__(self, function: Any, types: object, args: Any, kwargs: Any) -> Any:
        """NumPy's functions get the values. Unasked, np.sum and its kin would pass options to the methods."""
        name = _WRITTEN_FIRST.get(function)
        written = args[0] if name and args else kwargs.get(name or "out")
        if isinstance(written, ArrayProtocol):
            raise InputTypeError(_SET_WHOLE)
        return function(*_as_arrays(args), **{name: _as_arrays(value) for name, value in kwargs.items()})

    def __setitem__(self, index: object, values: object) -> NoReturn:
        raise InputTypeError(_SET_WHOLE)

    def _no_arithmetic(self, other: object = None) -> Any:
        if isinstance(other, np.ndarray | np.generic):
            return NotImplemented  # NumPy then fetches the values
        raise InputTypeError(
            "Fields are computed with by stencils, as in vk.stencil(lambda a, b: a - b)(one, other). "
            "For NumPy's arithmetic and comparisons, take field.numpy()."
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _no_arithmetic
    __truediv__ = __rtruediv__ = __pow__ = __neg__ = __abs__ = _no_arithmetic
    __lt__ = __le__ = __gt__ = __ge__ = _no_arithmetic

    def __eq__(self, other: object) -> Any:
        holds_numbers = isinstance(other, numbers.Number | list | tuple) or hasattr(other, "__array__")
        return self._no_arithmetic(other) if holds_numbers else NotImplemented

    __ne__ = __eq__
    __hash__ = object.__hash__


def read_only(part: Any) -> Any:
    """A part that was fetched is a copy, so what `field[z][y][x] = 5` wrote to it would be lost."""
    if isinstance(part, np.ndarray):
        part.flags.writeable = False
    return part


def _as_arrays(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_as_arrays, value))
    return value.numpy() if isinstance(value, ArrayProtocol) else value
