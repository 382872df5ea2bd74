"""A simulation's arguments: its own copies, on its device."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from volkit import checks
from volkit.checks import Shape
from volkit.errors import InputError, InputTypeError, UnknownNameError
from volkit.opencl import field as fields
from volkit.opencl.devices.device import in_turn, runtime_of
from volkit.opencl.field import Field, Voxels
from volkit.simulation.mpi.gathering import pieces_of
from volkit.simulation.mpi.ranks import Ranks
from volkit.simulation.mpi.slab import Slab
from volkit.simulation.state import inputs
from volkit.simulation.state.distributed_field import DistributedField
from volkit.stencils.call import grid_shape, result_dtype
from volkit.stencils.stencil import Stencil, bind_by_name, trace

_log = logging.getLogger("volkit")

_COMPARED_VOXELS = 61


def _as_number_or_grid(name: str, value: Any, ranks: Ranks) -> Any:
    if checks.is_number(value):
        return np.asarray(value).item()
    grid = inputs.as_grid(name, value)
    # A file's voxels may turn out to have another type than it declares.
    return inputs.whole(grid) if ranks.count == 1 else grid


def _warn_of_unlike_arrays(arguments: Mapping[str, Any], ranks: Ranks) -> None:
    """By a few voxels. Memory maps are left alone, since a rank reads only its own part of a file."""
    samples = {
        name: each.flat[:: each.size // _COMPARED_VOXELS + 1]
        for name, each in arguments.items()
        if type(each) is np.ndarray and each.dtype.kind in "biuf"
    }
    first = ranks.share("comparing arrays", samples)[0]
    for name in samples.keys() & first.keys():
        if samples[name].shape != first[name].shape or not np.allclose(
            samples[name], first[name], equal_nan=True
        ):
            _log.warning(
                "Rank %d has other values in %r than rank 0, and takes its planes from its own. "
                "If they are random, give all ranks one seed.",
                ranks.number,
                name,
            )


class State:
    """`values` are by name, in the function's order. The first `evolving` are fields over all of `slab`.

    `divide` gives that slab, from this state as far as it is known, and the stencil's reach along z.
    """

    def __init__(
        self,
        stencil: Stencil,
        arguments: Mapping[str, Any],
        device: Any,
        ranks: Ranks,
        divide: Callable[["State", int], Slab],
    ) -> None:
        given, self.static = bind_by_name(stencil, arguments)
        self.changeable = [name for name in given if name not in self.static]
        given |= {name: _as_number_or_grid(name, given[name], ranks) for name in self.changeable}
        grids = {name: given[name] for name in self.changeable if not checks.is_number(given[name])}
        self.shape = grid_shape(grids)
        on_device = [each for each in grids.values() if isinstance(each, Field)]
        if ranks.count > 1 and not on_device:
            device = in_turn(device, ranks.place_on_node)
        self.device = fields.common_device(on_device, device)
        stand_ins = given | {name: inputs.stand_in(each) for name, each in grids.items()}
        count = len(trace(stencil, tuple(stand_ins.values())).expression.outputs)
        self.evolving = list(given)[:count]
        if count > len(self.evolving) or self.static.intersection(self.evolving):
            raise InputError(
                f"The stencil's {count} output(s) replace its first {count} argument(s), "
                "so it needs that many that are not static."
            )
        self.dtype = result_dtype([checks.voxel_dtype(each.dtype) for each in grids.values()])
        if self.dtype == np.float16 and not runtime_of(self.device).capabilities.narrow_stores:
            self.dtype = np.dtype(np.float32)
        stand_ins |= dict.fromkeys(self.evolving, np.empty((1, 1, 1), self.dtype))
        reach = trace(stencil, tuple(stand_ins.values())).expression.reach
        ranks.agree("the fields' shapes", {name: each.shape for name, each in grids.items()})
        ranks.agree(
            "the numbers", {name: outline_of(each) for name, each in given.items() if checks.is_number(each)}
        )
        ranks.agree("the type, or the stencil's reach", (self.dtype.name, reach))
        if ranks.count > 1:
            _warn_of_unlike_arrays(arguments, ranks)
        self.slab = divide(self, reach[0])
        self._held_shape: Shape = (len(self.slab.held), *self.shape[1:])
        # Fields that keep the grid's shape and type, whatever they are given.
        self._whole = set(self.evolving)
        self.values = {
            name: self._own(name, inputs.part_of(value, self.slab) if name in grids else value)
            for name, value in given.items()
        }

    def _is_field(self, name: str, value: object) -> bool:
        return name not in self.static and isinstance(value, Field | np.ndarray)

    def held(self, name: str) -> Any:
        """A number, or what this rank holds of a field."""
        if name not in self.values:
            raise UnknownNameError(f"The simulation has no {name!r}. It has: {', '.join(self.values)}.")
        return self.values[name]

    def has_planes(self, name: str) -> bool:
        """Whether this is a field with a plane for each of the grid's."""
        value = self.held(name)
        return self._is_field(name, value) and value.shape[0] == self._held_shape[0]

    def get(self, name: str) -> Any:
        is_split = not self.slab.is_whole and self.has_planes(name)
        return DistributedField(name, self.held(name), self.slab) if is_split else self.held(name)

    def contents(self) -> dict[str, Any]:
        """As a checkpoint takes them."""
        return {
            name: pieces_of(self.held(name), self.slab) if self.has_planes(name) else self.held(name)
            for name in self.changeable
        }

    def part_of(self, name: str, value: Any) -> Any:
        """What this rank would hold of a new value."""
        self.held(name)  # refuses an unknown name
        if name in self.static:
            raise InputError(f"{name!r} is static, and built into the kernel. Make a new simulation.")
        if checks.is_number(value := _as_number_or_grid(name, value, self.slab.ranks)):
            return value
        misfits = (own not in (1, whole) for own, whole in zip(value.shape, self.shape, strict=False))
        if any(misfits) or len(value.shape) > 3:
            raise InputError(f"{name} cannot take shape {value.shape}: the grid is {self.shape}.")
        return inputs.part_of(value, self.slab)

    def set(self, name: str, value: Any) -> bool:
        """Takes what `part_of` gave. Returns whether its kind is new, so that the plan must be too."""
        old = self.held(name)
        if isinstance(value, Field | np.ndarray):
            if isinstance(old, Field) and (name in self._whole or self._fits(value, old)):
                old.set(self._fitted(value, old.shape, old.dtype))
                return False
        elif name in self._whole:
            old.set(self._fitted(value, self._held_shape, self.dtype))
            return False
        self.values[name] = self._own(name, value)
        return (
            isinstance(old, Field)
            or not checks.is_number(value)
            or isinstance(old, bool) != isinstance(value, bool)
        )

    def keep_whole(self, name: str) -> bool:
        """From now on this argument is one field, like an evolving one. Returns whether it has changed."""
        old = self.held(name)
        self._whole.add(name)
        if isinstance(old, Field) and (old.shape, old.dtype) == (self._held_shape, self.dtype):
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
            return Field(self._fitted(value, self._held_shape, self.dtype), self.device)
        if self._is_field(name, value):
            return Field(self._fitted(value, value.shape, self._dtype_for(value)), self.device)
        return value

    @staticmethod
    def _fitted(value: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Voxels:
        if isinstance(value, Field) and (value.shape, value.dtype) == (shape, dtype):
            return value
        return np.broadcast_to(np.asarray(value, dtype), shape)


def outline_of(part: Any) -> str:
    """What all ranks' parts of a value have in common."""
    if checks.is_number(part):
        return repr(float(part))
    return "a field" if part.shape[0] > 1 else "a field of one plane"


def checked_stencil(stencil: object) -> Stencil:
    if not isinstance(stencil, Stencil):
        raise InputTypeError("A simulation steps a function that is marked @vk.stencil.")
    return stencil
