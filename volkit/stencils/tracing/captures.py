"""The numbers that a function takes from outside, which its trace freezes."""

import dis
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from volkit import checks


class Captures:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._seen = [
            (name, look, repr(value))
            for name, look in _outer_names(function)
            if checks.is_number(value := look())
        ]

    def newly_changed(self) -> str | None:
        """The name of one that has another value now. Only the first is told."""
        for name, look, frozen in self._seen:
            if repr(look()) != frozen:
                self._seen = []
                return name
        return None


def _outer_names(function: Any) -> Iterator[tuple[str, Callable[[], object]]]:
    if code := getattr(function, "__code__", None):
        for step in dis.get_instructions(code):
            if step.opname == "LOAD_GLOBAL":
                yield step.argval, partial(function.__globals__.get, step.argval)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            yield name, partial(_contents, cell)


def _contents(cell: Any) -> object:
    with suppress(ValueError):
        return cell.cell_contents
    return None
