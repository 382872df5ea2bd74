"""A stencil's Python function: binds its arguments, traces it, and caches the traces."""

import inspect
import logging
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from volkit import checks
from volkit.errors import InputError, InputTypeError
from volkit.opencl.field import Field, Voxels, as_voxels
from volkit.stencils.graph.expression import Expression, Read, node
from volkit.stencils.graph.specification import identifiers
from volkit.stencils.graph.weighted_sums import with_weighted_sums
from volkit.stencils.tracing.captures import CapturedNumbers
from volkit.stencils.tracing.tracer import Tracer, number_node

_log = logging.getLogger("volkit")


class Trace(NamedTuple):
    """The result of tracing a function for one combination of argument kinds and static values."""

    expression: Expression
    identifiers: tuple[str, ...]  # the names of the arguments and of the step number in the kernel's source
    returns_several: bool  # whether the function returned a tuple or a list


class TracedFunction:
    """A user's function, with its parameters and its traces so far."""

    def __init__(self, function: Callable[..., object], static: tuple[str, ...]) -> None:
        self.function = function
        self.name: str = getattr(function, "__name__", "stencil")
        self.signature = inspect.signature(function)
        parameters = self.signature.parameters.values()
        self._named = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        self._variadic = next((each.name for each in parameters if each.kind == each.VAR_POSITIONAL), None)
        if any(each.kind == each.KEYWORD_ONLY and each.default is each.empty for each in parameters):
            raise InputError(f"A stencil's arguments are positional, but {self.name} has a keyword-only one.")
        self.parameter_names = names = [each.name for each in self._named]
        if unknown := [name for name in static if name not in names]:
            raise InputError(f"static names {unknown[0]!r}, but {self.name} takes: {', '.join(names)}.")
        self._static = {names.index(name) for name in static}
        self.traces: dict[Hashable, Trace] = {}
        self._captures: CapturedNumbers | None = None

    def bind_by_position(self, arguments: tuple[object, ...]) -> tuple[object, ...]:
        """Returns a call's arguments, followed by the defaults of those that it leaves out."""
        missing = self._named[len(arguments) :]
        too_many = len(arguments) > len(self._named) and not self._variadic
        if too_many or any(each.default is each.empty for each in missing):
            raise InputTypeError(
                f"{self.name} takes ({', '.join(self.parameter_names)}) by position, "
                f"but got {len(arguments)} that way. Keywords are for its options alone."
            )
        return (*arguments, *(each.default for each in missing))

    def bind_by_name(self, arguments: Mapping[str, object]) -> tuple[dict[str, Any], set[str]]:
        """Returns all arguments in the function's order, defaults included, and the static ones' names."""
        names = self.parameter_names
        for name in arguments:
            if name not in names:
                raise InputError(f"{self.name} has no argument {name!r}. It takes: {', '.join(names)}.")
        for each in self._named:
            if each.name not in arguments and each.default is each.empty:
                raise InputError(f"{self.name} needs a value for {each.name!r}.")
        values = {each.name: arguments.get(each.name, each.default) for each in self._named}
        return values, {names[position] for position in self._static}

    def trace(self, values: tuple[object, ...]) -> Trace:
        """Returns the trace for these arguments."""
        return self.traces[self.ensure_traced(values)[0]]

    def ensure_traced(self, values: tuple[object, ...]) -> tuple[Hashable, list[str], dict[int, Voxels]]:
        """Traces the function, unless it has been traced for arguments of these kinds.

        Returns the key in `traces`, the arguments' names, and the arguments that are fields, by position.
        """
        names = [each.name for each in self._named]
        names += [f"{self._variadic}{number}" for number in range(len(values) - len(names))]
        voxels: dict[int, Voxels] = {}
        kinds: list[Hashable] = []
        for position, (name, value) in enumerate(zip(names, values, strict=True)):
            if position in self._static:
                kinds.append(static_key(name, value))
            elif checks.is_number(value):
                kinds.append(("number", isinstance(value, bool | np.bool_)))
            else:
                voxels[position] = field_argument(name, value)
                kinds.append(("field", voxels[position].dtype == bool))
        key = tuple(kinds)
        if key not in self.traces:
            self.traces[key] = self._call_with_tracers(names, values, voxels)
            self._captures = self._captures or CapturedNumbers(self.function)
        elif self._captures and (changed := self._captures.newly_changed()):
            _log.warning(
                "%s keeps the value that %s had when it was first called. Make it an argument.",
                self.name,
                changed,
            )
        return key, names, voxels

    def _call_with_tracers(
        self, names: list[str], values: tuple[object, ...], voxels: dict[int, Voxels]
    ) -> Trace:
        arguments = list(values)
        for position, value in enumerate(values):
            if position in voxels:
                leaf = node("read", detail=Read(position, (0, 0, 0)))
                arguments[position] = Tracer(leaf, boolean=voxels[position].dtype == bool)
            elif position not in self._static:
                arguments[position] = Tracer(
                    node("number", detail=position), isinstance(value, bool | np.bool_)
                )
        result = self.function(*arguments)
        several = isinstance(result, tuple | list)
        if result is None or (several and not result):
            raise InputError(f"{self.name} returns nothing. A stencil returns its outputs' new values.")
        outputs = tuple(map(number_node, result if isinstance(result, tuple | list) else [result]))
        return Trace(Expression(with_weighted_sums(outputs)), identifiers([*names, "step"]), several)


def field_argument(name: str, value: object) -> Voxels:
    """Returns a stencil's argument as voxels, or refuses one that cannot be a field."""
    if isinstance(value, Field):
        return value
    # A list is far likelier to be a spacing or weights than a field.
    if isinstance(value, tuple | list) or not hasattr(value, "shape") or checks.is_volume(value):
        raise InputTypeError(
            f"Argument {name!r} must be an array, a Field or a real number, not a {type(value).__name__}. "
            "For a Volume, pass volume.read(); for other values, use @vk.stencil(static=...)."
        )
    return as_voxels(value)


def static_key(name: str, value: object) -> Hashable:
    """Returns a cache key that tells apart all values that could trace differently, such as 1 and 1.0."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        if set(map(type, value)) == {int}:
            return type(value), *value
        return type(value), *(static_key(name, entry) for entry in value)
    if isinstance(value, Mapping):
        return dict, static_key(name, list(value.items()))
    if not isinstance(value, Hashable):
        raise InputTypeError(
            f"{name} must be hashable, or a list, dict or array; not a {type(value).__name__}."
        )
    return type(value), value.hex() if isinstance(value, float) else value
