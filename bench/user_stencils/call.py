"""A user's stencil with a value for each of its arguments, in which fields are still placeholders."""

import inspect
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from volkit import checks
from volkit.bench.user_stencils.values import RandomField
from volkit.stencils.stencil import Stencil


class Argument(NamedTuple):
    """The value of one argument, and where it comes from."""

    value: object
    origin: str  # "given", "default", "from the file" or "assumed"
    is_static: bool = False

    @property
    def parts(self) -> tuple[object, ...]:
        """The value's components, or the value alone."""
        return tuple(self.value) if isinstance(self.value, tuple | list) else (self.value,)

    @property
    def has_fields(self) -> bool:
        return any(isinstance(each, RandomField) for each in self.parts)

    def __str__(self) -> str:
        value, first = self.value, (*self.parts, None)[0]
        if isinstance(first, RandomField) and all(first == each for each in self.parts):
            text = "a random field" if first.kind == "float" else f"a random {first.kind} field"
            text += f" with {len(self.parts)} components" * (first is not value)
        elif isinstance(value, np.ndarray):
            text = f"an array of shape {value.shape}"
        else:
            text = getattr(value, "__name__", None) or reprlib.repr(value)
            text = f"the number {text}" if checks.is_number(value) and not self.is_static else text
        return f"{'static ' * self.is_static}{text} ({self.origin})"


@dataclass(frozen=True, eq=False)
class Call:
    """A function, its arguments by name, and the number of its problem's axes."""

    function: Callable[..., object]
    arguments: Mapping[str, Argument]
    ndim: int

    @cached_property
    def stencil(self) -> Stencil:
        return Stencil(self.function, tuple(name for name, each in self.arguments.items() if each.is_static))

    def bound(
        self, make: Callable[[RandomField | np.ndarray], object]
    ) -> tuple[list[object], dict[str, Any]]:
        """Returns the arguments by position and by keyword, with what `make` gives for each field."""

        def made(value: object) -> object:
            if isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim == 4):
                return tuple(map(made, value))
            return make(value) if isinstance(value, RandomField | np.ndarray) else value

        positional, keywords = list[object](), {}
        parameters = inspect.signature(self.function).parameters
        for name, each in self.arguments.items():
            if parameters[name].kind is inspect.Parameter.VAR_POSITIONAL:
                positional += map(made, each.parts)
                continue
            value = each.value if each.is_static else made(each.value)
            if parameters[name].kind is inspect.Parameter.KEYWORD_ONLY:
                keywords[name] = value
            else:
                positional.append(value)
        return positional, keywords

    def placeholders(self, shape: tuple[int, ...], dtype: str) -> tuple[list[object], dict[str, Any]]:
        """Returns arguments that serve to trace and plan, and take no memory."""
        return self.bound(
            lambda each: (
                each
                if isinstance(each, np.ndarray)
                else np.broadcast_to(np.zeros((), dtype_of(each, dtype)), shape)
            )
        )


def dtype_of(field: RandomField, dtype: str) -> np.dtype:
    """Returns a field's type in a case whose floats have `dtype`."""
    if field.kind == "complex":
        return np.promote_types(dtype, np.complex64)
    return np.dtype(dtype if field.kind == "float" else field.kind)
