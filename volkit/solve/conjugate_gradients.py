"""`cg`, which runs conjugate gradients as a simulation, so that its numbers never leave the device."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from volkit import checks
from volkit.errors import ConvergenceError, InputError, InputTypeError
from volkit.opencl import field as fields
from volkit.opencl.devices.device import DeviceLike
from volkit.opencl.field import Field
from volkit.simulation.simulation import Simulation
from volkit.stencils.graph.boundaries import BoundaryLike, CvalLike
from volkit.stencils.graph.part_names import PartName
from volkit.stencils.graph.wall_rules import WallRule, as_robin
from volkit.stencils.stencil import Stencil, stencil, traced_function_of
from volkit.stencils.tracing import compounds
from volkit.stencils.tracing.context import traced_arguments
from volkit.stencils.tracing.traced_function import TracedFunction, field_argument
from volkit.stencils.tracing.tracer import Tracer

_BATCH = 16  # iterations between looks at the residual, for each of which the host waits
_MAX_ITERATIONS = 20_000
_DIVERGED = 1e8  # a squared residual that has grown this much does not come back
_STATE = "cg_residual", "cg_correction", "cg_squares", "cg_norm", "cg_target"


def cg(
    operator: Callable[..., object],
    rhs: object,
    *arguments: object,
    boundary: BoundaryLike = "reflect",
    tol: float = 1e-5,
    guess: object = None,
    cval: CvalLike = 0.0,
    max_iterations: int | None = None,
    path: str = "auto",
    device: DeviceLike = None,
) -> Any:  # noqa: ANN401 (it has the form of `rhs`)
    """Solves ``operator(x, *arguments) == rhs`` by conjugate gradients.

    The operator must be linear in `x` and symmetric, or Hermitian if it is complex. Convergence is certain
    if it is also definite, of either sign. The dot products are fused with it, and stay on the device. The
    result is checked against the true residual. It cannot be called inside a stencil.

    Parameters
    ----------
    operator : Stencil or callable
        A function as for `stencil`, whose result has the form of its first argument.
    rhs : ndarray or Field
        The right-hand side. It may be complex or have components.
    *arguments : ndarray, Field, float or a static value
        The operator's other arguments.
    boundary : str, rule, sequence or dict, default 'reflect'
        The rules of `x`. Other fields wrap where it does, and else reflect, unless a dict names them.
        'mirror' and 'antimirror' are not symmetric.
    tol : float, default 1e-5
        The norm of the residual at which to stop, as a share of that of `rhs`. Reaching the floor that
        rounding sets counts too.
    guess : ndarray or Field, default None
        Where to start. By default that is zero.
    cval : float, sequence or dict, default 0.0
        The value beyond a 'constant' face, in the same forms as `boundary`.
    max_iterations : int, default None
        The most iterations to take. By default that is ten for each unknown, from 100 to 20000.
    path : {'auto', 'image', 'local', 'buffer'}, default 'auto'
        How the kernels read their fields.
    device : Device, str, int or pyopencl.CommandQueue, default None
        Where to compute. By default that is the device of the `Field` arguments, else the default device.

    Returns
    -------
    ndarray or Field
        The solution `x`. It is a `Field` if any input is.

    Raises
    ------
    VolkitError
        If an argument cannot be used. If it does not converge, the error gives the residual, and is an
        `ArithmeticError` too.

    See Also
    --------
    poisson : Far faster, for the plain Laplacian.

    Examples
    --------
    This is an implicit step of the heat equation:

    >>> implicit = vk.stencil(lambda u, dt: u - dt * vk.fd.laplacian(u))
    >>> vk.solve.cg(implicit, np.float32([0, 8, 0]), 1.0).round(3).tolist()
    [2.0, 4.0, 2.0]
    """
    if traced_arguments.get():
        raise InputError("vk.solve.cg cannot be a stage of a step. Call it between steps, or use poisson.")
    if not callable(operator):
        raise InputTypeError(
            "vk.solve.cg takes a stencil, or a function as for one, and then the right-hand side."
        )
    if checks.finite("tol", tol) < 0:
        raise InputError(f"tol cannot be negative, but is {tol}.")
    traced = traced_function_of(operator if isinstance(operator, Stencil) else stencil(operator))
    values = traced.bind((rhs, *arguments), {})
    parts, unknown = traced.split(values)[1], traced.names(len(values))[0]
    on_device = [each for each in (*parts, *compounds.split("guess", guess)[1]) if isinstance(each, Field)]
    options = {
        "boundary": boundary if isinstance(boundary, Mapping) else {unknown: boundary},
        "cval": cval if isinstance(cval, Mapping) or isinstance(boundary, Mapping) else {unknown: cval},
        "path": path,
        "device": fields.common_device(on_device, device),
    }
    system = _System(traced, values, options)
    unknowns = sum(each.size for each in _parts(system.rhs))
    most = (
        min(max(10 * unknowns, 100), _MAX_ITERATIONS)
        if max_iterations is None
        else checks.integer("max_iterations", max_iterations)
    )
    solution = system.solve(guess, float(tol), most)
    if on_device:
        return solution
    if not compounds.has_components(rhs):
        return solution.numpy()
    return (
        compounds.stacked(solution)
        if isinstance(rhs, np.ndarray)
        else tuple(each.numpy() for each in solution)
    )


class _System:
    """A linear system. Each round solves for a correction, from the true residual scaled to a size of 1."""

    def __init__(self, traced: TracedFunction, values: Sequence[object], options: dict[str, Any]) -> None:
        self._names, self._others, self._options = traced.names(len(values)), values[1:], options
        self._residual, self._iteration = _stencils(traced, tuple(self._names))
        self.rhs = self._on_device("rhs", values[0])

    def _on_device(self, name: str, value: object) -> object:
        form, parts = compounds.split(name, value)
        grids = (Field(field_argument(name, each), self._options["device"]) for each in parts)
        return compounds.joined(
            form, (each if each.dtype == np.float64 else each.astype(np.float32) for each in grids)
        )

    def _residual_of(self, solution: object) -> tuple[object, float]:
        """Returns the true residual, and its norm."""
        (residual,) = self._residual(solution, self.rhs, *self._others, **self._options)
        return residual, _norm(residual)

    def solve(self, guess: object, tol: float, most: int) -> Any:  # noqa: ANN401
        (solution,) = _combination(self.rhs, 0.0, self.rhs, 0.0)
        residual, first = self._residual_of(solution)
        (solution,) = _combination(residual, 0.0, residual, 0.0)  # the operator may have made it complex
        size, taken, operator_norm = first, 0, 0.0
        if guess is not None and first:
            guess = self._on_device("guess", guess)
            own, wanted = (
                [each.shape for each in compounds.components(value)] for value in (guess, self.rhs)
            )
            if own != wanted:
                raise InputError(f"guess has the shapes {own}, but rhs has {wanted}.")
            (start,) = _combination(solution, 1.0, guess, 1.0)
            if (found := self._residual_of(start))[1] < first:
                solution, (residual, size) = start, found
        eps = float(np.finfo(_parts(residual)[0].dtype).eps)
        # The walls' values may dwarf the right-hand side, so the rounds aim for a share of that alone.
        target = tol * min(first, _norm(self.rhs))
        while not size <= target and math.isfinite(size):
            simulation = self._simulation(residual, size, max(target / size / 2, tol / 2, eps) ** 2)
            while taken < most and simulation["cg_target"] < simulation["cg_squares"] < _DIVERGED:
                simulation.step(count := min(_BATCH, most - taken))
                taken += count
            previous, before = solution, size
            (solution,) = _combination(solution, 1.0, simulation["cg_correction"], size)
            residual, size = self._residual_of(solution)
            operator_norm = max(operator_norm, simulation["cg_norm"])
            if not simulation["cg_squares"] <= simulation["cg_target"]:
                if before <= tol * first and not size <= before:
                    return previous  # rounding has left a singular problem without an exact solution
                break
            if size > before / 2:
                floor = 4 * eps * operator_norm * math.hypot(*(each.norm() for each in _parts(solution)))
                if size <= min(floor, 0.1 * first):
                    return solution
                break
        if size <= tol * first < math.inf:
            return solution
        raise ConvergenceError(
            f"Conjugate gradients have not converged: after {taken} iterations the relative residual is "
            f"{size / first:.3g}, and not {tol:g}. Check that the operator is linear, symmetric and "
            "definite, and that all values are finite; or raise max_iterations."
        )

    def _simulation(self, residual: object, size: float, target: float) -> Simulation:
        """Returns the iteration for a correction, whose walls have no values of their own."""
        (unit,), (zero,) = (_combination(residual, factor, residual, 0.0) for factor in (1 / size, 0.0))
        unknown, *others = self._names
        state = dict(zip((unknown, *_STATE), (unit, unit, zero, 1.0, 0.0, target), strict=True))
        options = self._options.copy()
        for option, zeroed in (("boundary", _without_values), ("cval", lambda _: 0.0)):
            given = options[option]
            by_name = given if isinstance(given, Mapping) else dict.fromkeys(options["boundary"], given)
            options[option] = {
                name: zeroed(each) if PartName.of(name).argument == unknown else each
                for name, each in by_name.items()
            }
        return Simulation(self._iteration, state | dict(zip(others, self._others, strict=True)), **options)


def _norm(value: object) -> float:
    """Returns the norm of fields of any magnitude."""
    largest: float = max(max(each.max(), -each.min()) for each in _parts(value))
    if not 0 < largest < math.inf:
        return largest
    (scaled,) = _combination(value, 1 / largest, value, 0.0)
    return largest * math.hypot(*(each.norm() for each in _parts(scaled)))


def _without_values(rules: object) -> object:
    if isinstance(rules, WallRule):
        return replace(as_robin(rules), g=0.0)
    return [*map(_without_values, rules)] if checks.is_sequence(rules) else rules


def _parts(value: object) -> list[Any]:
    return compounds.split("a value", value)[1]


def _by_components(function: Callable[..., Tracer], *values: object) -> object:
    results = [function(*each) for each in zip(*map(compounds.components, values), strict=True)]
    return results if compounds.has_components(values[0]) else results[0]


@stencil
def _combination(a: object, weight: Tracer, b: object, other_weight: Tracer) -> tuple[object]:
    return (_by_components(lambda p, q: weight * p + other_weight * q, a, b),)


def _dot(a: object, b: object) -> Tracer:
    products = [p * q for p, q in zip(_parts(a), _parts(b), strict=False)]
    total: Tracer = sum(products[1:], products[0]).sum()
    return total


def _applied(traced: TracedFunction, x: object, others: Sequence[object]) -> object:
    copies = (each.copy() if isinstance(each, Tracer) else each for each in (x, *others))
    result = compounds.components(traced.call([*copies]))
    result = compounds.components(result[0]) if len(result) == 1 else result
    if len(result) != (count := len(compounds.components(x))):
        raise InputError(
            f"The right-hand side has {count} component(s), but the operator gives {len(result)}."
        )
    return result if compounds.has_components(x) else result[0]


def _residual(traced: TracedFunction, x: object, rhs: object, *others: object) -> tuple[object]:
    return (_by_components(np.subtract, rhs, _applied(traced, x, others)),)


def _iteration(traced: TracedFunction, *values: Any) -> tuple[object, ...]:  # noqa: ANN401
    direction, residual, correction, squares, norm, target, *others = values
    product, is_active = _applied(traced, direction, others), squares > target
    step = np.where(is_active, squares / _dot(direction, product), 0.0)
    residual = _by_components(lambda r, q: r - step * q, residual, product)
    kept = np.where(is_active, _dot(residual, residual) / squares, 0.0)
    return (
        _by_components(lambda r, p: r + kept * p, residual, direction),
        residual,
        _by_components(lambda x, p: x + step * p, correction, direction),
        _dot(residual, residual),
        np.where(is_active, np.maximum(norm, abs(1 / step)), norm),  # this approaches the operator's norm
    )


@lru_cache(32)
def _stencils(traced: TracedFunction, names: tuple[str, ...]) -> tuple[Stencil, Stencil]:
    """Returns the residual and the iteration. Their arguments keep the operator's names, which rules use."""

    def named(function: Callable[..., object], own: Sequence[str]) -> Stencil:
        bound = partial(function, traced)
        parameters = (
            inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD)
            for name in (names[0], *own, *names[1:])
        )
        vars(bound).update(__signature__=inspect.Signature([*parameters]), __name__=traced.name)
        return Stencil(bound, traced.static_names)

    return named(_residual, ["cg_rhs"]), named(_iteration, _STATE)
