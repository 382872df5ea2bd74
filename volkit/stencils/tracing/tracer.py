"""The tracer, which a stencil's function gets in place of an array and which records its arithmetic."""

import math
import numbers
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FrameType
from typing import NoReturn

import numpy as np
from numpy.typing import DTypeLike

from volkit import checks
from volkit.errors import InputAttributeError, InputError, InputTypeError
from volkit.stencils.graph import operations
from volkit.stencils.graph.expression import STEP, Node, constant, node, shifted

_MAX_MULTIPLIED_POWER = 16  # whole powers up to this one become multiplications


def _operator(name: str, reflected: bool = False) -> Callable[..., "Tracer"]:
    def method(*operands: object) -> "Tracer":
        return apply(name, *(operands[::-1] if reflected else operands))

    return method


class Tracer:
    """A field, a number or an expression of them, at the voxel being written.

    Operators and NumPy's element-wise functions add nodes to the expression graph, and indexing shifts it to
    a neighbour. `boolean` marks a bool field: it counts as 0 or 1, yet `&`, `|` and `~` apply to it.
    """

    def __init__(self, expression: Node, boolean: bool = False) -> None:
        self.node = expression
        self.boolean = boolean or expression.operation in operations.MASKS

    def __getitem__(self, offset: object) -> "Tracer":
        offsets = offset if isinstance(offset, tuple) else (offset,)
        if any(isinstance(step, slice) or step is Ellipsis for step in offsets):
            raise InputTypeError(
                "Indices in a stencil are three whole-number offsets, not slices: "
                "u[2:, 1:-1, 1:-1] becomes u[1, 0, 0], and boundary= takes care of the faces."
            )
        if len(offsets) != 3 or not all(isinstance(step, numbers.Integral) for step in offsets):
            raise InputTypeError(
                f"Indices in a stencil are three whole-number offsets, as in u[0, 0, -1], not {offset!r}. "
                "To pass an offset as an argument, name it in @vk.stencil(static=...)."
            )
        return Tracer(shifted(self.node, (int(offsets[0]), int(offsets[1]), int(offsets[2]))), self.boolean)

    def __setitem__(self, offset: object, value: object) -> NoReturn:
        raise InputTypeError(
            "A stencil cannot assign to a field. Return the new value; choose with np.where."
        )

    def __bool__(self) -> NoReturn:
        raise InputTypeError(
            "Python's if, while, and, or, not, min and max cannot use a traced value. Write "
            "np.where(condition, a, b), join conditions with & | ~, and use np.minimum and np.maximum. "
            "For an argument that is a plain Python value, use @vk.stencil(static=...)."
        )

    def _no_python_value(self) -> NoReturn:
        raise InputTypeError(
            "A traced value has no Python value. Use NumPy's functions (np.sqrt, np.where) instead of "
            "math's, or name the argument in @vk.stencil(static=...)."
        )

    __float__ = __int__ = __index__ = __iter__ = _no_python_value

    def __getattr__(self, name: str) -> NoReturn:
        # NumPy asks for this attribute to make an array. A filter would take that for one voxel, and
        # silently return it unchanged.
        if name == "__array_interface__" and _is_filter(sys._getframe(1)):  # noqa: SLF001
            raise InputTypeError(
                "A filter of whole arrays does not work in a stencil, which computes one voxel. Use "
                "vk.fd.laplacian or offsets such as u[0, 0, 1], or filter before the call."
            )
        raise InputAttributeError(
            f"In a stencil a field stands for one voxel, and has no {name!r}. "
            "Work that out beforehand, and pass it as an argument."
        )

    def copy(self) -> "Tracer":
        return self

    def astype(self, dtype: DTypeLike) -> "Tracer":
        """Converts between conditions and numbers, and truncates for an integer type.

        The precision does not change, since a stencil has only one.
        """
        kind = checks.voxel_dtype(dtype).kind
        value = Tracer(_mask_node(self) if kind == "b" else number_node(self))
        return apply("trunc", value) if kind in "iu" else value

    def __round__(self, decimals: int = 0) -> "Tracer":
        return _ARRAY_FUNCTIONS[np.round](self, decimals)

    def __divmod__(self, other: object) -> tuple["Tracer", "Tracer"]:
        return self // other, self % other

    def __repr__(self) -> str:
        return "<traced value>"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> "Tracer":
        if method != "__call__" or options:
            raise InputTypeError(f"In a stencil, np.{ufunc.__name__} takes its operands and nothing else.")
        return apply(ufunc.__name__, *inputs)

    def __array_function__(
        self,
        function: Callable[..., object],
        types: object,
        args: Sequence[object],
        kwargs: Mapping[str, object],
    ) -> "Tracer":
        if function not in _ARRAY_FUNCTIONS:
            raise _unsupported(function.__name__)
        return _ARRAY_FUNCTIONS[function](*args, **kwargs)

    def clip(self, min: object = None, max: object = None) -> "Tracer":
        return _clip(self, min, max)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _operator("floor_divide", True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __and__ = __rand__ = _operator("bitwise_and")
    __or__ = __ror__ = _operator("bitwise_or")
    __xor__ = __rxor__ = _operator("bitwise_xor")
    __lshift__, __rshift__ = _operator("left_shift"), _operator("right_shift")
    __neg__, __pos__ = _operator("negative"), _operator("positive")
    __abs__, __invert__ = _operator("absolute"), _operator("invert")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]


def _is_filter(caller: FrameType) -> bool:
    """Returns whether the caller belongs to a library whose functions filter whole arrays."""
    return caller.f_globals.get("__name__", "").partition(".")[0] in ("scipy", "skimage", "volkit")


def index(axis: int) -> Tracer:
    """Returns the index of the voxel being written, for use inside a stencil.

    Parameters
    ----------
    axis : int
        0, 1 or 2, for z, y or x. A negative axis counts from the end.

    Returns
    -------
    traced value
        The index, counted from 0, as a float. Under MPI it counts in the whole grid.

    Raises
    ------
    VolkitError
        If `axis` is not one of the three axes.

    See Also
    --------
    step_index : The number of the current time step.

    Examples
    --------
    >>> ramp = vk.stencil(lambda u: u + vk.index(2))
    >>> ramp(np.zeros((1, 1, 4), np.float32)).ravel().tolist()
    [0.0, 1.0, 2.0, 3.0]
    """
    return Tracer(node("index", detail=(checked_axis(axis), 0)))


def step_index() -> Tracer:
    """Returns the number of the current time step, for use inside a stencil.

    Returns
    -------
    traced value
        The steps that the simulation has taken before this one, as a float. It is 0 in a plain call.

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
    ...     print(vk.is_uniform(u), vk.is_uniform(2 * k))
    ...     return k * u
    >>> plan = scale.plan(np.ones((1, 1, 4), np.float32), 0.5)
    False True
    """
    traced = as_tracer(value).node
    return shifted(traced, (1, 1, 1)) is traced


def checked_axis(axis: object) -> int:
    """Returns an axis as 0, 1 or 2. A negative one counts from the end."""
    number = checks.integer("axis", axis)
    if not -3 <= number < 3:
        raise InputError(f"axis is 0, 1 or 2, for z, y or x, not {axis}.")
    return number % 3


def as_tracer(operand: object) -> Tracer:
    """Returns a tracer as it is, and a plain number as a constant."""
    if isinstance(operand, np.ndarray) and operand.dtype == object and operand.ndim == 0:
        operand = operand.item()
    if isinstance(operand, Tracer):
        return operand
    if checks.is_number(operand):
        return Tracer(constant(operand), np.asarray(operand).dtype == bool)
    raise InputTypeError(
        f"A stencil computes with its arguments and real numbers, not with a {type(operand).__name__}. "
        "Pass arrays and fields as arguments."
    )


def number_node(operand: object) -> Node:
    """Returns an operand's graph as a number, in which a condition counts as 0 or 1."""
    expression = as_tracer(operand).node
    return node("to_number", expression) if expression.operation in operations.MASKS else expression


def _mask_node(operand: object) -> Node:
    """Returns an operand's graph as a condition, which holds where a number is not 0."""
    expression = as_tracer(operand).node
    return (
        expression if expression.operation in operations.MASKS else node("not_equal", expression, constant(0))
    )


def apply(name: str, *operands: object) -> Tracer:
    """Records NumPy's function `name` on tracers and numbers."""
    values = [as_tracer(operand) for operand in operands]
    if name in _BITWISE:
        if not all(value.boolean for value in values):
            raise InputTypeError(
                "& | ^ and ~ join conditions. Compare first, in brackets: (u > 0) & (v < 1)."
            )
        name = _BITWISE[name]
    elif name in _ON_MASKS and all(value.node.operation in operations.MASKS for value in values):
        name = _ON_MASKS[name]
    if name in operations.LOGIC or name == "logical_not":
        return Tracer(node(name, *map(_mask_node, values)))
    if name in _REWRITES:
        return _REWRITES[name](*(Tracer(number_node(value)) for value in values))
    if not any(name in table for table in _NATIVE_OPERATIONS):
        raise _unsupported(name)
    return Tracer(node(name, *map(number_node, values)))


def _unsupported(name: str) -> InputTypeError:
    return InputTypeError(
        f"np.{name} does not work in a stencil, which computes one voxel. Use element-wise functions "
        "(np.where, np.sqrt, np.clip...), and offsets for neighbours: np.roll(u, -1, 2) is u[0, 0, 1]."
    )


def _power(base: Tracer, exponent: Tracer) -> Tracer:
    """Records a power, as a square root or as multiplications if the exponent is a suitable constant."""
    known = float.fromhex(exponent.node.detail) if exponent.node.operation == "constant" else math.nan
    if known == 0.5:
        return apply("sqrt", base)
    if not (known.is_integer() and abs(known) <= _MAX_MULTIPLIED_POWER):
        return Tracer(node("power", base.node, exponent.node))
    if known < 0:
        return 1 / base**-known
    if known < 2:
        return base if known else as_tracer(1)
    root = base ** (known // 2)
    return root * root * base if known % 2 else root * root


def _where(condition: object, *choices: object) -> Tracer:
    if len(choices) != 2:
        raise InputTypeError("In a stencil, np.where takes a condition and two values.")
    a, b = map(as_tracer, choices)
    return Tracer(
        node("where", _mask_node(condition), number_node(a), number_node(b)), a.boolean and b.boolean
    )


def _clip(
    a: object, a_min: object = None, a_max: object = None, *, min: object = None, max: object = None
) -> Tracer:
    for name, limit in (("maximum", a_min), ("maximum", min), ("minimum", a_max), ("minimum", max)):
        a = a if limit is None else apply(name, a, limit)
    return as_tracer(a)


_NATIVE_OPERATIONS = (
    operations.ARITHMETIC,
    operations.MASKS,
    operations.BUILTINS,
    operations.HELPERS,
    ("negative",),
)

_BITWISE = {
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "logical_xor",
    "invert": "logical_not",
}

# As in NumPy, arithmetic on two conditions is logic.
_ON_MASKS = {
    "add": "logical_or",
    "maximum": "logical_or",
    "multiply": "logical_and",
    "minimum": "logical_and",
}

# These functions are written in terms of others.
_REWRITES: dict[str, Callable[..., Tracer]] = {
    "power": _power,
    "float_power": _power,
    "positive": lambda a: a,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "deg2rad": lambda a: a * (math.pi / 180),
    "radians": lambda a: a * (math.pi / 180),
    "rad2deg": lambda a: a * (180 / math.pi),
    "degrees": lambda a: a * (180 / math.pi),
    "heaviside": lambda a, at_zero: _where(a == 0, at_zero, apply("maximum", apply("sign", a), 0)),
}

_ARRAY_FUNCTIONS: dict[object, Callable[..., Tracer]] = {
    np.where: _where,
    np.clip: _clip,
    np.round: lambda a, decimals=0: apply("rint", a * 10.0**decimals) / 10.0**decimals,
    np.zeros_like: lambda a, dtype=None: as_tracer(0),
    np.ones_like: lambda a, dtype=None: as_tracer(1),
    np.full_like: lambda a, fill_value, dtype=None: as_tracer(fill_value),
}
