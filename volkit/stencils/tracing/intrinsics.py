"""The functions that only a stencil can call: where and when it is, and the stages of its step."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

from volkit.checks import Components
from volkit.errors import InputError, InputTypeError, RealArgumentError
from volkit.stencils.graph.boundaries import Boundary, FieldConstants, FieldRules, boundaries_by_field
from volkit.stencils.graph.nodes import SIZES, STEP, Node, node, topological_order
from volkit.stencils.graph.part_names import PartName
from volkit.stencils.tracing import compounds
from volkit.stencils.tracing.compounds import Form
from volkit.stencils.tracing.context import traced_arguments, traced_ndim
from volkit.stencils.tracing.tracer import Tracer, as_tracer, complex_tracer, grid_axis, number_node


def stage(
    value: Tracer | complex | Sequence[Tracer | complex],
    like: Tracer | Sequence[Tracer] | None = None,
    *,
    boundary: FieldRules | None = None,
    cval: FieldConstants = 0.0,
) -> Any:  # noqa: ANN401 (it has the value's form)
    """Gives a computed value a boundary rule, for use inside a stencil.

    Beyond the faces, an expression is evaluated on the extended fields, which is right for a flux. A stage
    is instead computed inside the grid and then extended, as when NumPy code pads it anew. That is right for
    a Runge-Kutta stage. It sets only the result: whether the value is ever stored is up to volkit.

    Parameters
    ----------
    value : traced value or float
        What to compute. It may be a list of components.
    like : traced value, default None
        An argument of the stencil or another stage, whose rule and constants the value follows. If it is a
        number, the value is returned as it is.
    boundary : str or sequence, default None
        A rule of its own: one, or one for each axis, each a rule or a (low, high) pair. With neither this nor
        `like`, the value wraps along each axis where a field does, and else reflects.
    cval : float or sequence, default 0.0
        The value beyond a 'constant' face of `boundary`, in the same forms.

    Returns
    -------
    traced value
        The same value inside the grid.

    Raises
    ------
    VolkitError
        If both `like` and `boundary` are given, `like` has no rule, or a rule is unknown.

    See Also
    --------
    integrate : Makes the stages of a time integrator.

    Examples
    --------
    >>> plain = vk.stencil(lambda u: (u + 1)[1])
    >>> staged = vk.stencil(lambda u: vk.stage(u + 1, like=u)[1])
    >>> u = np.float32([1, 2, 3])
    >>> plain(u, boundary="constant").tolist(), staged(u, boundary="constant").tolist()
    ([3.0, 4.0, 1.0], [3.0, 4.0, 0.0])
    """
    form, parts = compounds.split("the stage", value)
    rules: Sequence[Boundary | Tracer | None] = [None] * len(parts)
    if boundary is not None:
        if like is not None:
            raise InputError("A stage follows either the rule of `like` or its own `boundary`. Give one.")
        rules = own_boundaries("A stage", boundary, cval, form)
    elif not (isinstance(cval, int | float) and cval == 0):
        raise InputError("A stage's cval belongs to a rule of its own. Give boundary='constant' too.")
    elif like is not None:
        if isinstance(form, tuple):
            models = compounds.components(like)
            if len(models) not in (1, len(form)):
                raise InputError(f"The stage has {len(form)} components, but `like` has {len(models)}.")
            return Components(map(stage, compounds.components(value), cycle(models)))
        model = as_tracer(like)
        if form and not model.is_complex:
            for name, each in traced_arguments.get().items():
                if each is model.node:
                    raise RealArgumentError(PartName.of(name).argument)
        if model.is_complex or form:
            own = as_tracer(value).astype(complex)
            return complex_tracer(stage(own.real, model.real), stage(own.imag, model.imag))
        rules = [model]
    return compounds.joined(form, map(_real_stage, map(as_tracer, parts), rules))


def own_boundaries(what: str, boundary: object, cval: object, form: Form) -> list[Boundary]:
    """Returns the boundary of each part of a computed value."""
    if isinstance(boundary, dict) or isinstance(cval, dict):
        raise InputTypeError(f"{what} is one value, so its boundary and cval take no dict.")
    names = compounds.part_names("", form)
    return [
        *boundaries_by_field(boundary, cval, names, traced_ndim.get(), (), [*traced_arguments.get()]).values()
    ]


def _real_stage(value: Tracer, follows: Boundary | Tracer | None) -> Tracer:
    rule: object = follows
    if isinstance(follows, Tracer):
        model = follows.node
        # A number among the arguments stands for a uniform field, and has that field's rule.
        is_argument = model.operation == "number" and model.detail >= 0
        if not (model.varies or (is_argument and value.node.varies)):
            return value.copy()
        if model.operation not in ("field", "stage", "number"):
            raise InputError("like must have a boundary rule: it is an argument of the stencil, or a stage.")
        rule = model.detail
    inside = number_node(value) if value.node.varies else node("broadcast", number_node(value))
    staged = Tracer(node("stage", inside, detail=rule), value.boolean)
    return staged.astype(bool) if value.node.kind == "b" else staged


def size(axis: int) -> Tracer:
    """Returns the length of the whole grid along an axis, for use inside a stencil.

    Parameters
    ----------
    axis : int
        0, 1 or 2, for z, y or x; in a 2D problem 0 or 1. A negative axis counts from the end.

    Returns
    -------
    traced value
        The number of voxels, as an integer. Under MPI it is that of the whole grid.

    Raises
    ------
    VolkitError
        If `axis` is not one of the problem's axes.

    See Also
    --------
    index : The index of the voxel being written.

    Examples
    --------
    >>> centres = vk.stencil(lambda u: (vk.index(0) + 0.5) / vk.size(0))
    >>> centres(np.zeros(4, np.float32)).tolist()
    [0.125, 0.375, 0.625, 0.875]
    """
    return Tracer(node("number", detail=SIZES[grid_axis(axis)]))


def index(axis: int) -> Tracer:
    """Returns the index of the voxel being written, for use inside a stencil.

    Parameters
    ----------
    axis : int
        0, 1 or 2, for z, y or x; in a 2D problem 0 or 1. A negative axis counts from the end.

    Returns
    -------
    traced value
        The index, counted from 0, as an integer. Under MPI it counts in the whole grid.

    Raises
    ------
    VolkitError
        If `axis` is not one of the problem's axes.

    See Also
    --------
    step_index : The number of the current time step.

    Examples
    --------
    >>> ramp = vk.stencil(lambda u: u + vk.index(2))
    >>> ramp(np.zeros((1, 1, 4), np.float32)).ravel().tolist()
    [0.0, 1.0, 2.0, 3.0]
    """
    return Tracer(node("index", detail=grid_axis(axis)))


def step_index() -> Tracer:
    """Returns the number of the current time step, for use inside a stencil.

    Returns
    -------
    traced value
        The steps that the simulation has taken before this one, as an integer. It is 0 in a plain call.

    See Also
    --------
    index : The index of the voxel being written.

    Examples
    --------
    >>> add_step = vk.stencil(lambda u: u + vk.step_index())
    >>> sim = vk.Simulation(add_step, {"u": np.zeros((1, 1, 4), np.float32)})
    >>> sim.step(4)  # adds 0, 1, 2 and 3
    >>> sim["u"].max()
    6.0
    """
    return Tracer(node("number", detail=STEP))


def is_uniform(value: Tracer | float) -> bool:
    """Tells whether a value inside a stencil is the same at every voxel.

    The answer is known while the function is traced, so Python's `if` may use it. A stencil can thus take a
    cheaper formula when a coefficient is given as a number and not as a field.

    Parameters
    ----------
    value : traced value or float
        An argument of the stencil, or an expression of its arguments.

    Returns
    -------
    bool
        True if `value` depends on no field and no voxel index. The contents of a field are not examined.

    Raises
    ------
    VolkitError
        If `value` is neither a traced value nor a real number.

    Examples
    --------
    >>> @vk.stencil
    ... def scale(u, k):
    ...     return k * u if vk.is_uniform(k) else (k + k[1]) / 2 * u
    >>> scale(np.float32([2, 4]), 0.5).tolist(), scale(np.float32([2, 4]), np.float32([0, 1])).tolist()
    ([1.0, 2.0], [1.0, 4.0])
    """
    if len(parts := compounds.split("the value", value)[1]) > 1:
        return all(map(is_uniform, parts))
    varying: set[Node] = set()
    for each in topological_order([root := as_tracer(parts[0]).node], lambda each: not each.varies):
        # What np.full_like makes does not depend on the values of its model.
        sources = each.operands[:1] if each.operation == "like" else each.operands
        if each.varies and (
            each.operation in ("field", "index", "stage", "sample") or not varying.isdisjoint(sources)
        ):
            varying.add(each)
    return root not in varying
