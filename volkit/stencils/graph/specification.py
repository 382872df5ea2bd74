"""The specification of a stencil's kernel, and the spelling of names and offsets in its source."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from volkit.opencl.voxels.storage import MemoryLayout
from volkit.stencils.graph.boundaries import Faces
from volkit.stencils.graph.expression import Expression


@dataclass(frozen=True)
class Operand:
    """A field that the kernel reads or writes. `name` is an identifier without underscores."""

    name: str
    dtype: np.dtype
    layout: MemoryLayout
    broadcast: tuple[bool, ...] = (False, False, False)  # whether one voxel stands for all, along z, y and x
    rules: Faces[str] = ()  # the boundary rules of an input

    @cached_property
    def constant_axes(self) -> list[int]:
        """The axes with a "constant" face, for each of which the kernel takes a pair of constants."""
        return [axis for axis, pair in enumerate(self.rules) if "constant" in pair]


@dataclass(frozen=True)
class Specification:
    """Everything about a call that its kernel's source depends on. Shapes and numbers are not part of it."""

    expression: Expression
    names: tuple[str, ...]  # the identifiers of all arguments
    fields: tuple[tuple[int, Operand], ...]  # the fields that are read, each with its argument's position
    outputs: tuple[Operand, ...]
    real: np.dtype  # the type of the arithmetic
    wide_offsets: bool = False  # whether offsets into buffers have 64 bits
    cpu_pitch: bool = False  # whether rows are padded as `pitch_of` pads them on a CPU
    # In each pair (output, argument), the output overwrites that field, which is read only at its centre.
    in_place: tuple[tuple[int, int], ...] = ()
    # In each pair of names, the first operand takes over the second's buffer between the steps of one launch.
    buffer_swaps: tuple[tuple[str, str], ...] = ()
    check_finite: bool = False  # whether the kernel notes the first step that writes NaN or an infinity

    @cached_property
    def inputs(self) -> dict[int, Operand]:
        return dict(self.fields)

    @property
    def uses_images(self) -> bool:
        return any(each.layout is MemoryLayout.IMAGE for each in (*self.inputs.values(), *self.outputs))


def identifiers(names: list[str]) -> tuple[str, ...]:
    """Turns argument names into distinct identifiers that are safe in OpenCL C.

    The generated code always adds a suffix to them, so none can be a keyword.
    """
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
    """Spells an offset as part of an identifier: -1 is "m1", and 2 is "p2"."""
    return f"m{-offset}" if offset < 0 else f"p{offset}" if offset else "0"


def plus(base: str, offset: int) -> str:
    """Returns the source of `base` plus `offset`, such as "z - 1"."""
    return f"{base} - {-offset}" if offset < 0 else f"{base} + {offset}" if offset else base
