"""The operations that a stencil may use, by NumPy's names, and how OpenCL C writes them."""

ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}

CHOICES = ("where", "minimum", "maximum", "fmin", "fmax")  # each gives one of its operands
COMPARISONS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}

LOGIC = {"logical_and": "&", "logical_or": "|", "logical_xor": "^"}

TESTS = ("isnan", "isinf", "isfinite", "signbit")

# These operations give a mask rather than a number.
MASKS = frozenset({*COMPARISONS, *LOGIC, *TESTS, "logical_not"})

_SAME_NAME = """cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs floor fmax fmin fmod hypot
    log log10 log1p log2 nextafter rint sin sinh sqrt tan tanh trunc"""

TRIGONOMETRY = frozenset({"sin", "cos", "tan"})  # trigonometry.cl guards these

BUILTINS = {
    **{name: name for name in _SAME_NAME.split()},
    **{f"arc{name}": f"a{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tan2", "tanh")},
    **{name: f"np_{name}" for name in TRIGONOMETRY},
    "absolute": "fabs",
    "power": "pow",
}

BITWISE = {
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
    "left_shift": "<<",
    "right_shift": ">>",
}

# These functions are missing from OpenCL, or differ from NumPy's in NaNs or signs. Each entry has the
# parameters and the body of a replacement.
HELPERS = {
    "minimum": ("vec a, vec b", "return select(b, a, (mask)((a < b) | isnan(a)));"),
    "maximum": ("vec a, vec b", "return select(b, a, (mask)((a > b) | isnan(a)));"),
    "sign": ("vec a", "return select(sign(a), a, (mask)(isnan(a)));"),
    "remainder": (
        "vec a, vec b",
        "const vec r = fmod(a, b); return select(r, r + b, (mask)((r != 0) & ((r < 0) ^ (b < 0))));",
    ),
    "floor_divide": (
        "vec a, vec b",
        "const vec r = fmod(a, b), q = rint((a - r) / b); "
        "return select(select(q, q - 1, (mask)((r != 0) & ((r < 0) ^ (b < 0)))), a / b, (mask)(b == 0));",
    ),
    "to_number": ("mask a", "return select((vec)(0), (vec)(1), a);"),
}

# These are the bodies for integers `a` and `b` of the type T. As in NumPy, a divisor of zero gives zero.
_DIVISION = (
    "const T d = b == 0 ? (T)(1) : b, r = a % d, down = (r != 0) & ((r < 0) ^ (d < 0)) ? (T)(1) : (T)(0);"
)
INTEGER_HELPERS = {
    "minimum": "return min(a, b);",
    "maximum": "return max(a, b);",
    "remainder": f"{_DIVISION} return r + down * d;",
    "fmod": "return a % (b == 0 ? (T)(1) : b);",
    "floor_divide": f"{_DIVISION} return b == 0 ? b : a / d - down;",
}

_FREE = frozenset(
    {"constant", "number", "field", "read", "sum", "shift", "stage", "broadcast", "negative", "absolute"}
) | {"store", "solve"}
_COSTS = {"divide": 10, "sqrt": 10, "lookup": 5, "gather": 12, "sample": 60, "random": 60}
_CHEAP_BUILTINS = frozenset({"ceil", "copysign", "fabs", "floor", "fmax", "fmin", "rint", "trunc"})


def cost(name: str) -> int:
    """Returns roughly how many plain instructions an operation takes."""
    if name in _FREE:
        return 0
    if name in _COSTS:
        return _COSTS[name]
    is_function = name in ("remainder", "floor_divide") or (name in BUILTINS and name not in _CHEAP_BUILTINS)
    return 20 if is_function else 1
