"""What a schedule hands to the launcher, and the parts of a program that all schedules share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from volkit import kernels
from volkit.checks import Shape
from volkit.opencl.storage import Form
from volkit.stencils import emit_access, emit_update
from volkit.stencils.specification import Specification

DRIVER_RESERVE = 256  # bytes of local memory that a driver may take for itself


class Launch(NamedTuple):
    items: tuple[int, ...]
    group: tuple[int, ...]
    extents: tuple[int, ...]  # the kernel's last arguments: how much one item covers


@dataclass(frozen=True)
class Schedule:
    source: str
    # How to cover a block of this shape, given the most items that a group may have.
    launch: Callable[[Shape, int], Launch]
    registers: int | None = None  # the most that an item should take
    steps: int = 1  # that one launch takes


def program(
    spec: Specification, name: str, lanes: int, constants: str, unaligned: bool = False, **slots: list[str]
) -> str:
    return "\n".join(
        [
            kernels.defines(USES_IMAGES=1) * (spec.outputs[0].form is Form.IMAGE) + kernels.load("vectors"),
            kernels.load("stencil_types", types=emit_access.type_definitions(spec, lanes)),
            kernels.load("boundary"),
            kernels.load("extension"),
            *([kernels.load("watch")] if spec.watched else []),
            *emit_access.access_functions(spec, lanes, unaligned),
            *emit_update.update_function(spec),
            "",
            constants,
            kernels.load(name, parameters=emit_access.parameters(spec), **slots),
        ]
    )


def divide_up(count: int, size: int) -> int:
    return -(-count // size)


def paying_depth(spec: Specification) -> int:
    """A walk along z long enough to pay for the planes that are read before its first result."""
    planes = [0, *(read.offset[0] for read in spec.expression.reads)]
    return max(16, 2 * (max(planes) - min(planes)) ** 2)


def walk_depth(planes: int, groups_in_plane: int, groups_wanted: int, deepest: int) -> int:
    """Planes for each group to walk: many, to pay for its warm-up, yet few enough to fill the device."""
    pieces = max(divide_up(groups_wanted, groups_in_plane), divide_up(planes, deepest))
    return divide_up(planes, pieces)
