"""`AbsorbingLayer`: a face of the grid that waves leave without an echo."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.checks import Triple
from volkit.errors import InputError
from volkit.opencl import field as fields
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.devices.runtime import BoundLaunch
from volkit.opencl.field import Field
from volkit.opencl.voxels.storage import MemoryLayout, Storage, vector4
from volkit.rounding import divide_up
from volkit.simulation.attachments.hook import Hook
from volkit.simulation.attachments.quads import quad_kernel
from volkit.simulation.mpi.gathering import Pieces
from volkit.simulation.mpi.slab import Slab
from volkit.simulation.state.inputs import overlap
from volkit.stencils.difference_weights import checked_accuracy, exact_weights
from volkit.stencils.execution.launching import Box

FACES = ("z-", "z+", "y-", "y+", "x-", "x+")


@dataclass(frozen=True)
class AbsorbingLayer:
    """Makes the outermost `cells` of one face a perfectly matched layer.

    It is for a stencil whose first output is 2 u - prev + (velocity dt)^2 laplacian(u, accuracy) and whose
    second is u, with zero beyond that face. `velocity` is the name of that argument.
    """

    face: str
    cells: int = 20
    _: KW_ONLY
    dt: float
    velocity: str = "velocity"
    accuracy: int = 8

    def __post_init__(self) -> None:
        object.__setattr__(self, "face", checks.choice("face", self.face, FACES))
        if checks.integer("cells", self.cells) < 1:
            raise InputError(f"A layer needs one cell or more, not {self.cells}.")
        checks.positive("dt", self.dt)
        checked_accuracy(self.accuracy)

    @property
    def _place(self) -> tuple[int, int]:
        """Its axis, and 0 or 1 for the side."""
        return divmod(FACES.index(self.face), 2)


_ECHO = 1e-6  # of a head-on wave, were the layer continuous; slanting waves need the excess
_FORGETTING = 0.02  # a cell crossed; lets go of static fields, which would otherwise drift


class MatchedLayer(Hook):
    """`velocity` is a field over all of `slab`, which the simulation never replaces."""

    fuses = False

    def __init__(
        self, layer: AbsorbingLayer, velocity: Field, fastest: float, spacing: Triple, slab: Slab
    ) -> None:
        (axis, side), cells, accuracy = layer._place, int(layer.cells), layer.accuracy
        scale, shape = layer.dt / spacing[axis], (slab.depth, *velocity.shape[1:])
        self.slot, self._velocity, self._axis, self._accuracy = 0, velocity, axis, accuracy
        self._runtime, self._real = runtime_of(velocity.device), velocity.dtype
        self.description = {
            "axis": axis,
            "side": side,
            "cells": cells,
            "accuracy": int(accuracy),
            "dt": float(layer.dt),
        }
        self.layer = layer
        self._scale = self._real.type(scale)
        size, grain = shape[axis], 4 if axis == 2 else 1
        # It reaches into the grid as far as the derivative of its memory does.
        thickness = min(cells + accuracy // 2, size)
        first = (size - thickness) // grain if side else 0
        end = divide_up(size if side else thickness, grain)
        self._corner, self._extent = [0, 0, 0], [*shape[:2], divide_up(shape[2], 4)]
        self._corner[axis], self._extent[axis] = first, end - first
        self._take_part(slab)

        places = np.arange(first * grain, end * grain).repeat(4 // grain).reshape(-1, 4)
        inwards = places - (size - 1 - cells) if side else cells - places
        depths = np.where(places < size, inwards, 0).clip(0) / cells
        self._fading = _fading(depths, cells, fastest * scale).astype(self._real)
        memory_bytes = max(len(self._held), 1) * self._plane * self._real.itemsize
        sizes = self._fading.nbytes, memory_bytes, memory_bytes
        self._blocks = [self._runtime.allocator.buffer(size) for size in sizes]
        self._staged = self._blocks[1]  # only images need one of its own
        self._bound: dict[tuple[object, ...], list[BoundLaunch]] = {}
        self.recall([self._fading])
        self.clear()

    def _take_part(self, slab: Slab) -> None:
        """Narrows the layer to the planes that this rank must compute."""
        self._slab, self._plane = slab, 4 * self._extent[1] * self._extent[2]
        self._planes = range(self._corner[0], self._corner[0] + self._extent[0])
        margin, radius = 0, self._accuracy // 2
        if self._axis == 0 and not slab.is_whole:
            # Across a cut, both ranks keep the memory that the other's derivative needs.
            margin = radius * any(share.start in self._planes[1:] for share in slab.shares)
            self.halo = radius + margin
            slab.check_halo(self.halo, f"the layer at {self.layer.face}")
        self._held = (
            overlap(self._planes, slab.widened(margin)) if overlap(self._planes, slab.own) else range(0)
        )
        self._corner[0], self._extent[0] = slab.place(self._held.start), len(self._held)

    def clear(self) -> None:
        for block in self._blocks[1:]:
            self._runtime.clear(block)

    def memory(self) -> Pieces:
        """One row: the fading, then each of the two memories over the whole layer."""
        return Pieces((self._fading.size + 2 * len(self._planes) * self._plane,), self._real, self._pieces())

    def _pieces(self) -> Iterator[tuple[range, NDArray[Any] | None]]:
        yield range(self._fading.size), self._fading.ravel()
        ranks = self._slab.ranks
        for number, block in enumerate(self._blocks[1:]):
            for owner, share in enumerate(self._slab.shares):
                planes, mine = overlap(share, self._planes), None
                if planes and owner == ranks.number:
                    held = self._runtime.download(
                        block, (planes.stop - self._held.start) * self._plane, self._real
                    )
                    mine = held[-len(planes) * self._plane :]
                if planes:
                    yield self._stretch(number, planes), ranks.to_first(owner, mine)

    def _stretch(self, number: int, planes: range) -> range:
        first = (
            self._fading.size + (number * len(self._planes) + planes.start - self._planes.start) * self._plane
        )
        return range(first, first + len(planes) * self._plane)

    def part_of(self, memory: Any) -> list[NDArray[Any]]:
        """What `recall` needs of a stored `memory`."""
        stretches = [self._stretch(number, self._held) for number in range(2) if self._held]
        fading = memory[: self._fading.size].reshape(self._fading.shape)
        return [fading, *(memory[each.start : each.stop] for each in stretches)]

    def recall(self, parts: Sequence[NDArray[Any]]) -> None:
        self._fading, *memories = parts
        first = self._held.start - self._planes.start if self._axis == 0 and self._held else 0
        for block, part in zip(self._blocks, (self._fading[first:], *memories), strict=False):
            self._runtime.transfers.upload(block, part.reshape(1, 1, -1), self._real, part.size)

    def prepare(self, step: int, count: int) -> bool:
        return count == 1

    def apply(self, slots: Sequence[Storage], step: int, box: Box | None = None) -> None:
        if not self._held:
            return
        grids = slots[0], slots[1], fields.in_layout(self._velocity, slots[0].layout)
        key = tuple(grid.block for grid in grids)
        if key not in self._bound:
            if len(self._bound) >= 4:
                self._bound.clear()
            stages = ["UPDATE_PSI", "CORRECT"]
            if slots[0].layout is MemoryLayout.IMAGE:
                stages[1:] = "STAGE", "UNSTAGE"
                if self._staged is self._blocks[1]:
                    self._staged = self._runtime.allocator.buffer(self._staged.nbytes)
            self._bound[key] = [self._bind(grids, stage) for stage in stages]
        for launch in self._bound[key]:
            launch.enqueue()

    def _bind(self, grids: Sequence[Storage], stage: str) -> BoundLaunch:
        radius, runtime = self._accuracy // 2, self._runtime
        weights = (
            ", ".join(
                f"{self._real.type(exact_weights(n, self._accuracy, 0)[k])}"
                + "f" * (self._real == np.float32)
                for k in range(radius + 1)
            )
            for n in (1, 2)
        )
        constants = dict(zip(("FIRST_WEIGHTS", "SECOND_WEIGHTS"), weights, strict=True))
        kernel = quad_kernel(
            grids[0], "simulation/pml.cl", "pml", stage, AXIS=2 - self._axis, RADIUS=radius, **constants
        )
        shape, corner, extent = map(vector4, (grids[0].shape, self._corner, self._extent))
        arguments = [
            *(grid.block for grid in grids),
            shape,
            np.int32(grids[0].pitch),
            corner,
            extent,
            self._scale,
        ]
        depth, height, width = self._extent
        if runtime.capabilities.is_cpu:
            items, group = (1, height, depth), (1, 16, 1)
        else:
            items, group = (width, height, depth), (8, 16, 1) if self._axis == 2 else (32, 4, 1)
        seconds = 400 * math.prod(self._extent) / runtime.capabilities.operations_per_second
        return runtime.bind(
            kernel,
            items,
            runtime.fit_group(kernel, group),
            [*arguments, *self._blocks, self._staged],
            seconds,
        )


def _fading(depths: NDArray[Any], cells: int, cells_a_step: float) -> NDArray[np.float64]:
    """What a memory keeps and what it gains in a step, at these shares of the layer's thickness."""
    damping = cells_a_step * 1.5 * math.log(1 / _ECHO) / cells * depths**2
    rate = damping + cells_a_step * _FORGETTING * (1 - depths)
    gains = np.divide(damping * np.expm1(-rate), rate, out=np.zeros_like(rate), where=damping > 0)
    return np.stack([np.exp(-rate), gains], axis=1)
