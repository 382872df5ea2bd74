"""`LaunchPlan`: the launches that compute some steps, decided once and then queued for any number of grids.

A plan refers to its grids by `Slot`, and holds no memory for them. Only its small tables stay on the device.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from volkit.checks import Shape
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.memory.allocator import Block
from volkit.opencl.programs.compiler import Kernel
from volkit.opencl.voxels.storage import MemoryLayout, Storage, height_of, pitch_of


@dataclass(frozen=True, eq=False)
class Slot:
    """Stands for a grid while launches are planned. Each run of the plan puts a `Storage` in its place."""

    runtime: Runtime
    shape: Shape
    dtype: np.dtype
    layout: MemoryLayout = MemoryLayout.PADDED

    @property
    def pitch(self) -> int:
        """The distance between rows, in voxels."""
        return pitch_of(self.shape[2], self.layout, self.runtime.capabilities)

    @property
    def height(self) -> int:
        """The distance between planes, in rows."""
        return height_of(self.shape[1], self.layout, self.runtime.capabilities)


Grids = dict[Slot, Storage]


class _Command(NamedTuple):
    """Work to queue. The slots in `uses` must have memory before it, and it fills those in `makes` itself."""

    queue: Callable[[Grids], None]
    uses: Sequence[Slot]
    makes: Sequence[Slot] = ()


class LaunchPlan:
    """Queues its commands in order. A grid is allocated just before its first use, and freed after its last.

    A run changes nothing in the plan, so threads may share it.
    """

    def __init__(self, commands: Sequence[_Command], given: Sequence[Slot], wanted: Sequence[Slot]) -> None:
        self._given, self._wanted = given, wanted
        last = {slot: each for each in commands for slot in (*each.uses, *each.makes)}
        known, self._commands = set(given), []
        for command in commands:
            slots = dict.fromkeys((*command.uses, *command.makes))
            fresh = [slot for slot in slots if slot not in known and slot not in command.makes]
            finished = [slot for slot in slots if last[slot] is command and slot not in wanted]
            self._commands.append((fresh, command.queue, finished))
            known.update(slots)

    def run(self, given: Sequence[Storage]) -> list[Storage]:
        """Queues the work on grids that match the given slots, and returns the wanted grids."""
        grids = dict(zip(self._given, given, strict=True))
        for fresh, queue, finished in self._commands:
            for slot in fresh:
                grids[slot] = Storage.empty(slot.runtime, slot.shape, slot.dtype, slot.layout)
            queue(grids)
            for slot in finished:
                del grids[slot]
        return [grids[slot] for slot in self._wanted]


class PlanBuilder:
    """Collects the commands of a `LaunchPlan`."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self._commands: list[_Command] = []
        self._tables: dict[bytes, Block] = {}

    def scratch(self, nbytes: int) -> Slot:
        """Returns a slot for a buffer that holds no grid."""
        return Slot(self.runtime, (1, 1, nbytes), np.dtype(np.uint8), MemoryLayout.DENSE)

    def table(self, values: np.ndarray) -> Block:
        """Uploads a table that kernels only read. Equal tables share a buffer."""
        if (content := values.tobytes()) not in self._tables:
            self._tables[content] = self.runtime.upload(values)
        return self._tables[content]

    def launch(
        self,
        kernel: Kernel,
        items: Sequence[int],
        group: Sequence[int],
        arguments: Sequence[object],
        seconds: float = 0.0,
    ) -> None:
        """Adds what `Runtime.launch` would queue. A `Slot` among the arguments stands for its buffer."""
        runtime, sizes = self.runtime, (self.runtime.whole_groups(kernel, items, group), tuple(group))
        slots = {position: each for position, each in enumerate(arguments) if isinstance(each, Slot)}

        def queue(grids: Grids) -> None:
            bound = list(arguments)
            for position, slot in slots.items():
                bound[position] = grids[slot].block
            runtime.launch_groups(kernel, *sizes, bound, seconds)

        self._commands.append(_Command(queue, list(slots.values())))

    def copy(self, target: Slot, source: Slot) -> None:
        """Adds a copy between grids of one shape and type, in any layouts."""
        self._commands.append(
            _Command(lambda grids: grids[target].fill_from(grids[source]), (source, target))
        )

    def call(
        self,
        function: Callable[[list[Storage]], Sequence[Storage]],
        inputs: Sequence[Slot],
        outputs: Sequence[Slot],
    ) -> None:
        """Adds a function that queues work of its own on the inputs, and returns new grids as the outputs."""

        def queue(grids: Grids) -> None:
            grids.update(zip(outputs, function([grids[slot] for slot in inputs]), strict=True))

        self._commands.append(_Command(queue, inputs, outputs))

    def finish(self, given: Sequence[Slot], wanted: Sequence[Slot]) -> LaunchPlan:
        return LaunchPlan(self._commands, given, wanted)
