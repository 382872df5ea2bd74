"""One call of a stencil: checks its fields, plans its kernel, moves the fields to the device and launches."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from volkit import checks
from volkit.checks import Shape, Shaped
from volkit.errors import InputError, InputTypeError
from volkit.opencl import field as fields
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.field import Field, Voxels
from volkit.opencl.voxels.storage import MemoryLayout, Storage
from volkit.stencils.execution import launching
from volkit.stencils.execution.planning import PATHS, make_plan, path_record
from volkit.stencils.graph import boundaries
from volkit.stencils.graph.expression import Expression
from volkit.stencils.graph.specification import Operand, Specification


def call_key(voxels: object) -> Hashable:
    """Returns all that a `PreparedCall` depends on in one of its fields or targets."""
    if isinstance(voxels, Field):
        return voxels.shape, voxels.dtype, voxels.device, fields.is_shared(voxels)
    if isinstance(voxels, np.ndarray):
        return voxels.shape, voxels.dtype, voxels.flags.writeable
    return None


class PreparedCall:
    """A call whose fields are checked and whose kernel is planned.

    It keeps no voxels, so it serves every later call with the same shapes, types and options.
    """

    def __init__(
        self,
        expression: Expression,
        names: Sequence[str],
        identifiers: tuple[str, ...],
        voxels: dict[int, Voxels],
        targets: list[Voxels | None] | None,
        options: Mapping[str, Any],
    ) -> None:
        """`voxels` holds the arguments that are fields, by position, and `targets` is the option `out`."""
        field_names = [names[position] for position in voxels]
        path = checks.choice("path", options["path"], PATHS)
        rules = dict(zip(voxels, boundaries.rules_by_field(options["boundary"], field_names), strict=True))
        constants = boundaries.constants_by_field(options["cval"], field_names)
        self._constants = dict(zip(voxels, constants, strict=True))
        self._shape = grid_shape(dict(zip(field_names, voxels.values(), strict=True)))
        targets = _checked_targets(targets, len(expression.outputs), self._shape)
        on_device = [each for each in (*voxels.values(), *targets) if isinstance(each, Field)]
        self.device = fields.common_device(on_device, options["device"])
        self._returns_fields = any(isinstance(each, Field) for each in voxels.values())

        dtypes = {position: checks.voxel_dtype(each.dtype) for position, each in voxels.items()}
        result = result_dtype(list(dtypes.values()))
        self._dtypes = [result if target is None else checks.voxel_dtype(target.dtype) for target in targets]
        real = np.result_type(np.float32, result, *self._dtypes)
        inputs = tuple(
            (at, Operand(identifiers[at], dtypes[at], _buffer_layout(each), self._broadcast(each), rules[at]))
            for at, each in voxels.items()
            if at in expression.fields
        )
        outputs = tuple(
            Operand(f"out{number}", dtype, _buffer_layout(target))
            for number, (dtype, target) in enumerate(zip(self._dtypes, targets, strict=True))
        )
        self._spec, self._path = Specification(expression, identifiers, inputs, outputs, real), path
        self.plan = make_plan(runtime_of(self.device), self._spec, self._shape, path)
        self.fell_back = path not in ("auto", self.plan.path)

    def tune(self) -> None:
        """Measures and stores the best tunings, and the best path if that is "auto".

        They apply to calls that are prepared later, and not to this one.
        """
        from volkit.stencils.tuning import search

        runtime = runtime_of(self.device)
        if self._path != "auto":
            search.tune(runtime, [self.plan], self._shape)
            return
        plans = {
            path: make_plan(runtime, self._spec, self._shape, path) for path in ("buffer", "local", "image")
        }
        fastest = search.tune(
            runtime, [plan for path, plan in plans.items() if plan.path == path], self._shape
        )
        path_record(runtime, plans["buffer"], self._shape).write(path=fastest.path)

    def _broadcast(self, voxels: Voxels) -> tuple[bool, ...]:
        """Returns whether a field is broadcast along each axis of the grid."""
        shape = with_three_axes(voxels).shape
        return tuple(own != whole for own, whole in zip(shape, self._shape, strict=True))

    @cached_property
    def _launcher(self) -> launching.Launcher:
        return launching.Launcher(runtime_of(self.device), self.plan, self._shape)

    def run(
        self, values: Sequence[Any], voxels: dict[int, Voxels], targets: list[Voxels | None] | None
    ) -> list[Voxels]:
        """Launches the kernel and returns the outputs.

        `values` are all the arguments followed by the step number. Only the numbers among them are used.
        """
        spec = self.plan.spec
        targets = targets or [None] * len(spec.outputs)
        uploaded: dict[int, Field] = {}
        arguments: list[object] = []
        with np.errstate(over="ignore"):
            for position, operand in spec.fields:
                each = voxels[position]
                if id(each) not in uploaded:
                    uploaded[id(each)] = (
                        each if isinstance(each, Field) else Field(with_three_axes(each), self.device)
                    )
                arguments.append(fields.in_layout(uploaded[id(each)], operand.layout).block)
                arguments += [
                    np.array(self._constants[position][axis], spec.real) for axis in operand.constant_axes
                ]
            numbers = [spec.real.type(values[position]) for position in spec.expression.numbers]
        results = [
            self._output_storage(output, target, list(uploaded.values()))
            for output, target in zip(spec.outputs, targets, strict=True)
        ]
        self._launcher.launch([*arguments, *(each.block for each in results), *numbers])
        return [self._deliver(*parts) for parts in zip(results, self._dtypes, targets, strict=True)]

    def _output_storage(self, output: Operand, target: Voxels | None, inputs: list[Field]) -> Storage:
        """Returns an output's target to compute in, or new memory if that is in use or has another layout."""
        if isinstance(target, Field):
            current = fields.storage_of(target)
            # Shared buffers may overlap in ways that cannot be seen from here.
            shared = fields.is_shared(target) and any(map(fields.is_shared, inputs))
            if (
                not shared
                and not fields.has_snapshot(target)
                and all(each is not target for each in inputs)
                and (current.layout, current.dtype) == (output.layout, output.dtype)
            ):
                return current
        return Storage.empty(runtime_of(self.device), self._shape, output.dtype, output.layout)

    def _deliver(self, result: Storage, dtype: np.dtype, target: Voxels | None) -> Voxels:
        """Puts a computed output into its target, or returns it as a new `Field` or array."""
        if result.dtype != dtype:
            result = launching.pack_halves(result)
        if isinstance(target, Field):
            fields.adopt(target, result)
            return target
        if target is None and self._returns_fields:
            return fields.wrap(self.device, result)
        target = np.empty(self._shape, dtype) if target is None else target
        fields.download(result, target)
        return target


def _buffer_layout(voxels: Voxels | None) -> MemoryLayout:
    return fields.buffer_layout(voxels) if isinstance(voxels, Field) else MemoryLayout.PADDED


def result_dtype(dtypes: list[np.dtype]) -> np.dtype:
    """Returns the type of a stencil's outputs, given the types of its fields."""
    if all(dtype == np.float16 for dtype in dtypes):
        return np.dtype(np.float16)
    return np.dtype(np.float64 if any(dtype == np.float64 for dtype in dtypes) else np.float32)


def with_three_axes(voxels: Voxels) -> Voxels:
    """Adds leading axes of length 1 to an array that has fewer than three."""
    return voxels if isinstance(voxels, Field) or voxels.ndim == 3 else voxels[(None,) * (3 - voxels.ndim)]


def grid_shape(voxels: Mapping[str, Shaped]) -> Shape:
    """Returns the shape to which the fields broadcast. They are given by name, for the error message."""
    if not voxels:
        raise InputError("A stencil needs at least one array or Field among its arguments, to give the grid.")
    shapes = {each.shape for each in voxels.values()}
    try:
        shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        listing = ", ".join(f"{name} is {each.shape}" for name, each in voxels.items())
        raise InputError(f"The fields' shapes must match, but for axes of length 1: {listing}.") from None
    return fields.checked_shape(shape)


def as_targets(out: object) -> list[Voxels | None] | None:
    """Returns the option `out` as a list with an entry for each output, or None if it is not given."""
    if out is None:
        return None
    given = out if isinstance(out, tuple | list) else [out]
    targets: list[Any] = [Field(target) if fields.is_pyopencl_array(target) else target for target in given]
    present = [target for target in given if target is not None]
    if len(set(map(id, present))) < len(present):
        raise InputError("out names the same field twice. Each output needs its own.")
    for target in targets:
        if not isinstance(target, Field | np.ndarray | None):
            raise InputTypeError(f"out must be a Field or a NumPy array, not a {type(target).__name__}.")
    return targets


def _checked_targets(targets: list[Voxels | None] | None, count: int, shape: Shape) -> list[Voxels | None]:
    if targets is None:
        return [None] * count
    if len(targets) != count:
        raise InputError(f"The stencil has {count} output(s), but out has {len(targets)}.")
    for target in targets:
        if target is None:
            continue
        if target.shape != shape:
            raise InputError(f"out has shape {target.shape}, but the result has shape {shape}.")
        if target.dtype.kind != "f":
            raise InputTypeError(f"out must hold floats, not {target.dtype}.")
        if isinstance(target, np.ndarray) and not target.flags.writeable:
            raise InputError("out is read-only. Pass a writable array.")
    return targets
