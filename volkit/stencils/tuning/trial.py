"""Runs kernels on random grids, to compare their results and their speeds."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from volkit.checks import Shape
from volkit.opencl import field as fields
from volkit.opencl.devices.runtime import BoundLaunch, Runtime, driver_errors
from volkit.opencl.voxels.storage import Storage
from volkit.stencils.execution.kernel_plans import KernelPlan
from volkit.stencils.execution.launching import Launcher, uploaded_tables
from volkit.stencils.graph.specification import Operand
from volkit.stencils.schedules import reduction

_AWKWARD_SHAPES = (11, 37, 150), (10, 12, 32)  # rows end inside a vector, and on a vector's edge
_WHOLE_VECTOR_SHAPES = (11, 37, 148), (10, 12, 32)  # for a kernel that cannot take the former
_RANDOM_VOXELS = 1 << 22  # larger grids repeat one random plane
_TIMING_SECONDS = 0.01


class Trial:
    """Random arguments for any tuning of a kernel.

    Unless `signed`, floats are positive, so that roots and logarithms of them exist.
    """

    def __init__(self, runtime: Runtime, plan: KernelPlan, signed: bool = False) -> None:
        self._runtime, spec, random = runtime, plan.spec, np.random.default_rng(0)

        def grid(operand: Operand) -> Storage:
            own = operand.shape_in(plan.shape)
            drawn = own if np.prod(own) <= _RANDOM_VOXELS else (1, *own[1:])
            if operand.dtype.kind == "f":
                values = np.exp(random.normal(0, 1.5, drawn)) * (
                    random.choice([-1, 1], drawn) if signed else 1
                )
            else:
                values = random.integers(2 if operand.dtype == bool else 100, size=drawn)
            return fields.upload(runtime, np.broadcast_to(values, own), operand.dtype).to(operand.layout)

        inputs, in_place = [*map(grid, spec.fields)], dict(spec.in_place)
        written = () if spec.reductions else spec.outputs
        self._outputs = [
            inputs[in_place[n]] if n in in_place else grid(each) for n, each in enumerate(written)
        ]
        self._arguments: list[object] = [each.block for each in dict.fromkeys([*inputs, *self._outputs])]
        if spec.reductions:
            count = len(spec.reductions) * reduction.partial_count(runtime.capabilities)
            self._arguments.append(runtime.upload(np.zeros(count, np.uint64)))
        self._arguments += [
            np.array([0.7, 1.3]).astype(spec.dtype_of(each.kind))
            for each in spec.values.values()
            for _ in each.constant_axes
        ]
        self._arguments += uploaded_tables(runtime, spec)
        if slots := {each.slot: each.kind for each in spec.numbers if each.slot is not None}:
            assert spec.total is not None
            one_third = np.array(1 / 3, spec.total).view(f"u{spec.total.itemsize}")
            bits = [one_third if slots.get(slot) == "f" else 3 for slot in range(max(slots) + 1)]
            self._arguments.append(runtime.upload(np.array(bits, np.uint64)))
        if spec.checks_finite:
            words = 1 + max(each.checked_as or 0 for each in spec.outputs)
            self._arguments += [
                runtime.upload(np.zeros(words, np.uint32)),
                np.zeros(8, np.int32),
                np.uint32(0),
            ]
        self._arguments += [
            spec.dtype_of(each.kind).type(0.1 + 0.03 * n if each.kind == "f" else n + 1)
            for n, each in enumerate(spec.numbers)
            if each.slot is None
        ]

    def result(self, plan: KernelPlan) -> bytes:
        """Runs the kernel once, and returns the bytes of its outputs, in which all NaNs are alike."""
        Launcher(self._runtime, plan).launch(self._arguments)
        arrays = [np.empty(each.shape, each.dtype) for each in self._outputs]
        for output, array in zip(self._outputs, arrays, strict=True):
            fields.download(output, array)
        return b"".join(
            (np.where(np.isnan(each), np.nan, each) if each.dtype.kind == "f" else each).tobytes()
            for each in arrays
        )

    def stopwatch(self, plan: KernelPlan) -> Callable[[], float]:
        return Stopwatch(self._runtime, Launcher(self._runtime, plan).bind(self._arguments, None))


class Stopwatch:
    """Times launches. Each call returns the seconds of one step, averaged over enough for the wall clock."""

    def __init__(self, runtime: Runtime, launches: list[BoundLaunch]) -> None:
        self._runtime, self._launches, self._count = runtime, launches, 1
        self()  # some drivers build at the first launch
        self._count = int(_TIMING_SECONDS / self()) + 1

    def __call__(self) -> float:
        self._runtime.finish()
        start = time.perf_counter()
        with driver_errors():
            for launch in self._launches * self._count:
                launch.enqueue()
        self._runtime.finish()
        return (time.perf_counter() - start) / self._count


def fingerprint(runtime: Runtime, plan: KernelPlan) -> list[bytes]:
    """Returns the kernel's results on small grids. They stand for any grid, since all share one source."""
    usual = _WHOLE_VECTOR_SHAPES if plan.spec.whole_vectors else _AWKWARD_SHAPES
    small = [replace(plan, shape=shape) for shape in ([_like(plan.spec.shape)] if plan.spec.shape else usual)]
    return [Trial(runtime, each, signed).result(each) for each in small for signed in (False, True)]


def _like(shape: Shape) -> Shape:
    """Returns a small shape for a kernel that was made for `shape`: its faces cut items alike."""
    z, y, x = (min(size, least + size % 12) for size, least in zip(shape, (12, 72, 144), strict=True))
    return z, y, x
