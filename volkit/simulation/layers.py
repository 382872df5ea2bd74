"""Runs absorbing layers on the device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit import fd
from volkit.checks import Triple
from volkit.opencl import field as fields
from volkit.opencl.device import runtime_of
from volkit.opencl.field import Field
from volkit.opencl.runtime import BoundLaunch
from volkit.opencl.storage import Form, Storage, vector4
from volkit.simulation.absorbing import AbsorbingLayer
from volkit.simulation.hook import Hook
from volkit.simulation.quads import quad_kernel
from volkit.stencils.launching import Box

_ECHO = 1e-6  # of a head-on wave, were the layer continuous; slanting waves need the excess
_FORGETTING = 0.02  # a cell crossed; lets go of static fields, which would otherwise drift


class MatchedLayer(Hook):
    """`velocity` is a field over the whole grid, which the simulation never replaces."""

    def __init__(self, layer: AbsorbingLayer, velocity: Field, spacing: Triple) -> None:
        (axis, side), cells, accuracy = layer._place, int(layer.cells), layer.accuracy
        scale, fastest = layer.dt / spacing[axis], float(velocity.max())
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
        size, grain = velocity.shape[axis], 4 if axis == 2 else 1
        # The slab reaches into the grid as far as the derivative of its memory does.
        thickness = min(cells + accuracy // 2, size)
        first = (size - thickness) // grain if side else 0
        end = -(-(size if side else thickness) // grain)
        self._corner, self._extent = [0, 0, 0], [*velocity.shape[:2], -(-velocity.shape[2] // 4)]
        self._corner[axis], self._extent[axis] = first, end - first

        places = np.arange(first * grain, end * grain).repeat(4 // grain).reshape(-1, 4)
        depth = (
            np.where(places < size, places - (size - 1 - cells) if side else cells - places, 0).clip(0)
            / cells
        )
        damping = fastest * scale * 1.5 * math.log(1 / _ECHO) / cells * depth**2
        rate = damping + fastest * scale * _FORGETTING * (1 - depth)
        gains = np.divide(damping * np.expm1(-rate), rate, out=np.zeros_like(rate), where=damping > 0)
        fading = np.stack([np.exp(-rate), gains], axis=1).astype(self._real)
        slab_bytes = 4 * math.prod(self._extent) * self._real.itemsize
        self._blocks = [
            self._runtime.upload(fading),
            *(self._runtime.allocator.buffer(slab_bytes) for _ in range(2)),
        ]
        self._staged = self._blocks[1]  # only images need one of its own
        self._bound: dict[tuple[object, ...], list[BoundLaunch]] = {}
        self.clear()

    def clear(self) -> None:
        for block in self._blocks[1:]:
            self._runtime.clear(block)

    def memory(self) -> NDArray[Any]:
        sizes = (block.nbytes // self._real.itemsize for block in self._blocks)
        return np.concatenate(
            [self._runtime.download(*pair, self._real) for pair in zip(self._blocks, sizes, strict=True)]
        )

    def recall(self, memory: NDArray[Any]) -> None:
        for block in self._blocks:
            part, memory = np.split(memory, [block.nbytes // self._real.itemsize])
            self._runtime.transfers.upload(block, part[None, None], self._real, len(part))

    def prepare(self, step: int, count: int) -> bool:
        return count == 1

    def apply(self, slots: Sequence[Storage], step: int, box: Box | None = None) -> None:
        grids = slots[0], slots[1], fields.in_form(self._velocity, slots[0].form)
        key = tuple(grid.block for grid in grids)
        if key not in self._bound:
            if len(self._bound) >= 4:
                self._bound.clear()
            stages = ["REMEMBER", "CORRECT"]
            if slots[0].form is Form.IMAGE:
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
                f"{self._real.type(fd.exact_weights(n, self._accuracy, 0)[k])}"
                + "f" * (self._real == np.float32)
                for k in range(radius + 1)
            )
            for n in (1, 2)
        )
        constants = dict(zip(("FIRST_WEIGHTS", "SECOND_WEIGHTS"), weights, strict=True))
        kernel = quad_kernel(
            grids[0], "layers", "layer", stage, AXIS=2 - self._axis, RADIUS=radius, **constants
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
