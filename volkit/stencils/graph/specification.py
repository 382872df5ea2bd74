"""Everything that a stencil's source depends on. Shapes and numbers are not part of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from volkit.opencl.voxels.storage import MemoryLayout
from volkit.stencils.graph.boundaries import Faces
from volkit.stencils.graph.expression import Expression


@dataclass(frozen=True)
class Operand:
    """A field that the kernel reads or writes. `name` is an identifier without underscores."""

    name: str
    dtype: np.dtype[Any]
    layout: MemoryLayout
    broadcast: tuple[bool, ...] = (False, False, False)
    rules: Faces[str] = ()

    @cached_property
    def constant_axes(self) -> list[int]:
        return [axis for axis, pair in enumerate(self.rules) if "constant" in pair]


@dataclass(frozen=True)
class Specification:
    expression: Expression
    names: tuple[str, ...]  # of all arguments
    fields: tuple[tuple[int, Operand], ...]  # those that are read, by position among the arguments
    outputs: tuple[Operand, ...]
    real: np.dtype[Any]
    wide_offsets: bool = False
    skewed_rows: bool = False  # as `pitch_of` makes them on CPUs
    # (output, argument): the output overwrites that field, which is read only at its centre.
    in_place: tuple[tuple[int, int], ...] = ()
    # (operand, operand): for another step in the same launch, the first takes over the second's grid.
    turn: tuple[tuple[str, str], ...] = ()
    watched: bool = False  # whether the kernel raises an alarm on writing a value that is not finite

    @cached_property
    def inputs(self) -> dict[int, Operand]:
        return dict(self.fields)

    @property
    def uses_images(self) -> bool:
        return any(each.layout is MemoryLayout.IMAGE for each in (*self.inputs.values(), *self.outputs))


def identifiers(names: list[str]) -> tuple[str, ...]:
    """Distinct names that are safe in source. Generated names add a suffix, so none can be a keyword."""
    result: list[str] = []
    for name in names:
        plain = "".join(letter for letter in name if letter.isascii() and letter.isalnum())[:24].lower()
        if not plain[:1].isalpha() or plain in ("cl", "get", "convert", "as") or plain.startswith("out"):
            plain = f"arg{plain}"
        while plain in result:
            plain += str(len(result))
        result.append(plain)
    return tuple(result)


def offset_name(offset: int) -> str:
    return f"m{-offset}" if offset < 0 else f"p{offset}" if offset else "0"


def plus(base: str, offset: int) -> str:
    return f"{base} - {-offset}" if offset < 0 else f"{base} + {offset}" if offset else base
