"""The interface of a schedule, and the code that all schedules share."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from typing import NamedTuple, Protocol

import numpy as np

from volkit import kernels
from volkit.checks import Shape
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.voxels.storage import MemoryLayout
from volkit.rounding import divide_up
from volkit.stencils.codegen import accessors, point_update
from volkit.stencils.codegen.footprint import Column, Footprint
from volkit.stencils.codegen.loads import Coordinate, Fetch
from volkit.stencils.graph.expression import Read
from volkit.stencils.graph.operations import TRIGONOMETRY
from volkit.stencils.graph.specification import Specification, plus

DRIVER_RESERVE = 256  # bytes of local memory that a driver may take for itself
DEPTHS = 2, 4, 8, 16, 32, 64, 128  # the values of `Tuning.depth` that are worth trying


class Launch(NamedTuple):
    """The global and local sizes of one kernel launch."""

    items: tuple[int, ...]
    group: tuple[int, ...]
    extents: tuple[int, ...]  # the kernel's last arguments, which say how much one item covers


class Task(NamedTuple):
    """A box of whole rows that an item computes, in one of a launch's steps."""

    step: int
    planes: range
    rows: range


@dataclass(frozen=True, eq=False)
class Script:
    """The tasks that each item of one launch does, in order."""

    by_item: Sequence[Sequence[Task]]

    @property
    def rows(self) -> int:
        return sum(len(task.planes) * len(task.rows) for tasks in self.by_item for task in tasks)

    def table(self) -> list[int]:
        """Returns the table that rows.cl reads: where each item's tasks start, and then the tasks."""
        starts = accumulate((5 * len(tasks) for tasks in self.by_item), initial=len(self.by_item) + 1)
        tasks = ((step, z.start, z.stop, y.start, y.stop) for step, z, y in chain(*self.by_item))
        return [*starts, *chain.from_iterable(tasks)]


@dataclass(frozen=True)
class Schedule:
    """A kernel's source, and the way to launch it."""

    source: str
    # This gives the launch that covers a block of some shape, given the most items that a group may have.
    launch: Callable[[Shape, int], Launch]
    registers: int | None = None  # the most registers that an item should take
    scripts: tuple[Script, ...] = ()  # the launches of a kernel that swaps its grids, in place of `launch`


@dataclass(frozen=True)
class Tuning:
    """The parameters that may vary in a schedule without changing its result. Each schedule uses some."""

    rows: int = 1  # the rows in which an item owns a vector
    group: tuple[int, int] = (1, 1)  # the items of a group along x and y
    depth: int = 1  # the most planes that an item walks
    ahead: int = 0  # the prefetch distance: in planes on a GPU, and in rows on a CPU
    registers: int = 0  # the most registers that an item should take; 0 leaves that to the schedule
    cache_kib: int = 0  # how much an item may keep in a CPU's cache
    lanes: int = 0  # in a pipeline, the voxels of a row that an item owns
    exchanges: bool = False  # whether a pipeline's items hand each other values, or compute them again
    unroll: int = 1  # the iterations of a pipeline's walk that are written out


Choices = Mapping[str, Sequence[object]]  # the values worth trying for each parameter of a `Tuning`


class ScheduleFamily(Hashable, Protocol):
    """A kind of schedule, with one variant for each tuning. A module with these functions is one."""

    def default_tuning(self, spec: Specification, capabilities: Capabilities) -> Tuning | None:
        """Returns the built-in rule's choice, or None if nothing fits the device."""

    def choices(self, spec: Specification, capabilities: Capabilities) -> Choices:
        """Returns the values that the tuner should try."""

    def fits(self, spec: Specification, capabilities: Capabilities, tuning: Tuning) -> bool:
        """Returns whether the device has the registers and local memory for this tuning."""

    def schedule(self, spec: Specification, capabilities: Capabilities, tuning: Tuning) -> Schedule:
        """Generates the kernel's source for this tuning."""


def program(
    spec: Specification,
    name: str,
    lanes: int,
    constants: Mapping[str, object],
    unaligned: bool = False,
    scalar: bool = False,
    **slots: list[str],
) -> str:
    """Returns the source of the schedule `name`, with the stencil's own code and with `slots` filled in.

    Fields are read and written in vectors of `lanes`. So is the arithmetic done, unless it is `scalar`.
    """
    features = {
        "USES_FP64": np.float64 in (spec.real, spec.total),
        "PTX_DIVISION": spec.ptx_division,
        "USES_RANDOM": any(each.operation_counts["random"] for each in spec.expressions),
        "USES_TRIGONOMETRY": any(each.operation_counts.keys() & TRIGONOMETRY for each in spec.expressions),
        "USES_SAMPLES": bool(spec.expression.gathered),
        "CUTS_PLANES": spec.cuts_planes and spec.checks_finite,
        "OVERHANG_X": spec.overhang[2],
        "USES_IMAGES": spec.uses_images,
        "WRITES_IMAGES": spec.outputs[0].layout is MemoryLayout.IMAGE,
        "PTX_PREFETCH": bool(slots.get("prefetch")),
    }
    return kernels.source(
        f"stencils/schedules/{name}.cl",
        {**features, **constants},
        types=accessors.type_definitions(spec, 1 if scalar else lanes),
        accessors=accessors.access_functions(spec, lanes, unaligned, gathers=not scalar),
        point_update=point_update.update_functions(spec, 1 if scalar else lanes),
        numbers=accessors.device_numbers(spec),
        parameters=accessors.parameters(spec),
        **slots,
    )


def direct_fetches(
    spec: Specification, footprint: Footprint, lanes: int
) -> tuple[list[Fetch], Callable[[Read], str]]:
    """Returns the fetches of all that one vector reads, and the function that spells a read from them."""

    def vector(column: Column, dz: int) -> str:
        return column.name_in_plane(spec.names, dz)

    fetches = [
        Fetch(
            vector(column, dz),
            spec.inputs[column.argument],
            (
                Coordinate("z", dz, dz == 0),
                Coordinate("y", column.dy, column.dy == 0),
                Coordinate("x", column.vx * lanes, column.vx == 0),
            ),
            column in footprint.shifted,
            lanes=lanes,
        )
        for column, planes in footprint.planes.items()
        for dz in planes
    ]
    return fetches, partial(footprint.value, vector=vector)


def prefetch_choices(spec: Specification, capabilities: Capabilities) -> Choices:
    """Returns the prefetch distances to try, on a GPU that can prefetch this stencil's fields."""
    return {"ahead": (0, 1, 2, 4)} if capabilities.ptx_prefetch and not spec.uses_images else {}


def can_prefetch(spec: Specification, argument: int) -> bool:
    """Returns whether a field is no profile, and is read at fixed offsets."""
    field, reads = spec.inputs[argument], (read for each in spec.expressions for read in each.reads)
    return not any(field.broadcast) and any(read.argument == argument for read in reads)


def prefetches(spec: Specification, tuning: Tuning, lead: int = 0) -> list[str]:
    """Returns the prefetches for a GPU's walk along z, whose reads come `lead` planes before their use.

    A GPU has too few registers to keep enough reads in flight, but a prefetch takes none.
    """
    lines = []
    for argument, field in spec.inputs.items() if tuning.ahead else ():
        if field.layout is not MemoryLayout.IMAGE and can_prefetch(spec, argument):
            leading = max(read.offset[0] for read in spec.expression.reads if read.argument == argument)
            z = f"clamp({plus('z', leading + lead + tuning.ahead)}, 0, nz - 1)"
            rows = (f"clamp({plus('y', row)}, 0, ny - 1)" for row in range(tuning.rows))
            lines += [f"    {accessors.prefetch(field, z, y, 'clamp_vector(x, nx)')}" for y in rows]
    return [f"if (z + {tuning.ahead} < z_stop) {{", *lines, "}"] if lines else []


def fitted_group(
    group: tuple[int, int], capabilities: Capabilities, most: int | None = None
) -> tuple[int, int]:
    """Halves `group` until both the device and a kernel that allows `most` items can run it."""
    width, height = min(group[0], capabilities.max_group_shape[0]), group[1]
    while width * height > (most or capabilities.max_group) or height > capabilities.max_group_shape[1]:
        width, height = (width, height // 2) if height > 1 else (width // 2, 1)
    return width, height


def tile_fits(nbytes: int, group: tuple[int, int], capabilities: Capabilities) -> bool:
    """Returns whether the device can run exactly this group, with `nbytes` of local memory."""
    return nbytes + DRIVER_RESERVE <= capabilities.local_memory and fitted_group(group, capabilities) == group


def amortising_depth(spec: Specification) -> int:
    """Returns a walk's length along z that amortises the planes which are read before its first result.

    On longer walks neighbouring groups drift apart, and no longer find each other's rows in the cache.
    """
    planes = [0, *(read.offset[0] for read in spec.expression.reads)]
    return max(8, 4 * (max(planes) - min(planes)))


def walk_depth(planes: int, groups_in_plane: int, groups_wanted: int, deepest: int) -> int:
    """Returns the planes for each group to walk.

    They are enough to amortise its warm-up, but few enough that the groups fill the device.
    """
    segments = max(divide_up(groups_wanted, groups_in_plane), divide_up(planes, deepest))
    return divide_up(planes, segments)
