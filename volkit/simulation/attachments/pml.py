"""The perfectly matched layer (PML): a face of the grid through which waves leave without an echo.

`AbsorbingLayer` is the user's description of one. `Pml` carries it out, as a correction after each plain
step. It is a convolutional PML, with the memory variables psi and zeta; pml.cl has its equations.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.boxes import Box, overlap
from volkit.errors import InputError
from volkit.opencl import field as fields
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.devices.runtime import BoundLaunch
from volkit.opencl.field import Field
from volkit.opencl.voxels.storage import MemoryLayout, Storage, vector4
from volkit.rounding import divide_up
from volkit.simulation.attachments.hook import StepHook
from volkit.simulation.attachments.quads import quad_kernel
from volkit.simulation.attachments.wave_form import WaveForm
from volkit.simulation.mpi.gathering import StreamedArray
from volkit.simulation.mpi.slab import Slab
from volkit.stencils.difference_weights import checked_accuracy, exact_weights

if TYPE_CHECKING:
    import h5py

FACES = ("z-", "z+", "y-", "y+", "x-", "x+")

_REFLECTION = 1e-6  # of a head-on wave, if the layer were continuous; slanting waves need the excess
_FREQUENCY_SHIFT = 0.02  # per cell crossed; it lets static fields decay, which would otherwise drift


@dataclass(frozen=True)
class AbsorbingLayer:
    """A perfectly matched layer (PML), which lets waves leave through one face of a simulation's grid.

    Add it with `Simulation.add`. It is for a stencil of this form, of any accuracy and spacing::

        return 2 * u - prev + (velocity * dt) ** 2 * vk.fd.laplacian(u, accuracy, spacing), u

    Terms that depend on neither wave may be added. The layer reads the time step, the spacing and the
    accuracy from the stencil itself, follows later changes, and refuses a stencil of another form.

    The face needs ``boundary="constant"`` with a `cval` of 0, and the fields must be float32 or float64. A
    simulation with a layer takes its steps singly. Assigning to `sim["u"]` clears the layer's memory of
    earlier steps. The parameters are kept as read-only attributes.

    Parameters
    ----------
    face : {'z-', 'z+', 'y-', 'y+', 'x-', 'x+'}
        The face that absorbs. 'z-' is the first plane, 'z+' the last, and so on.
    cells : int, default 20
        The layer's thickness in voxels, 1 or more. These are the outermost voxels of the grid itself.
    dt : float, default None
        The time step that the stencil is expected to have, given the simulation's `spacing`. If it has
        another when the layer is added, the layer is refused.
    velocity : str, default 'velocity'
        The name of the stencil's argument that is the wave speed, in units of spacing per unit of time. That
        argument becomes a field over the whole grid.
    accuracy : int, default None
        The order that the stencil's Laplacian is expected to have, which is checked in the same way.

    Raises
    ------
    VolkitError
        If the face is unknown, or a number is out of range.

    See Also
    --------
    volkit.models.Acoustic : A wave model that adds its own layers.

    Examples
    --------
    On a line, the Laplacian is one second derivative. A pulse splits, and leaves by the two ends:

    >>> @vk.stencil
    ... def sound(u, prev, velocity, dt):
    ...     return 2 * u - prev + (velocity * dt) ** 2 * vk.fd.derivative(u, 2, n=2), u
    >>> pulse = np.exp(-(np.linspace(-8, 8, 64, dtype=np.float32) ** 2)).reshape(1, 1, 64)
    >>> start = {"u": pulse, "prev": pulse, "velocity": np.ones_like(pulse), "dt": 0.5}
    >>> sim = vk.Simulation(sound, start, boundary="constant")
    >>> for face in ("x-", "x+"):
    ...     sim.add(vk.AbsorbingLayer(face, cells=12))
    >>> sim.step(200)
    >>> bool(abs(sim.gather("u")).max() < 0.01)
    True
    """

    face: str
    cells: int = 20
    _: KW_ONLY
    dt: float | None = None
    velocity: str = "velocity"
    accuracy: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "face", checks.choice("face", self.face, FACES))
        if checks.integer("cells", self.cells) < 1:
            raise InputError(f"A layer needs one cell or more, not {self.cells}.")
        if self.dt is not None:
            checks.positive("dt", self.dt)
        if self.accuracy is not None:
            checked_accuracy(self.accuracy)


def axis_and_side(face: str) -> tuple[int, int]:
    """Returns a face's axis, and 0 for the low side or 1 for the high one."""
    return divmod(FACES.index(face), 2)


class Pml(StepHook):
    """The step hook of one absorbing layer, with its coefficients and memory variables on the device."""

    allows_several_steps_per_exchange = False

    def __init__(self, layer: AbsorbingLayer, velocity: Field, accuracy: int, slab: Slab) -> None:
        """`velocity` is a field over all of `slab` that is never replaced.

        `follow` must come before the first step.
        """
        (axis, side), cells = axis_and_side(layer.face), int(layer.cells)
        shape = slab.depth, *velocity.shape[1:]
        self.slot, self._velocity, self._axis, self._accuracy = 0, velocity, axis, accuracy
        self._runtime, self._real = runtime_of(velocity.device), velocity.dtype
        # This goes into a checkpoint's identity, so its keys are fixed.
        self.description = {
            "axis": axis,
            "side": side,
            "cells": cells,
            "accuracy": int(accuracy),
        }
        self.layer, self._width = layer, shape[2]
        self._scale = self._real.type(0)
        # The corner and the extent count in quads along x, and in voxels along z and y.
        size, unit = shape[axis], 4 if axis == 2 else 1
        # The correction reaches beyond the layer's cells, as far as the derivative of psi does.
        thickness = min(cells + accuracy // 2, size)
        first = (size - thickness) // unit if side else 0
        end = divide_up(size if side else thickness, unit)
        self._corner, self._extent = [0, 0, 0], [*shape[:2], divide_up(shape[2], 4)]
        self._corner[axis], self._extent[axis] = first, end - first
        self._restrict_to_slab(slab)

        indices = np.arange(first * unit, end * unit).repeat(4 // unit).reshape(-1, 4)
        inwards = indices - (size - 1 - cells) if side else cells - indices
        self._depths = np.where(indices < size, inwards, 0).clip(0) / cells
        self._coefficients = _decay_and_gain(self._depths, cells, 0).astype(self._real)
        variable_bytes = max(len(self._stored), 1) * self._plane_size * self._real.itemsize
        sizes = self._coefficients.nbytes, variable_bytes, variable_bytes
        # The kernel's buffers are the coefficients, psi and zeta.
        self._blocks = [self._runtime.allocator.buffer(size) for size in sizes]
        self._staged = self._blocks[1]  # a placeholder: only images need a staging buffer
        self._bound: dict[tuple[object, ...], list[BoundLaunch]] = {}
        self.clear()

    def follow(self, form: WaveForm, fastest: float) -> None:
        """Fits the layer to the stencil as it is now, and to the highest velocity."""
        if form.accuracy != self._accuracy:
            raise InputError(
                f"The layer at {self.layer.face} is for an accuracy of {self._accuracy}, not {form.accuracy}."
            )
        self._scale, self._bound = self._real.type(form.scale), {}
        self.restore(
            [_decay_and_gain(self._depths, self.layer.cells, fastest * form.scale).astype(self._real)]
        )

    def _restrict_to_slab(self, slab: Slab) -> None:
        """Narrows the layer to the planes that this rank must compute."""
        self._slab, self._plane_size = slab, 4 * self._extent[1] * self._extent[2]
        self._planes = range(self._corner[0], self._corner[0] + self._extent[0])
        margin, radius = 0, self._accuracy // 2
        if self._axis == 0 and not slab.is_whole:
            # If the layer spans two ranks, each also keeps the planes of psi that its derivative reads.
            margin = radius * any(owned.start in self._planes[1:] for owned in slab.partition)
            self.halo = radius + margin
            slab.check_halo(self.halo, f"the layer at {self.layer.face}")
        self._stored = self._planes_in(slab.widened(margin)) if self._planes_in(slab.own) else range(0)
        self._corner[0], self._extent[0] = slab.index_of(self._stored.start), len(self._stored)

    def _planes_in(self, planes: range) -> range:
        """Returns those of `planes` that the layer covers."""
        return overlap((self._planes,), (planes,))[0]

    def clear(self) -> None:
        """Sets the memory variables to zero."""
        for block in self._blocks[1:]:
            self._runtime.clear(block)

    def checkpoint_state(self) -> StreamedArray:
        """Returns the state as one row: the coefficients, then psi and zeta over the whole layer."""
        return StreamedArray(
            (self._coefficients.size + 2 * len(self._planes) * self._plane_size,),
            self._real,
            self._state_chunks(),
        )

    def _state_chunks(self) -> Iterator[tuple[range, np.ndarray | None]]:
        yield range(self._coefficients.size), self._coefficients.ravel()
        ranks = self._slab.ranks
        for number, block in enumerate(self._blocks[1:]):
            for owner, owned in enumerate(self._slab.partition):
                planes, mine = self._planes_in(owned), None
                if planes and owner == ranks.rank:
                    held = self._runtime.download(
                        block, (planes.stop - self._stored.start) * self._plane_size, self._real
                    )
                    mine = held[-len(planes) * self._plane_size :]
                    # A row's padding follows whatever that memory held before, which must not reach a file.
                    mine.reshape(-1, 4 * self._extent[2])[:, self._width - 4 * self._corner[2] :] = 0
                if planes:
                    yield self._offsets(number, planes), ranks.send_to_root(owner, mine)

    def _offsets(self, number: int, planes: range) -> range:
        """Returns where some planes of memory variable `number` lie in the row of `checkpoint_state`."""
        first = (
            self._coefficients.size
            + (number * len(self._planes) + planes.start - self._planes.start) * self._plane_size
        )
        return range(first, first + len(planes) * self._plane_size)

    def part_of(self, stored: h5py.Dataset) -> list[np.ndarray]:
        """Reads what `restore` needs on this rank from a stored `checkpoint_state`."""
        offsets = [self._offsets(number, self._stored) for number in range(2) if self._stored]
        coefficients = stored[: self._coefficients.size].reshape(self._coefficients.shape)
        return [coefficients, *(stored[each.start : each.stop] for each in offsets)]

    def restore(self, parts: Sequence[np.ndarray]) -> None:
        """Uploads the coefficients, and psi and zeta if `parts` has them too."""
        self._coefficients, *variables = parts
        first = self._stored.start - self._planes.start if self._axis == 0 and self._stored else 0
        for block, part in zip(self._blocks, (self._coefficients[first:], *variables), strict=False):
            self._runtime.transfers.upload(block, part.reshape(1, 1, -1), self._real, part.size)

    def prepare(self, step: int, count: int) -> bool:
        return count == 1

    def apply(self, slots: Sequence[Storage], step: int, box: Box | None = None) -> None:
        if not self._stored:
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
            grids[0],
            "simulation/pml.cl",
            "pml",
            stage,
            self._real,
            AXIS=2 - self._axis,
            RADIUS=radius,
            **constants,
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


def _decay_and_gain(depths: np.ndarray, cells: int, courant_number: float) -> NDArray[np.float64]:
    """Returns a memory variable's decay and gain in one step, at `depths` from 0 to 1 into the layer."""
    damping = courant_number * 1.5 * math.log(1 / _REFLECTION) / cells * depths**2
    rate = damping + courant_number * _FREQUENCY_SHIFT * (1 - depths)
    gains = np.divide(damping * np.expm1(-rate), rate, out=np.zeros_like(rate), where=damping > 0)
    return np.stack([np.exp(-rate), gains], axis=1)
