"""`@stencil`: turns a plain function into something that runs on a device."""

import functools
import inspect
import logging
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, overload

import numpy as np

from volkit import checks
from volkit.errors import InputError, InputTypeError
from volkit.opencl.devices.device import Device
from volkit.opencl.field import Field, Voxels
from volkit.stencils.call import Call, as_targets, field_argument, layout_of
from volkit.stencils.execution import tuning_cache
from volkit.stencils.execution.planning import Plan
from volkit.stencils.graph.expression import Expression, Read, node
from volkit.stencils.graph.specification import identifiers
from volkit.stencils.graph.weighted_sums import with_sums
from volkit.stencils.tracing import tracer
from volkit.stencils.tracing.captures import Captures
from volkit.stencils.tracing.tracer import Tracer

_log = logging.getLogger("volkit")
_OPTIONS = {"boundary": "reflect", "cval": 0.0, "path": "auto", "out": None, "device": None}
_MAX_CALLS = 64  # kept ready for their next use


class Trace(NamedTuple):
    expression: Expression
    names: tuple[str, ...]  # of the arguments and the step, in source
    returns_several: bool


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
        self._clashing = _OPTIONS.keys() & set(names)
        self._traces: dict[Hashable, Trace] = {}
        self._captures: Captures | None = None
        self._calls: dict[Hashable, Call] = {}
        self._announced: set[Hashable] = set()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if any(isinstance(argument, Tracer) for argument in arguments):
            if options:
                raise InputError(
                    f"Inside another stencil, {self._name} takes no options; the outer call's apply."
                )
            return self._function(*arguments)
        if clash := self._clashing & options.keys():
            raise InputTypeError(
                f"{min(clash)!r} is both an option and an argument of {self._name}. Rename the argument."
            )
        values = self._with_defaults(arguments)
        targets = as_targets(options.pop("out", None))
        call, voxels, several = self._prepare(values, targets, options)
        if call.fell_back and (call.device, call.plan.reason) not in self._announced:
            self._announced.add((call.device, call.plan.reason))
            _log.warning("%s runs on the %r path, since %s.", self._name, call.plan.path, call.plan.reason)
        results = call.run((*values, 0), voxels, targets)
        return tuple(results) if several else results[0]

    def plan(self, *arguments: Any, **options: Any) -> Plan:
        """What the same call would run, and why. Nothing is built, moved or computed."""
        targets = as_targets(options.pop("out", None))
        return self._prepare(self._with_defaults(arguments), targets, options)[0].plan

    def tune(self, *arguments: Any, **options: Any) -> Plan:
        """Times the ways to run the same call, and stores the fastest for later ones. Returns its plan."""
        if not tuning_cache.is_enabled():
            raise InputError("VOLKIT_TUNING is off, so no call would use the result. Unset it to tune.")
        others = {name: value for name, value in options.items() if name != "out"}
        self._prepare(self._with_defaults(arguments), as_targets(options.get("out")), others)[0].tune()
        self._calls.clear()
        return self.plan(*arguments, **options)

    def __repr__(self) -> str:
        return f"<stencil {self._name}>"

    def _with_defaults(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        missing = self._named[len(arguments) :]
        too_many = len(arguments) > len(self._named) and not self._variadic
        if too_many or any(each.default is each.empty for each in missing):
            names = ", ".join(each.name for each in self._named)
            raise InputTypeError(
                f"{self._name} takes ({names}) by position, but got {len(arguments)} that way. "
                "Keywords are for its options alone."
            )
        return (*arguments, *(each.default for each in missing))

    def _prepare(
        self, values: tuple[Any, ...], targets: list[Voxels | None] | None, options: dict[str, Any]
    ) -> tuple[Call, dict[int, Voxels], bool]:
        if unknown := sorted(options.keys() - _OPTIONS.keys()):
            raise InputTypeError(
                f"{unknown[0]!r} is no option. A stencil's own arguments go by position, "
                f"and its options are: {', '.join(_OPTIONS)}."
            )
        key, names, voxels = self._traced(values)
        expression, safe_names, several = self._traces[key]
        # The default device follows the environment, so it is looked up each time.
        if not any(isinstance(each, Field) for each in (*voxels.values(), *(targets or ()))):
            options["device"] = Device(options.get("device"))
        signature = (
            key,
            tuple(map(layout_of, voxels.values())),
            None if targets is None else tuple(map(layout_of, targets)),
            *((name, _static_key(name, value)) for name, value in options.items()),
        )
        if (call := self._calls.get(signature)) is None:
            if len(self._calls) >= _MAX_CALLS:
                self._calls.clear()
            call = Call(expression, names, safe_names, voxels, targets, _OPTIONS | options)
            self._calls[signature] = call
        return call, voxels, several

    def _traced(self, values: tuple[Any, ...]) -> tuple[Hashable, list[str], dict[int, Voxels]]:
        """The key of their trace, the arguments' names, and those that are fields."""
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
                voxels[position] = field_argument(name, value)
                kinds.append(("field", voxels[position].dtype == bool))
        key = tuple(kinds)
        if key not in self._traces:
            self._traces[key] = self._trace(names, values, voxels)
            self._captures = self._captures or Captures(self._function)
        elif self._captures and (changed := self._captures.newly_changed()):
            _log.warning(
                "%s keeps the value that %s had when it was first called. Make it an argument.",
                self._name,
                changed,
            )
        return key, names, voxels

    def _trace(self, names: list[str], values: tuple[Any, ...], voxels: dict[int, Voxels]) -> Trace:
        stand_ins = list(values)
        for position, value in enumerate(values):
            if position in voxels:
                leaf = node("read", detail=Read(position, (0, 0, 0)))
                stand_ins[position] = Tracer(leaf, boolean=voxels[position].dtype == bool)
            elif position not in self._static:
                stand_ins[position] = Tracer(
                    node("number", detail=position), isinstance(value, bool | np.bool_)
                )
        result = self._function(*stand_ins)
        several = isinstance(result, tuple | list)
        if result is None or (several and not result):
            raise InputError(f"{self._name} returns nothing. A stencil returns its outputs' new values.")
        outputs = tuple(map(tracer.number, result if several else [result]))
        return Trace(Expression(with_sums(outputs)), identifiers([*names, "step"]), several)


# What follows is how simulations reach inside a stencil.


def bind_by_name(stencil: Stencil, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], set[str]]:
    """All arguments in the function's order, defaults included, and the names of the static ones."""
    names = [each.name for each in stencil._named]
    for name in arguments:
        if name not in names:
            raise InputError(f"{stencil._name} has no argument {name!r}. It takes: {', '.join(names)}.")
    for each in stencil._named:
        if each.name not in arguments and each.default is each.empty:
            raise InputError(f"{stencil._name} needs a value for {each.name!r}.")
    values = {each.name: arguments.get(each.name, each.default) for each in stencil._named}
    return values, {names[position] for position in stencil._static}


def trace(stencil: Stencil, values: tuple[Any, ...]) -> Trace:
    return stencil._traces[stencil._traced(values)[0]]


def _static_key(name: str, value: Any) -> Hashable:
    """Tells apart all values that could trace differently, 1 and 1.0 among them."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        if set(map(type, value)) == {int}:
            return type(value), *value
        return type(value), *(_static_key(name, entry) for entry in value)
    if isinstance(value, Mapping):
        return dict, _static_key(name, list(value.items()))
    if not isinstance(value, Hashable):
        raise InputTypeError(
            f"{name} must be hashable, or a list, dict or array; not a {type(value).__name__}."
        )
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
