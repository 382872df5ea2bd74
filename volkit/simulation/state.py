"""A simulation's arguments: its own copies, on its device."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from volkit import checks
from volkit.datasets.volume import Volume
from volkit.datasets.volume_parts import first_voxels
from volkit.errors import InputError, InputTypeError, UnknownNameError
from volkit.opencl import field as fields
from volkit.opencl.device import runtime_of
from volkit.opencl.field import Field
from volkit.stencils.call import Voxels, as_voxels, grid_shape, result_dtype, with_three_axes
from volkit.stencils.stencil import Stencil, bind_by_name, trace


def _as_number_or_voxels(name: str, value: Any) -> Any:
    if checks.is_number(value):
        return np.asarray(value).item()
    return with_three_axes(as_voxels(name, first_voxels(value) if isinstance(value, Volume) else value))


class State:
    """`values` are by name, in the function's order. The first `evolving` are fields over the whole grid."""

    def __init__(self, stencil: Stencil, arguments: Mapping[str, Any], device: Any) -> None:
        given, self.static = bind_by_name(stencil, arguments)
        given = {
            name: value if name in self.static else _as_number_or_voxels(name, value)
            for name, value in given.items()
        }
        voxels = {name: value for name, value in given.items() if self._is_field(name, value)}
        self.shape = grid_shape(voxels)
        self.device = fields.common_device(
            [each for each in voxels.values() if isinstance(each, Field)], device
        )
        self.evolving = list(given)[: (count := len(trace(stencil, tuple(given.values()))[0].outputs))]
        if count > len(self.evolving) or self.static.intersection(self.evolving):
            raise InputError(
                f"The stencil's {count} output(s) replace its first {count} argument(s), "
                "so it needs that many that are not static."
            )
        self.dtype = result_dtype([checks.voxel_dtype(each.dtype) for each in voxels.values()])
        if self.dtype == np.float16 and not runtime_of(self.device).capabilities.narrow_stores:
            self.dtype = np.dtype(np.float32)
        # Fields that keep the grid's shape and type, whatever they are given.
        self._whole = set(self.evolving)
        self.values = {name: self._own(name, value) for name, value in given.items()}

    def _is_field(self, name: str, value: object) -> bool:
        return name not in self.static and isinstance(value, Field | np.ndarray)

    def get(self, name: str) -> Any:
        if name not in self.values:
            raise UnknownNameError(f"The simulation has no {name!r}. It has: {', '.join(self.values)}.")
        return self.values[name]

    def set(self, name: str, value: Any) -> bool:
        """Returns whether the argument's kind has changed, so that the stencil must be planned anew."""
        old = self.get(name)
        if name in self.static:
            raise InputError(f"{name!r} is static, and built into the kernel. Make a new simulation.")
        value = _as_number_or_voxels(name, value)
        if isinstance(value, Field | np.ndarray):
            if (
                any(own not in (1, whole) for own, whole in zip(value.shape, self.shape, strict=False))
                or len(value.shape) > 3
            ):
                raise InputError(f"{name} cannot take shape {value.shape}: the grid is {self.shape}.")
            if isinstance(old, Field) and (name in self._whole or self._fits(value, old)):
                old.set(self._fitted(value, old.shape, old.dtype))
                return False
        elif name in self._whole:
            old.set(self._fitted(value, self.shape, self.dtype))
            return False
        self.values[name] = self._own(name, value)
        return (
            isinstance(old, Field)
            or not checks.is_number(value)
            or isinstance(old, bool) != isinstance(value, bool)
        )

    def keep_whole(self, name: str) -> bool:
        """From now on this argument is one field, like an evolving one. Returns whether it has changed."""
        old = self.get(name)
        self._whole.add(name)
        if isinstance(old, Field) and (old.shape, old.dtype) == (self.shape, self.dtype):
            return False
        self.values[name] = self._own(name, old)
        return True

    def _fits(self, voxels: Voxels, field: Field) -> bool:
        same_shape = np.broadcast_shapes(voxels.shape, field.shape) == field.shape
        return same_shape and bool(np.can_cast(self._dtype_for(voxels), field.dtype))

    def _dtype_for(self, voxels: Voxels) -> np.dtype[Any]:
        """A coefficient keeps its type, unless that is more than the arithmetic has."""
        dtype = checks.voxel_dtype(voxels.dtype)
        return np.result_type(np.float32, self.dtype) if dtype == np.float64 else dtype

    def _own(self, name: str, value: Any) -> Any:
        if name in self._whole:
            return Field(self._fitted(value, self.shape, self.dtype), self.device)
        if self._is_field(name, value):
            return Field(self._fitted(value, value.shape, self._dtype_for(value)), self.device)
        return value

    @staticmethod
    def _fitted(value: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Voxels:
        if isinstance(value, Field) and (value.shape, value.dtype) == (shape, dtype):
            return value
        return np.broadcast_to(np.asarray(value, dtype), shape)


def checked_stencil(stencil: object) -> Stencil:
    if not isinstance(stencil, Stencil):
        raise InputTypeError("A simulation steps a function that is marked @vk.stencil.")
    return stencil
