"""`poisson`, which records a multigrid solve as a stage of a step. By itself it is that stage alone."""

from __future__ import annotations

from itertools import chain
from typing import Any

from volkit import checks, fd
from volkit.errors import InputError, InputTypeError
from volkit.opencl.devices.device import DeviceLike
from volkit.solve.multigrid import Multigrid
from volkit.stencils.graph.boundaries import Boundary, FieldConstants, FieldRules
from volkit.stencils.graph.nodes import Node, constant, node
from volkit.stencils.graph.wall_rules import Robin
from volkit.stencils.stencil import stencil
from volkit.stencils.tracing import compounds
from volkit.stencils.tracing.context import traced_arguments, traced_ndim
from volkit.stencils.tracing.intrinsics import own_boundaries
from volkit.stencils.tracing.tracer import Tracer, as_tracer, number_node


def poisson(
    rhs: object,
    spacing: fd.Spacing = 1.0,
    boundary: FieldRules | None = None,
    tol: float = 1e-5,
    guess: object = None,
    *,
    cval: FieldConstants = 0.0,
    max_cycles: int = 50,
    device: DeviceLike = None,
) -> Any:  # noqa: ANN401 (it has the form of `rhs`)
    """Solves Poisson's equation, ``vk.fd.laplacian(p, spacing=spacing) == rhs``, by geometric multigrid.

    Call it by itself, or inside a stencil, where it is a stage of the step and `p` follows `boundary` beyond
    the faces. It waits for the device once in each cycle. Under MPI every rank solves for the whole grid.

    If no face fixes a value, as with 'reflect', 'wrap' and `Neumann`, only differences of `p` are defined.
    The constant that keeps `rhs` from balancing what flows through the walls is then taken off it, and the
    solution has a mean of zero.

    Parameters
    ----------
    rhs : ndarray, Field or traced value
        The right-hand side, of any shape. It may be complex or have components, which are solved in turn.
    spacing : float or sequence of floats, default 1.0
        The distance between voxels, for all axes or for each. In a stencil it may be an argument.
    boundary : str, rule or sequence, default None
        The rules of `p`: one, or one for each axis, each a rule or a (low, high) pair. Inside a stencil a
        wall's value may name an argument. `Robin`'s a and b must be numbers. By default it is 'reflect', but
        inside a stencil it wraps along each axis where a field does.
    tol : float, default 1e-5
        The norm of the residual at which to stop, as a share of that of `rhs`. Reaching the floor that
        rounding sets counts too.
    guess : ndarray, Field or traced value, default None
        Where to start, such as the last step's solution. By default that is zero.
    cval : float or sequence, default 0.0
        The value beyond a 'constant' face, in the same forms as `boundary`.
    max_cycles : int, default 50
        The most cycles to take. Each leaves about a tenth of the error.
    device : Device, str, int or pyopencl.CommandQueue, default None
        Where to compute, outside a stencil. By default that is the device of a `Field`, else the default one.

    Returns
    -------
    ndarray, Field or traced value
        The solution `p`, of the kind and type that a stencil would give.

    Raises
    ------
    VolkitError
        If an argument cannot be used. If it does not converge, the error gives the residual, and is an
        `ArithmeticError` too.

    See Also
    --------
    cg : For other operators.

    Examples
    --------
    >>> walls = [(vk.Dirichlet(0.0), vk.Dirichlet(8.0))]
    >>> vk.solve.poisson(np.zeros(4, np.float32), boundary=walls).round(3).tolist()
    [1.0, 3.0, 5.0, 7.0]
    """
    if checks.integer("max_cycles", max_cycles) < 1 or checks.finite("tol", tol) < 0:
        raise InputError(
            f"max_cycles is 1 or more, and tol is not negative; they are {max_cycles} and {tol}."
        )
    form, parts = compounds.split("rhs", rhs)
    if not traced_arguments.get():
        given = 0.0 if guess is None else guess
        shapes = {tuple(getattr(each, "shape", ())) for each in (*parts, *compounds.split("guess", given)[1])}
        if len(shapes - {()}) > 1:
            raise InputError(
                f"rhs and guess must have one shape, not {' and '.join(map(str, sorted(shapes)))}."
            )
        return _by_itself(rhs, given, spacing, boundary, tol, cval, max_cycles, device=device)
    if device is not None:
        raise InputError("Inside a stencil, poisson takes no device; the outer call's applies.")
    guesses = compounds.in_form("guess", 0.0 if guess is None else guess, form)
    boundaries = own_boundaries("The solution", "reflect" if boundary is None else boundary, cval, form)
    solutions = (
        _solution(
            as_tracer(part), as_tracer(start), spacing, own, boundary is None, float(tol), int(max_cycles)
        )
        for part, start, own in zip(parts, guesses, boundaries, strict=True)
    )
    return compounds.joined(form, solutions)


@stencil(static=("rules", "tol", "constants", "max_cycles"))
def _by_itself(
    rhs: Tracer,
    guess: Tracer,
    spacing: Tracer,
    rules: FieldRules | None,
    tol: float,
    constants: FieldConstants,
    max_cycles: int,
) -> object:
    return poisson(rhs, spacing, rules, tol, guess, cval=constants, max_cycles=max_cycles)


def _solution(
    rhs: Tracer,
    guess: Tracer,
    spacing: fd.Spacing,
    boundary: Boundary,
    is_default: bool,
    tol: float,
    max_cycles: int,
) -> Tracer:
    flat = 3 - traced_ndim.get()
    boundary = boundary._replace(rules=(("reflect", "reflect"),) * flat + boundary.rules[flat:])
    # What the walls' values add to the Laplacian goes to the right-hand side.
    from_walls = fd.laplacian(
        Tracer(node("stage", node("broadcast", constant(0.0)), detail=boundary)), 2, spacing
    )
    walls = [each for each in chain(*boundary.rules) if isinstance(each, Robin)]
    wall_values = tuple(
        any(
            rule.g != 0 if isinstance(rule, Robin) else rule == "constant" and value != 0
            for rule, value in zip(*pair, strict=True)
        )
        for pair in zip(boundary.rules, boundary.constants, strict=True)
    )
    if any(wall_values):
        rhs = rhs - from_walls
    edges = [*spacing] if checks.is_sequence(spacing) else [spacing] * (3 - flat)
    numbers = [*[1.0] * flat, *edges, *(weight for each in walls for weight in (each.a, each.b))]
    rules = tuple(
        tuple("robin" if isinstance(each, Robin) else each for each in pair) for pair in boundary.rules
    )
    start = node("to_float", number_node(guess))
    stored = node("store", node("to_float", number_node(rhs)), start)
    solver = Multigrid(rules, tol, max_cycles, wall_values)
    solve = node("solve", start, stored, *map(_number, numbers), detail=solver)
    return Tracer(node("stage", solve, detail=None if is_default else boundary))


def _number(value: object) -> Node:
    own = traced_arguments.get().get(value) if isinstance(value, str) else number_node(value)
    if own is None or own.varies:
        raise InputTypeError(
            "For poisson, the spacing and Robin's a and b must be numbers. With fields, use vk.solve.cg."
        )
    return own
