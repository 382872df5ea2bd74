"""Runs plans on random grids, to compare their results and their speeds."""

import time
from itertools import product

import numpy as np

from volkit.checks import Shape
from volkit.opencl import field as fields
from volkit.opencl.devices.runtime import BoundLaunch, Runtime, driver_errors
from volkit.opencl.voxels.storage import Storage
from volkit.stencils.execution.launching import Launcher
from volkit.stencils.execution.planning import KernelPlan, operand_shape
from volkit.stencils.graph.specification import Operand, Specification

_AWKWARD_SHAPES = (11, 37, 150), (10, 12, 32)  # rows end inside a vector, and on a vector's edge
_RANDOM_VOXELS = 1 << 22  # larger grids repeat one random plane
_TIMING_SECONDS = 0.01


class Trial:
    """Random kernel arguments for any plan of `spec`.

    Unless `signed`, floats are positive, so that roots and logarithms of them exist.
    """

    def __init__(self, runtime: Runtime, spec: Specification, shape: Shape, signed: bool = False) -> None:
        self._runtime, self._shape = runtime, shape
        random = np.random.default_rng(0)

        def grid(operand: Operand) -> Storage:
            own = operand_shape(operand, shape)
            drawn = own if np.prod(own) <= _RANDOM_VOXELS else (1, *own[1:])
            if operand.dtype.kind == "f":
                values = np.exp(random.normal(0, 1.5, drawn)) * (
                    random.choice([-1, 1], drawn) if signed else 1
                )
            else:
                values = random.integers(2 if operand.dtype == bool else 100, size=drawn)
            return fields.upload(runtime, np.broadcast_to(values, own), operand.dtype).to(operand.layout)

        self._arguments: list[object] = []
        inputs = {position: grid(operand) for position, operand in spec.fields}
        for position, operand in spec.fields:
            self._arguments.append(inputs[position].block)
            self._arguments += [np.array([0.7, 1.3], spec.real)] * len(operand.constant_axes)
        self._outputs = []
        for number, output in enumerate(spec.outputs):
            if (overwritten := dict(spec.in_place).get(number)) is None:
                self._outputs.append(grid(output))
                self._arguments.append(self._outputs[-1].block)
            else:
                self._outputs.append(inputs[overwritten])
        self._arguments += [spec.real.type(0.1 + 0.03 * n) for n, _ in enumerate(spec.expression.numbers)]
        if spec.check_finite:
            self._arguments += [runtime.upload(np.zeros(len(spec.outputs), np.uint32)), np.uint32(0)]

    def result(self, plan: KernelPlan) -> bytes:
        """Runs the plan once, and returns the bytes of its outputs, in which all NaNs are alike."""
        Launcher(self._runtime, plan, self._shape).launch(self._arguments)
        arrays = [np.empty(self._shape, each.dtype) for each in self._outputs]
        for output, array in zip(self._outputs, arrays, strict=True):
            fields.download(output, array)
        return b"".join(np.where(np.isnan(each), np.nan, each).tobytes() for each in arrays)

    def stopwatch(self, plan: KernelPlan) -> "Stopwatch":
        return Stopwatch(
            self._runtime, Launcher(self._runtime, plan, self._shape).bind(self._arguments, None)
        )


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
    """Returns the plan's results on small grids. They stand for any grid, since all share one source."""
    return [Trial(runtime, plan.spec, *each).result(plan) for each in product(_AWKWARD_SHAPES, (False, True))]
