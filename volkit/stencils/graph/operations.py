"""The operations that a stencil may use, by NumPy's names, and how OpenCL C writes them."""

ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}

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
    log log10 log1p log2 rint sin sinh sqrt tan tanh trunc"""

BUILTINS = {
    **{name: name for name in _SAME_NAME.split()},
    **{f"arc{name}": f"a{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tan2", "tanh")},
    "absolute": "fabs",
    "power": "pow",
}

# These functions are missing from OpenCL, or differ from NumPy's in NaNs or signs. Each entry has the
# parameters and the body of a replacement.
HELPERS = {
    "minimum": ("vec a, vec b", "return select(b, a, (a < b) | isnan(a));"),
    "maximum": ("vec a, vec b", "return select(b, a, (a > b) | isnan(a));"),
    "sign": ("vec a", "return select(sign(a), a, isnan(a));"),
    "remainder": (
        "vec a, vec b",
        "const vec r = fmod(a, b); return select(r, r + b, (r != 0) & ((r < 0) ^ (b < 0)));",
    ),
    "floor_divide": (
        "vec a, vec b",
        "const vec r = fmod(a, b), q = rint((a - r) / b); "
        "return select(select(q, q - 1, (r != 0) & ((r < 0) ^ (b < 0))), a / b, b == 0);",
    ),
    "to_number": ("mask a", "return select((vec)(0), (vec)(1), a);"),
}
