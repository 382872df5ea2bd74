"""Detects changes to the global and closure variables whose values a trace has frozen."""

import dis
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CellType

from volkit import checks


class CapturedNumbers:
    """The numbers that a function takes from outside, as they were when it was first traced."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._captured = [
            (name, lookup, repr(value))
            for name, lookup in _outer_names(function)
            if checks.is_number(value := lookup())
        ]

    def newly_changed(self) -> str | None:
        """Returns the name of a number that has changed since. After one report it always returns None."""
        for name, lookup, frozen in self._captured:
            if repr(lookup()) != frozen:
                self._captured = []
                return name
        return None


def _outer_names(function: Callable[..., object]) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yields each global and closure variable that the function names, with a way to look up its value."""
    if code := getattr(function, "__code__", None):
        for instruction in dis.get_instructions(code):
            if instruction.opname == "LOAD_GLOBAL":
                yield instruction.argval, partial(function.__globals__.get, instruction.argval)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            yield name, partial(_contents, cell)


def _contents(cell: CellType) -> object:
    with suppress(ValueError):
        return cell.cell_contents
    return None
