"""`@stencil`: turns a plain function into something that runs on a device."""

import functools
import inspect
import logging
from collections.abc import Callable, Hashable, Iterable
from typing import Any, overload

import numpy as np

from volkit import checks
from volkit.errors import InputError, InputTypeError
from volkit.stencils import tracing
from volkit.stencils.call import Call, Voxels, as_voxels
from volkit.stencils.expression import Expression, Read, node
from volkit.stencils.planning import Plan
from volkit.stencils.specification import identifiers
from volkit.stencils.tracing import Value

_log = logging.getLogger("volkit")
_OPTIONS = {"boundary": "reflect", "cval": 0.0, "path": "auto", "out": None, "device": None}


class Stencil:
    """Call it with the function's own arguments by position, and these options by keyword:

    boundary="reflect", cval=0.0, path="auto", out=None, device=None
    """

    def __init__(self, function: Callable[..., Any], static: tuple[str, ...]) -> None:
        self._function = function
        self._name = getattr(function, "__name__", "stencil")
        functools.update_wrapper(self, function, updated=())
        parameters = inspect.signature(function).parameters.values()
        self._named = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        self._variadic = next((each.name for each in parameters if each.kind == each.VAR_POSITIONAL), None)
        if any(each.kind == each.KEYWORD_ONLY and each.default is each.empty for each in parameters):
            raise InputError(
                f"A stencil's arguments are positional, but {self._name} has a keyword-only one."
            )
        names = [each.name for each in self._named]
        if unknown := [name for name in static if name not in names]:
            raise InputError(f"static names {unknown[0]!r}, but {self._name} takes: {', '.join(names)}.")
        self._static = {names.index(name) for name in static}
        self._traces: dict[Hashable, tuple[Expression, tuple[str, ...], bool]] = {}
        self._announced: set[Hashable] = set()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if any(isinstance(argument, Value) for argument in arguments):
            if options:
                raise InputError(
                    f"Inside another stencil, {self._name} takes no options; the outer call's apply."
                )
            return self._function(*arguments)
        values = self._with_defaults(arguments)
        call, several = self._prepare(values, options)
        if call.fell_back and (call.device, call.plan.reason) not in self._announced:
            self._announced.add((call.device, call.plan.reason))
            _log.warning("%s runs on the %r path, since %s.", self._name, call.plan.path, call.plan.reason)
        results = call.run(values)
        return tuple(results) if several else results[0]

    def plan(self, *arguments: Any, **options: Any) -> Plan:
        """What the same call would run, and why. Nothing is built, moved or computed."""
        return self._prepare(self._with_defaults(arguments), options)[0].plan

    def __repr__(self) -> str:
        return f"<stencil {self._name}>"

    def _with_defaults(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        missing = self._named[len(arguments) :]
        too_many = len(arguments) > len(self._named) and not self._variadic
        if too_many or any(each.default is each.empty for each in missing):
            names = ", ".join(each.name for each in self._named)
            raise InputTypeError(
                f"{self._name} takes ({names}) by position, but got {len(arguments)} argument(s)."
            )
        return (*arguments, *(each.default for each in missing))

    def _prepare(self, values: tuple[Any, ...], options: dict[str, Any]) -> tuple[Call, bool]:
        if unknown := sorted(options.keys() - _OPTIONS.keys()):
            raise InputTypeError(
                f"{unknown[0]!r} is no option. A stencil's own arguments go by position, and its options are: "
                f"{', '.join(_OPTIONS)}."
            )
        names = [each.name for each in self._named]
        names += [f"{self._variadic}{number}" for number in range(len(values) - len(names))]
        voxels: dict[int, Voxels] = {}
        kinds: list[Hashable] = []
        for position, (name, value) in enumerate(zip(names, values, strict=True)):
            if position in self._static:
                kinds.append(_static_key(name, value))
            elif checks.is_number(value):
                kinds.append(("number", isinstance(value, bool | np.bool_)))
            else:
                voxels[position] = as_voxels(name, value)
                kinds.append(("field", voxels[position].dtype == bool))
        key = tuple(kinds)
        if key not in self._traces:
            self._traces[key] = self._trace(names, values, voxels)
        expression, safe_names, several = self._traces[key]
        return Call(expression, names, safe_names, voxels, _OPTIONS | options), several

    def _trace(
        self, names: list[str], values: tuple[Any, ...], voxels: dict[int, Voxels]
    ) -> tuple[Expression, tuple[str, ...], bool]:
        stand_ins = list(values)
        for position, value in enumerate(values):
            if position in voxels:
                leaf = node("read", detail=Read(position, (0, 0, 0)))
                stand_ins[position] = Value(leaf, boolean=voxels[position].dtype == bool)
            elif position not in self._static:
                stand_ins[position] = Value(
                    node("number", detail=position), isinstance(value, bool | np.bool_)
                )
        result = self._function(*stand_ins)
        several = isinstance(result, tuple | list)
        if result is None or (several and not result):
            raise InputError(f"{self._name} returns nothing. A stencil returns its outputs' new values.")
        outputs = tuple(map(tracing.number, result if several else [result]))
        return Expression(outputs), identifiers(names), several


def _static_key(name: str, value: Any) -> Hashable:
    """Tells apart all values that could trace differently, 1 and 1.0 among them."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        return type(value), *(_static_key(name, entry) for entry in value)
    if isinstance(value, dict):
        return dict, _static_key(name, list(value.items()))
    if not isinstance(value, Hashable):
        raise InputTypeError(f"Static argument {name!r} must be hashable, or a list, dict or array.")
    return type(value), value.hex() if isinstance(value, float) else value


@overload
def stencil(function: Callable[..., Any], *, static: str | Iterable[str] = ()) -> Stencil: ...
@overload
def stencil(*, static: str | Iterable[str] = ()) -> Callable[[Callable[..., Any]], Stencil]: ...
def stencil(function: Callable[..., Any] | None = None, *, static: str | Iterable[str] = ()) -> Any:
    """Marks a function as a stencil. Arguments named in `static` are plain values, built into the kernel."""
    names = (static,) if isinstance(static, str) else tuple(static)
    if function is None:
        return functools.partial(Stencil, static=names)
    if not callable(function):
        raise InputTypeError("@vk.stencil goes on a function. Name static arguments with static=(...).")
    return Stencil(function, names)
