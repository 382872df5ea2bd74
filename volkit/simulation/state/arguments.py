"""A simulation's arguments: its own copies of them, on its device."""

import logging
from collections.abc import Callable, Mapping
from typing import Any, TypeGuard, cast

import numpy as np

from volkit import checks
from volkit.checks import Shape
from volkit.errors import InputError, InputTypeError, UnknownNameError
from volkit.opencl import field as fields
from volkit.opencl.devices.device import DeviceLike, device_for_rank, runtime_of
from volkit.opencl.field import Field, Voxels
from volkit.simulation.mpi.gathering import streamed_field
from volkit.simulation.mpi.ranks import Ranks
from volkit.simulation.mpi.slab import Slab
from volkit.simulation.state import inputs
from volkit.simulation.state.distributed_field import DistributedField
from volkit.stencils.call import grid_shape, result_dtype
from volkit.stencils.stencil import Stencil, traced_function_of

_log = logging.getLogger("volkit")

_COMPARED_VOXELS = 61  # how many voxels of an array the ranks compare

# A changeable argument, or a rank's part of one, once it has been read.
ArgumentPart = float | Voxels


def _as_number_or_grid(name: str, value: object, ranks: Ranks) -> float | inputs.InputGrid:
    if checks.is_number(value):
        number: float = np.asarray(value).item()
        return number
    grid = inputs.as_grid(name, value)
    # A file's voxels may turn out to have another type than it declares.
    return inputs.read_all(grid) if ranks.size == 1 else grid


def _warn_if_arrays_differ(arguments: Mapping[str, Any], ranks: Ranks) -> None:
    """Warns if a few sampled voxels of an array differ from rank 0's.

    Memory maps are not sampled, since a rank should read only its own part of a file.
    """
    samples = {
        name: each.flat[:: each.size // _COMPARED_VOXELS + 1]
        for name, each in arguments.items()
        if type(each) is np.ndarray and each.dtype.kind in "biuf"
    }
    first = ranks.allgather("comparing arrays", samples)[0]
    for name in samples.keys() & first.keys():
        if samples[name].shape != first[name].shape or not np.allclose(
            samples[name], first[name], equal_nan=True
        ):
            _log.warning(
                "Rank %d has other values in %r than rank 0, and takes its planes from its own. "
                "If they are random, give all ranks one seed.",
                ranks.rank,
                name,
            )


class SimulationState:
    """The current arguments of a simulation's stencil, as this rank holds them.

    `values` has them by name, in the function's order: numbers, `Field`s and static values. The first ones,
    named in `evolving`, are replaced by each step, and are fields over all of `slab`. `changeable` names all
    that are not static.
    """

    def __init__(
        self,
        stencil: Stencil,
        arguments: Mapping[str, Any],
        device: DeviceLike,
        ranks: Ranks,
        make_slab: Callable[["SimulationState", int], Slab],
    ) -> None:
        """`make_slab` takes this state, as far as it is set up, and the stencil's reach along z."""
        traced = traced_function_of(stencil)
        given, self.static = traced.bind_by_name(arguments)
        self.changeable = [name for name in given if name not in self.static]
        given |= {name: _as_number_or_grid(name, given[name], ranks) for name in self.changeable}
        grids = {name: given[name] for name in self.changeable if not checks.is_number(given[name])}
        self.shape = grid_shape(grids)
        on_device = [each for each in grids.values() if isinstance(each, Field)]
        if ranks.size > 1 and not on_device:
            device = device_for_rank(device, ranks.local_rank)
        self.device = fields.common_device(on_device, device)
        placeholders = given | {name: inputs.placeholder(each) for name, each in grids.items()}
        count = len(traced.trace(tuple(placeholders.values())).expression.outputs)
        self.evolving = list(given)[:count]
        if count > len(self.evolving) or self.static.intersection(self.evolving):
            raise InputError(
                f"The stencil's {count} output(s) replace its first {count} argument(s), "
                "so it needs that many that are not static."
            )
        self.dtype = result_dtype([checks.voxel_dtype(each.dtype) for each in grids.values()])
        if self.dtype == np.float16 and not runtime_of(self.device).capabilities.narrow_stores:
            self.dtype = np.dtype(np.float32)
        placeholders |= dict.fromkeys(self.evolving, np.empty((1, 1, 1), self.dtype))
        reach = traced.trace(tuple(placeholders.values())).expression.reach
        ranks.check_equal("the fields' shapes", {name: each.shape for name, each in grids.items()})
        ranks.check_equal(
            "the numbers",
            {name: describe_part(each) for name, each in given.items() if checks.is_number(each)},
        )
        ranks.check_equal("the type, or the stencil's reach", (self.dtype.name, reach))
        if ranks.size > 1:
            _warn_if_arrays_differ(arguments, ranks)
        self.slab = make_slab(self, reach[0])
        self._slab_shape: Shape = (len(self.slab.stored), *self.shape[1:])
        # These fields keep the slab's shape and type, whatever they are given.
        self._full_grids = set(self.evolving)
        self.values: dict[str, Any] = {
            name: self._device_copy(name, inputs.part_of(value, self.slab) if name in grids else value)
            for name, value in given.items()
        }

    def _is_field(self, value: object, name: str) -> TypeGuard[Voxels]:
        return name not in self.static and isinstance(value, Field | np.ndarray)

    def local_value(self, name: str) -> Any:  # noqa: ANN401
        """Returns a number, a static value, or this rank's part of a field."""
        if name not in self.values:
            raise UnknownNameError(f"The simulation has no {name!r}. It has: {', '.join(self.values)}.")
        return self.values[name]

    def has_planes(self, name: str) -> bool:
        """Returns whether an argument is a field that is not broadcast along z."""
        value = self.local_value(name)
        return self._is_field(value, name) and value.shape[0] == self._slab_shape[0]

    def get(self, name: str) -> Any:  # noqa: ANN401
        """Returns an argument as the user sees it, for whom a field stands for the whole grid."""
        is_split = not self.slab.is_whole and self.has_planes(name)
        return (
            DistributedField(name, self.local_value(name), self.slab) if is_split else self.local_value(name)
        )

    def checkpoint_values(self) -> dict[str, Any]:
        """Returns the changeable arguments, in the form that a checkpoint stores."""
        return {
            name: streamed_field(self.local_value(name), self.slab)
            if self.has_planes(name)
            else self.local_value(name)
            for name in self.changeable
        }

    def part_of(self, name: str, value: object) -> ArgumentPart:
        """Checks a new value for an argument, and reads this rank's part of it."""
        self.local_value(name)  # refuses an unknown name
        if name in self.static:
            raise InputError(f"{name!r} is static, and built into the kernel. Make a new simulation.")
        if checks.is_number(given := _as_number_or_grid(name, value, self.slab.ranks)):
            return given
        grid = cast(inputs.InputGrid, given)
        misfits = (own not in (1, whole) for own, whole in zip(grid.shape, self.shape, strict=False))
        if any(misfits) or len(grid.shape) > 3:
            raise InputError(f"{name} cannot take shape {grid.shape}: the grid is {self.shape}.")
        return inputs.part_of(grid, self.slab)

    def set(self, name: str, value: ArgumentPart) -> bool:
        """Stores what `part_of` gave.

        Returns whether the argument's kind may have changed, which calls for a new plan.
        """
        old = self.local_value(name)
        if isinstance(value, Field | np.ndarray):
            if isinstance(old, Field) and (name in self._full_grids or self._fits(value, old)):
                old.set(self._broadcast(value, old.shape, old.dtype))
                return False
        elif name in self._full_grids:
            old.set(self._broadcast(value, self._slab_shape, self.dtype))
            return False
        self.values[name] = self._device_copy(name, value)
        return (
            isinstance(old, Field)
            or not checks.is_number(value)
            or isinstance(old, bool) != isinstance(value, bool)
        )

    def promote_to_grid(self, name: str) -> bool:
        """Keeps an argument as one field over the whole slab from now on, as an evolving one is kept.

        Returns whether it had to be replaced.
        """
        old = self.local_value(name)
        self._full_grids.add(name)
        if isinstance(old, Field) and (old.shape, old.dtype) == (self._slab_shape, self.dtype):
            return False
        self.values[name] = self._device_copy(name, old)
        return True

    def _fits(self, voxels: Voxels, field: Field) -> bool:
        """Returns whether new voxels can go into an existing field without loss."""
        same_shape = np.broadcast_shapes(voxels.shape, field.shape) == field.shape
        return same_shape and bool(np.can_cast(self._dtype_for(voxels), field.dtype))

    def _dtype_for(self, voxels: Voxels) -> np.dtype:
        """Returns the type in which to keep a coefficient: its own, but no wider than the arithmetic."""
        dtype = checks.voxel_dtype(voxels.dtype)
        return np.result_type(np.float32, self.dtype) if dtype == np.float64 else dtype

    def _device_copy(self, name: str, value: object) -> object:
        """Returns the simulation's own copy of a field, and any other argument as it is."""
        if name in self._full_grids:
            return Field(self._broadcast(value, self._slab_shape, self.dtype), self.device)
        if self._is_field(value, name):
            return Field(self._broadcast(value, value.shape, self._dtype_for(value)), self.device)
        return value

    @staticmethod
    def _broadcast(value: object, shape: tuple[int, ...], dtype: np.dtype) -> Voxels:
        if isinstance(value, Field) and (value.shape, value.dtype) == (shape, dtype):
            return value
        return np.broadcast_to(np.asarray(value, dtype), shape)


def describe_part(part: ArgumentPart) -> str:
    """Describes a rank's part of a value by what all ranks' parts must have in common."""
    if checks.is_number(part):
        return repr(float(part))
    return "a field" if cast(Voxels, part).shape[0] > 1 else "a field of one plane"


def checked_stencil(stencil: object) -> Stencil:
    if not isinstance(stencil, Stencil):
        raise InputTypeError("A simulation steps a function that is marked @vk.stencil.")
    return stencil
