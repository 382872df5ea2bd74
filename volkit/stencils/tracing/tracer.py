"""The tracer, which a stencil's function gets in place of an array and which records its arithmetic."""

import inspect
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NoReturn

import numpy as np
from numpy.typing import DTypeLike

from volkit import checks
from volkit.errors import InputAttributeError, InputError, InputTypeError
from volkit.stencils.graph import operations
from volkit.stencils.graph.nodes import MAX_RADIUS, SIZES, Node, constant, constant_value, node
from volkit.stencils.graph.value_types import MAX_NUMBER_BITS
from volkit.stencils.tracing import complex_arithmetic
from volkit.stencils.tracing.complex_arithmetic import Complex
from volkit.stencils.tracing.context import traced_ndim
from volkit.stencils.tracing.object_arrays import checked_numpy_caller

_MAX_MULTIPLIED_POWER = 16  # whole powers up to this one become multiplications

_CHANGED_IN_PLACE = (
    "This value was changed in place under another name, as by f *= 0.5 or total += u. In a stencil, "
    "make a new value instead: f = 0.5 * f, or start from total = u.copy()."
)
_NEEDS_REAL = "{} takes real values, not complex ones. Use .real, .imag, abs(value) or np.angle(value)."
TAKEN_AS_ARRAY = (
    "A stencil computes one voxel, so neither np.asarray nor a function of whole arrays works in it. Use the "
    "value itself, as in u.mean(), vk.fd.laplacian(u) or u[0, 0, 1]; or filter before the call."
)


def _operator(name: str, reflected: bool = False) -> Callable[..., "Tracer"]:
    def method(*operands: object) -> "Tracer":
        if len(operands) > 2:
            raise InputTypeError("In a stencil, pow takes no modulus. Write a**b % m.")
        result = apply(name, *(operands[::-1] if reflected else operands))
        # NumPy's sum, product and mean of a list of bools are no bools.
        if result.varies and checked_numpy_caller():
            return Tracer(result.content)
        return result

    return method


def _in_place(name: str) -> Callable[["Tracer", object], "Tracer"]:
    def method(self: "Tracer", other: object) -> "Tracer":
        result = apply(name, self, other)
        # NumPy would change the value under all its names, and Python only under this one. Either may be
        # what the user means, so the other names are refused. Numbers never change in place.
        if self.varies:
            self.content = _CHANGED_IN_PLACE
        return result

    return method


def _reduction(name: str) -> Callable[..., "Tracer"]:
    def method(a: object, *arguments: object, **options: object) -> "Tracer":
        if any(each is not None for each in (*arguments, *options.values())):
            raise InputTypeError(
                f"In a stencil, {name} is over the whole grid, and takes no axis or other option. "
                "For neighbours, use offsets such as u[0, 0, 1]."
            )
        return _reduced(name, as_tracer(a))

    return method


class Tracer:
    """A field, a number or an expression of them, at the voxel being written.

    Operators and NumPy's element-wise functions add nodes to the graph, and indexing shifts it to a
    neighbour. `boolean` marks what NumPy would hold as bools: it counts as a number, yet `&`, `|` and `~`
    are logic on it. `content` is the node, the parts of a complex value, or for a value that must not be
    used the reason.
    """

    def __init__(self, content: Node | Complex | str, boolean: bool = False) -> None:
        self.content = content
        self.boolean = boolean or (isinstance(content, Node) and content.kind == "b")

    @property
    def node(self) -> Node:
        if isinstance(self.content, str):
            raise InputTypeError(self.content)
        if isinstance(self.content, Complex):
            raise InputTypeError(_NEEDS_REAL.format("This"))
        return self.content

    @property
    def is_complex(self) -> bool:
        return isinstance(self.content, Complex)

    @property
    def varies(self) -> bool:
        return self.real.node.varies or (self.is_complex and self.imag.node.varies)

    @property
    def real(self) -> "Tracer":
        return as_tracer(self.content.real if isinstance(self.content, Complex) else self).copy()

    @property
    def imag(self) -> "Tracer":
        return (
            as_tracer(self.content.imag).copy() if isinstance(self.content, Complex) else _full_like(self, 0)
        )

    def conj(self) -> "Tracer":
        return apply("conjugate", self)

    def by_parts(self, function: Callable[["Tracer"], "Tracer"]) -> "Tracer":
        """Applies a linear function of real values."""
        return complex_tracer(function(self.real), function(self.imag)) if self.is_complex else function(self)

    def __getitem__(self, offset: object) -> "Tracer":
        if self.is_complex:
            return self.by_parts(lambda part: part[offset])
        offsets, ndim = offset if isinstance(offset, tuple) else (offset,), traced_ndim.get()
        count = ("one whole-number offset", "two whole-number offsets", "three whole-number offsets")[
            ndim - 1
        ]
        if any(isinstance(step, slice) or step is Ellipsis for step in offsets):
            raise InputTypeError(
                f"Indices in a stencil are {count}, not slices: u[{'2:, 1:-1, 1:-1'[: 6 * ndim - 4]}] "
                f"becomes u[{'1, 0, 0'[: 3 * ndim - 2]}], and boundary= takes care of the faces."
            )
        if not all(isinstance(step, numbers.Integral) for step in offsets):
            raise InputTypeError(
                f"Indices in a stencil are {count}, not {offset!r}. "
                "To pass an offset as an argument, name it in @vk.stencil(static=...), or use vk.sample."
            )
        if len(offsets) != ndim:
            raise InputTypeError(
                f"The fields have {ndim} axes, so indices are {count}, not {offset!r}. "
                "To make a problem three-dimensional, give an array more axes, as in u[None]."
            )
        z, y, x = (0,) * (3 - ndim) + tuple(map(int, offsets))
        if (radius := max(abs(z), abs(y), abs(x))) > MAX_RADIUS:
            raise InputError(f"A stencil may reach {MAX_RADIUS} voxels, not {radius}. Apply it in passes.")
        # A number is the same everywhere, but a simulation must see that it is read as a field would be.
        is_idle = not radius or self.node.operation == "constant"
        shifted = self.node if is_idle else node("shift", self.node, detail=(z, y, x), kind=self.node.kind)
        return Tracer(shifted, self.boolean)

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

    def __format__(self, specification: str) -> str:
        return self._no_python_value() if specification else repr(self)

    def __len__(self) -> NoReturn:
        raise InputTypeError("In a stencil a field stands for one voxel, and has no len. Use vk.size(0).")

    def __matmul__(self, other: object) -> NoReturn:
        raise _unsupported("@")

    __rmatmul__ = __matmul__

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        """Returns an array that cannot be used, since its sum or its neighbours would be those of one voxel.

        NumPy asks for this also when it makes an array of a list, but then it keeps the tracers themselves.
        """
        if self.real.node.kind == "b":
            raise InputTypeError(
                "In a stencil, NumPy cannot make an array of conditions. Count them with Python's sum(...) "
                "or after .astype(float), and join them with & and |."
            )
        if dtype is not None and dtype != np.dtype(object):
            raise InputTypeError(
                f"In a stencil, NumPy cannot make a number or an array of {dtype} from a traced value. "
                "Use its own method, as in u.astype(np.float32); for a table, write np.take(table, index)."
            )
        if self.varies:
            checked_numpy_caller()
        array = np.empty((), object)
        array[()] = Tracer(TAKEN_AS_ARRAY) if self.varies else self
        return array

    @property
    def dtype(self) -> np.dtype:
        """Only that of bools is known, since one trace serves fields of all other types."""
        if not self.boolean:
            raise AttributeError
        return np.dtype(bool)

    def __getattr__(self, name: str) -> Callable[..., "Tracer"]:
        # np.vdot and np.vecdot would sum a list over the grid. Asking for this method is their only trace.
        if name == "conjugate" and self.varies and not (self.is_complex or checked_numpy_caller()):
            raise InputTypeError(
                "In a stencil, vdot and vecdot take no list of fields, and a field has no conjugate(). "
                "Write out the products, as in a * c + b * d, and add .sum() for one number."
            )
        # On an array of objects, np.sqrt calls each one's method of that name.
        if name in operations.BUILTINS or name in _REWRITES:
            return partial(apply, name, self)
        raise InputAttributeError(
            f"In a stencil a field stands for one voxel, and has no {name!r}. It has sum, mean, min and max, "
            "and vk.size gives the grid's shape. Pass anything else as an argument."
        )

    def copy(self, order: object = None) -> "Tracer":
        return Tracer(self.content if self.is_complex else self.node, self.boolean)

    def astype(
        self,
        dtype: DTypeLike,
        order: object = None,
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> "Tracer":
        """Converts between conditions, integers and floats. All of a stencil's floats have one precision."""
        _check_defaults("astype", casting=None if casting == "unsafe" else casting)
        if np.dtype(dtype).kind == "c":
            return complex_tracer(self.real, self.imag)
        dtype = checks.voxel_dtype(dtype)
        if dtype.kind == "b":
            return Tracer(_mask_node(self))
        value = number_node(self)
        return Tracer(node("to_float", value) if dtype.kind == "f" else node("cast", value, detail=dtype))

    def __round__(self, decimals: int = 0) -> "Tracer":
        return _round(self, decimals)

    def __divmod__(self, other: object) -> tuple["Tracer", "Tracer"]:
        return self // other, self % other

    def __rdivmod__(self, other: object) -> tuple["Tracer", "Tracer"]:
        return other // self, other % self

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
        name = f"{function.__module__.replace('numpy', 'np', 1)}.{function.__name__}"
        if (own := _ARRAY_FUNCTIONS.get(function)) is None:
            raise _unsupported(name)
        try:
            inspect.signature(own).bind(*args, **kwargs)
        except TypeError as error:
            raise InputTypeError(f"In a stencil, {name} does not take these arguments: {error}.") from None
        return own(*args, **kwargs)

    def clip(self, min: object = None, max: object = None, out: object = None, **options: object) -> "Tracer":
        _check_defaults("clip", **options)
        return _clip(self, min, max, out)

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
    __lshift__, __rlshift__ = _operator("left_shift"), _operator("left_shift", True)
    __rshift__, __rrshift__ = _operator("right_shift"), _operator("right_shift", True)
    __iadd__, __isub__, __imul__ = _in_place("add"), _in_place("subtract"), _in_place("multiply")
    __itruediv__, __ifloordiv__ = _in_place("divide"), _in_place("floor_divide")
    __imod__, __ipow__ = _in_place("remainder"), _in_place("power")
    __iand__, __ior__, __ixor__ = _in_place("bitwise_and"), _in_place("bitwise_or"), _in_place("bitwise_xor")
    __ilshift__, __irshift__ = _in_place("left_shift"), _in_place("right_shift")
    __neg__, __pos__ = _operator("negative"), _operator("positive")
    __abs__, __invert__ = _operator("absolute"), _operator("invert")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]
    sum, mean, min, max, any, all = map(_reduction, ("sum", "mean", "min", "max", "any", "all"))


def grid_axis(axis: object) -> int:
    """Returns an axis of the problem as one of the graph's: 0, 1 or 2. A negative one counts from the end."""
    number, ndim = checks.integer("axis", axis), traced_ndim.get()
    if not -ndim <= number < ndim:
        choices = ("0, since the fields have one axis", "0 or 1, since the fields have two axes")
        raise InputError(f"axis is {(*choices, '0, 1 or 2, for z, y or x')[ndim - 1]}, not {axis}.")
    return 3 - ndim + number % ndim


def as_tracer(operand: object) -> Tracer:
    """Returns a tracer as it is, and a plain number as a constant."""
    if isinstance(operand, np.ndarray) and operand.dtype == object and operand.ndim == 0:
        operand = operand.item()
    if isinstance(operand, Tracer):
        return operand
    if checks.is_number(operand):
        kind = np.asarray(operand).dtype.kind
        if type(operand) is int and operand.bit_length() <= MAX_NUMBER_BITS:
            return Tracer(constant(operand))
        return Tracer(constant(int(operand) if kind in "biu" else float(operand)), kind == "b")
    if isinstance(operand, complex | np.complexfloating):
        return complex_tracer(float(operand.real), float(operand.imag))
    if isinstance(operand, tuple | list):
        raise InputTypeError("Compute with components one by one, as in [dt * each for each in velocity].")
    raise InputTypeError(
        f"A stencil computes with its arguments and numbers, not with a {type(operand).__name__}. "
        "Pass arrays and fields as arguments."
    )


def complex_tracer(real: object, imag: object) -> Tracer:
    """Returns the complex value with these parts, which are floats whatever they were."""

    def part(value: object) -> object:
        own = number_node(value)
        if (known := constant_value(own)) is not None:
            return float(known)
        return Tracer(
            own if own.operation in ("field", "stage", "number", "to_float") else node("to_float", own)
        )

    return Tracer(Complex(part(real), part(imag)))


def _applied_to_complex(name: str, values: Sequence[Tracer]) -> Tracer:
    if name not in complex_arithmetic.FUNCTIONS:
        raise InputTypeError(_NEEDS_REAL.format(f"np.{name}"))
    parts = [(each if each.is_complex else complex_tracer(each, 0)).content for each in values]
    result = complex_arithmetic.FUNCTIONS[name](*parts)
    return complex_tracer(*result) if isinstance(result, Complex) else as_tracer(result)


def number_node(operand: object) -> Node:
    """Returns an operand's graph as a number, in which a condition counts as 0 or 1."""
    expression = as_tracer(operand).node
    return node("to_number", expression) if expression.kind == "b" else expression


def _mask_node(operand: object) -> Node:
    """Returns an operand's graph as a condition, which holds where a number is not 0."""
    expression = as_tracer(operand).node
    return expression if expression.kind == "b" else node("not_equal", expression, constant(0))


def apply(name: str, *operands: object) -> Tracer:
    """Records NumPy's function `name` on tracers and numbers."""
    values = [as_tracer(operand) for operand in operands]
    if any(value.is_complex for value in values):
        return _applied_to_complex(name, values)
    are_bools = all(value.boolean for value in values)
    if name in _ON_BOOLEANS and are_bools:
        name = _ON_BOOLEANS[name]
    elif name in _ON_MASKS and all(value.node.kind == "b" for value in values):
        name = _ON_MASKS[name]
    if name in operations.LOGIC or name == "logical_not":
        return Tracer(node(name, *map(_mask_node, values)))
    if name in _REWRITES:
        return _REWRITES[name](*(Tracer(number_node(value)) for value in values))
    if not any(name in table for table in _NATIVE_OPERATIONS):
        raise _unsupported(f"np.{name}" if hasattr(np, name) else name)
    return Tracer(node(name, *map(number_node, values)), are_bools and name in _KEEPING_BOOLS)


def _unsupported(name: str) -> InputTypeError:
    return InputTypeError(
        f"{name} does not work in a stencil, which computes one voxel. Use element-wise functions "
        "(np.where, np.sqrt, np.clip...), and offsets for neighbours: np.roll(u, -1, 2) is u[0, 0, 1]."
    )


def _check_defaults(name: str, **options: object) -> None:
    """Refuses those of a NumPy function's options that are not None."""
    if given := [option for option, value in options.items() if value is not None]:
        raise InputTypeError(
            f"In a stencil, {name} takes no {given[0]}=. It gives a new value at each voxel."
        )


def _power(base: Tracer, exponent: Tracer) -> Tracer:
    """Records a power, as a square root or as multiplications if the exponent is a suitable constant."""
    known = math.nan if (value := constant_value(exponent.node)) is None else float(value)
    if known == 0.5:
        return apply("sqrt", base)
    if not (known.is_integer() and abs(known) <= _MAX_MULTIPLIED_POWER):
        return Tracer(node("power", base.node, exponent.node))
    if known < 0 or isinstance(value, float):
        base = base.astype(float)
    if known < 0:
        return 1 / base ** -int(known)
    if known < 2:
        return base if known else _full_like(base, 1)
    root = base ** (int(known) // 2)
    return root * root * base if known % 2 else root * root


def _where(condition: object, *choices: object) -> Tracer:
    if len(choices) != 2:
        raise InputTypeError("In a stencil, np.where takes a condition and two values.")
    a, b = map(as_tracer, choices)
    if a.is_complex or b.is_complex:
        return complex_tracer(_where(condition, a.real, b.real), _where(condition, a.imag, b.imag))
    return Tracer(
        node("where", _mask_node(condition), number_node(a), number_node(b)), a.boolean and b.boolean
    )


def _select(condlist: Sequence[object], choicelist: Sequence[object], default: object = 0) -> Tracer:
    if not len(condlist) == len(choicelist) > 0:
        raise InputError("np.select takes one or more conditions, and as many choices.")
    result = as_tracer(default)
    for condition, choice in reversed([*zip(condlist, choicelist, strict=True)]):
        result = _where(condition, choice, result)
    return result


def _nan_to_num(
    x: Tracer, copy: bool = True, nan: object = 0.0, posinf: object = None, neginf: object = None
) -> Tracer:
    _check_defaults("nan_to_num", copy=None if copy else False)
    if x.is_complex:
        return x.by_parts(lambda part: _nan_to_num(part, True, nan, posinf, neginf))
    # The float next to an infinity is the largest one, in any precision.
    high, low = (apply("nextafter", x, 0.0) if given is None else given for given in (posinf, neginf))
    return _select([apply("isnan", x), x == math.inf, x == -math.inf], [nan, high, low], x)


def _clip(
    a: object,
    a_min: object = None,
    a_max: object = None,
    out: object = None,
    *,
    min: object = None,
    max: object = None,
) -> Tracer:
    _check_defaults("clip", out=out)
    for name, limit in (("maximum", a_min), ("maximum", min), ("minimum", a_max), ("minimum", max)):
        a = a if limit is None else apply(name, a, limit)
    return as_tracer(a).copy()


def _full_like(
    a: object,
    fill_value: object,
    dtype: DTypeLike | None = None,
    order: object = None,
    subok: bool = True,
    shape: object = None,
    device: object = None,
) -> Tracer:
    """Records a value in the shape and the type of `a`, which are known only once the arguments' are."""
    _check_defaults("a function such as np.zeros_like", shape=shape)
    model, fill = as_tracer(a), as_tracer(fill_value)
    model = model if dtype is None else model.astype(dtype)
    if model.is_complex:
        floats = model.real.astype(float)
        return complex_tracer(_full_like(floats, fill.real), _full_like(floats, fill.imag))
    if model.boolean:
        known = constant_value(fill.node)
        fill = fill.astype(bool) if known is None else as_tracer(bool(known))
    return Tracer(node("like", number_node(fill), number_node(model)), model.boolean)


def _round(a: Tracer, decimals: int = 0, out: object = None) -> Tracer:
    _check_defaults("round", out=out)
    return apply("rint", a * 10.0**decimals) / 10.0**decimals if decimals else apply("rint", a)


def _reduced(name: str, value: Tracer) -> Tracer:
    """Records a reduction over the whole grid. As in NumPy, that of a number is the number."""
    if value.is_complex and name in ("sum", "mean"):
        return value.by_parts(partial(_reduced, name))
    if name in ("any", "all"):
        return _reduced("max" if name == "any" else "min", value.astype(bool))
    if name in ("min", "max"):
        extreme = node("reduce", number_node(value), detail=name) if value.node.varies else number_node(value)
        return Tracer(extreme) != 0 if value.node.kind == "b" else Tracer(extreme, value.boolean)
    if not value.node.varies:
        return Tracer(number_node(value))
    if name == "mean":
        z, y, x = (Tracer(node("number", detail=size)) for size in SIZES)
        return _reduced("sum", Tracer(node("broadcast", number_node(value)))) / (z * y * x)
    # If the value turns out to be a profile, these conditions pick one of its copies.
    firsts = (node("equal", node("index", detail=axis), constant(0)) for axis in range(3))
    return Tracer(node("reduce", number_node(value), *firsts, detail=name))


def implements(function: object) -> Callable[[Callable[..., Tracer]], Callable[..., Tracer]]:
    """Returns a decorator that makes its function stand for NumPy's in stencils."""
    return lambda own: _ARRAY_FUNCTIONS.setdefault(function, own)


_NATIVE_OPERATIONS = (
    operations.ARITHMETIC,
    operations.MASKS,
    operations.BUILTINS,
    operations.HELPERS,
    operations.BITWISE,
    ("negative", "invert"),
)

_ON_BOOLEANS = {
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "logical_xor",
    "invert": "logical_not",
}

# As in NumPy, arithmetic on two conditions is logic.
_ON_MASKS = {
    **dict.fromkeys(("add", "maximum", "fmax"), "logical_or"),
    **dict.fromkeys(("multiply", "minimum", "fmin"), "logical_and"),
}
_KEEPING_BOOLS = frozenset({*_ON_MASKS, "absolute"})

# These functions are written in terms of others.
_REWRITES: dict[str, Callable[..., Tracer]] = {
    "power": _power,
    "float_power": lambda a, b: _power(a.astype(float), b),
    "positive": lambda a: a,
    "conjugate": lambda a: a,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "deg2rad": lambda a: a * (math.pi / 180),
    "radians": lambda a: a * (math.pi / 180),
    "rad2deg": lambda a: a * (180 / math.pi),
    "degrees": lambda a: a * (180 / math.pi),
    "heaviside": lambda a, at_zero: _where(a == 0, at_zero, apply("maximum", apply("sign", a), 0)),
}

_ARRAY_FUNCTIONS: dict[object, Callable[..., Tracer]] = {
    np.real: lambda val: val.real,
    np.imag: lambda val: val.imag,
    np.angle: lambda z, deg=False: apply("arctan2", z.imag, z.real) * (180 / math.pi if deg else 1),
    np.select: _select,
    np.sinc: lambda x: _where(x == 0, 1.0, apply("sin", math.pi * x) / (math.pi * x)),
    np.nan_to_num: _nan_to_num,
    np.where: _where,
    np.clip: _clip,
    np.round: _round,
    np.around: _round,
    np.copy: lambda a, order=None, subok=False: a.copy(),
    np.zeros_like: lambda a, *arguments, **options: _full_like(a, 0, *arguments, **options),
    np.ones_like: lambda a, *arguments, **options: _full_like(a, 1, *arguments, **options),
    np.full_like: _full_like,
    **{getattr(np, name): getattr(Tracer, name) for name in ("sum", "mean", "min", "max", "any", "all")},
    np.amin: Tracer.min,
    np.amax: Tracer.max,
}
