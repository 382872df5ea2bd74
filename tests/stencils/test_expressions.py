import math
import operator

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from scipy import ndimage, special

import volkit as vk
from tests.stencils.reference import PATHS, RULES, extended, interior, noise

REACH = 6

# All are continuous and grow slowly, so rounding stays small however they are nested.
UNARY = {
    "negative": np.negative,
    "abs": abs,
    "sin": np.sin,
    "tanh": np.tanh,
    "root": lambda a: np.sqrt(1 + a * a),
    "clip": lambda a: np.clip(a, -0.5, 0.25),
}
BINARY = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / (1 + b**2),
    "min": np.minimum,
    "where": lambda a, b: np.where((a > b) & ~(a < b), a, b),
}


def offsets(reach):
    return st.tuples(*[st.integers(-reach, reach)] * 3)


leaves = st.one_of(
    st.tuples(st.sampled_from("uv"), offsets(3)),
    st.tuples(st.sampled_from("uv"), offsets(1)),
    st.tuples(st.just("number")),
    st.tuples(st.just("constant"), st.floats(-2, 2, width=16)),
)
trees = st.recursive(
    leaves,
    lambda parts: (
        st.tuples(st.sampled_from(sorted(BINARY)), parts, parts)
        | st.tuples(st.sampled_from(sorted(UNARY)), parts)
    ),
    max_leaves=6,
)


def evaluate(tree, names, shift):
    kind, *parts = tree
    if kind in ("u", "v"):
        return shift(names[kind], parts[0])
    if kind in ("number", "constant"):
        return parts[0] if parts else names[kind]
    return (UNARY | BINARY)[kind](*(evaluate(part, names, shift) for part in parts))


def rolled(array, offset):
    return np.roll(array, np.negative(offset), (0, 1, 2))


@pytest.mark.parametrize("path", PATHS)
@seed(7)
@settings(
    max_examples=10,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(
    first=trees,
    second=trees,
    moved=offsets(2),
    shape=st.tuples(st.integers(1, 9), st.integers(1, 19), st.integers(1, 41)),
    rules=st.tuples(st.sampled_from(RULES), st.sampled_from(RULES)),
)
def test_random_expressions_agree_with_numpy(path, first, second, moved, shape, rules):
    def outputs(u, v, number, shift):
        a, b = (evaluate(tree, {"u": u, "v": v, "number": number}, shift) for tree in (first, second))
        return shift(a + u, moved) - b, b * v

    u, v = noise(shape), noise(shape, seed=1)
    traced = vk.stencil(lambda u, v, number: outputs(u, v, number, lambda value, offset: value[offset]))
    results = traced(u, v, 0.75, boundary=dict(zip("uv", rules, strict=True)), path=path)
    wide = (extended(each.astype(float), REACH, rule) for each, rule in zip((u, v), rules, strict=True))
    for result, answer in zip(results, outputs(*wide, 0.75, rolled), strict=True):
        np.testing.assert_allclose(result, interior(answer, REACH), rtol=1e-4, atol=1e-5)


def every_function(a, b):
    one = (
        "sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arctanh exp exp2 expm1 log log2 log10 log1p"
    )
    one += (
        " sqrt cbrt square reciprocal floor ceil trunc rint sign isnan isinf isfinite signbit deg2rad round"
    )
    two = "arctan2 hypot power minimum maximum fmin fmax fmod remainder floor_divide copysign heaviside"
    two += " less_equal not_equal logical_xor"
    return [
        *(getattr(np, name)(a) for name in one.split()),
        *(getattr(np, name)(a, b) for name in two.split()),
        special.erf(a),
        (a > 0).astype(float) + (b > 0),
        a**-3,
        2**a,
        1 - (a - (b - a)),
        a / (b * a),
        -(-a),  # noqa: B002
    ]


def test_numpy_functions_mean_what_they_do_in_numpy():
    values = np.array([-2.5, -1, -0.3, 0, 0.6, 1, 1.5, 7, np.inf, np.nan], np.float32)
    a, b = (each[None].copy() for each in np.meshgrid(values, values))
    with np.errstate(all="ignore"):
        answers = every_function(a, b)
    for number, result in enumerate(vk.stencil(every_function)(a, b)):
        np.testing.assert_allclose(result, answers[number], rtol=3e-6, atol=1e-7, err_msg=f"output {number}")


@pytest.mark.parametrize("path", PATHS)
def test_indices_and_broadcast_profiles(path):
    @vk.stencil
    def mix(u, along_z, along_x):
        position = 100 * vk.index(0) + 10 * vk.index(1)[0, 1, 0] + vk.index(2) + vk.step_index()
        return u + along_z[1, 0, 1] * along_x[0, 1, -1] + position

    u, along_z, along_x = noise((4, 5, 11)), noise((4, 1, 1)), noise((11,))
    z, y, x = np.indices(u.shape)
    answer = u + np.roll(along_z, -1, 0) * np.roll(along_x, 1) + 100 * z + 10 * (y + 1) + x
    np.testing.assert_allclose(mix(u, along_z, along_x, boundary="wrap", path=path), answer, atol=1e-4)


def test_stencils_call_stencils():
    ahead = vk.stencil(lambda u: u[0, 0, 1] - u)
    twice = vk.stencil(lambda u: ahead(ahead(u)))
    u = noise((2, 3, 9))
    np.testing.assert_allclose(twice(u)[..., :-2], np.diff(u, 2), atol=1e-6)


def test_common_subexpressions_are_computed_once():
    both = vk.stencil(lambda u: (np.exp(u + 1) * 2, np.exp(u + 1) - 3))
    assert both.plan(noise((2, 3, 4))).source.count("exp(") == 1


def test_numbers_and_shapes_need_no_new_build_but_static_arguments_do():
    @vk.stencil(static=("r",))
    def scaled(u, factor, r):
        return factor * u[0, 0, r]

    cases = ((2, 3, 4), 1.0, 1), ((9, 7, 12), 2, 1), ((2, 3, 4), 1.0, 2)
    first, second, third = (scaled.plan(noise(shape), factor, r).source for shape, factor, r in cases)
    assert first == second != third


def test_traced_values_may_be_put_in_an_array():
    u = noise((3, 4, 5))
    squares = vk.stencil(lambda u: (np.array([u.copy(), 2 * u]) ** 2).sum(axis=0))
    np.testing.assert_allclose(squares(u), 5 * u**2, rtol=1e-6)


def habits(u, v, k):
    pair = np.array([u, v])
    return (
        *np.sqrt(abs(pair)),
        np.sum([u, v], axis=0) * np.sum([k, k]),
        np.linalg.norm([u, v], axis=0),
        np.std(pair, axis=0),
        u.astype(np.float32, copy=False).copy(order="C"),
        np.clip(u, 0, 1, out=None),
        divmod(2, abs(u) + 1)[1],
        np.full_like(u, 2.5, shape=None) + np.zeros_like(u, order="K"),
    )


def test_numpy_habits_give_numpys_answers():
    u, v = noise((2, 3, 4)), noise((2, 3, 4), seed=1)
    np.testing.assert_allclose(vk.stencil(habits)(u, v, 0.5), habits(u, v, 0.5), atol=1e-6)


def test_a_filled_grid_is_uniform_whatever_its_model():
    found = []
    vk.stencil(lambda u: found.extend(vk.is_uniform(np.full_like(u, each)) for each in (2, u)) or u).plan(
        noise((2, 3, 4))
    )
    assert found[:2] == [True, False]


def test_a_captured_number_is_followed_and_builds_only_once_more(monkeypatch):
    u, settings, sources = noise((3, 4, 5)), {"gain": 2.0}, []
    scaled = vk.stencil(lambda u: settings["gain"] * u + OFFSET)  # noqa: F821
    for gain, offset in (2.0, 1.0), (3.0, 5.0), (4.0, 6.0):
        settings["gain"] = gain
        monkeypatch.setitem(globals(), "OFFSET", offset)
        np.testing.assert_allclose(scaled(u), gain * u + offset, rtol=1e-6)
        sources.append(scaled.plan(u).source)
    assert sources[1] == sources[2]


def test_arithmetic_among_numbers_has_double_precision():
    u, h, m = noise((2, 3, 4)), 1.0546e-34, 1.44e-37
    np.testing.assert_allclose(
        vk.stencil(lambda u, h, m: u * (h**2 / m / h))(u, h, m), u * (h / m), rtol=1e-6
    )


def test_a_value_may_change_in_place_under_its_only_name():
    @vk.stencil
    def total(u):
        result = u.copy()
        for step in (-1, 1):
            result += u[0, 0, step]
        return result

    u = noise((2, 3, 4))
    np.testing.assert_allclose(total(u), ndimage.correlate1d(u, [1, 1, 1]), atol=1e-6)


def test_argument_names_stay_out_of_the_way_of_the_source():
    clash = vk.stencil(lambda float, grid, größe, out0: float + grid * größe - out0)
    u = noise((2, 3, 4))
    np.testing.assert_allclose(clash(u, u, 2.0, u), 2 * u, atol=1e-6)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda u: u if u > 0 else -u, "np.where"),
        (lambda u: max(u, 0), "np.maximum"),
        (lambda u: (u > 0) and (u < 1), "np.where"),
        (lambda u: math.sqrt(u), "np.sqrt"),
        (lambda u: u[0, 1], "three whole-number offsets"),
        (lambda u: u[1:, :, :], "three whole-number offsets"),
        (lambda u: np.cumsum(u), "does not work in a stencil"),
        (lambda u: u.sum(axis=0), "over the whole grid"),
        (lambda u: u + 0.1 * ndimage.laplace(u), "function of whole arrays"),
        (lambda u: ndimage.gaussian_filter(u, 1), "function of whole arrays"),
        (lambda u: vk.ndimage.laplace(u), "function of whole arrays"),
        (lambda u: u - u.std(), "has no 'std'"),
        (lambda u: u - np.asarray(u).mean(), "np.asarray"),
        (lambda u: np.sum([u > 0, u[0, 0, 1] > 0], axis=0), "array of conditions"),
        (lambda u: [operator.imul(u, 0.5), u][1], "changed in place"),
        (lambda u: u + np.random.default_rng().normal(), "something else at each call"),
        (lambda u: vk.stage(u, like=u + 1), "like must have a boundary rule"),
        (lambda u: vk.stage(u, like=u, boundary="wrap"), "Give one"),
        (lambda u: u + np.ones(3), "as arguments"),
        (lambda u: u & u, "Compare first"),
        (lambda u: u[0, 0, 33], "reach 32"),
        (lambda u: np.sum([u, 2 * u]), "axis=0"),
        (lambda u: np.sum([u]), "axis=0"),
        (lambda u: np.mean([u, 2 * u], axis=-1), "axis=0"),
        (lambda u: np.array([u, 2 * u]).sum(), "axis=0"),
        (lambda u: np.linalg.norm([u, 2 * u]), "axis=0"),
        (lambda u: np.vdot([u, 2 * u], [u, u]), "Write out the products"),
        (lambda u: np.vecdot([u, 2 * u], [u, u]), "Write out the products"),
        (lambda u: np.max([u, 2 * u]), "np.maximum"),
        (lambda u: np.max([u, 2 * u], axis=0), "np.maximum"),
        (lambda u: np.any([u, 2 * u], axis=0), "Join conditions"),
        (lambda u: np.float32(u), "astype"),
        (lambda u: np.array([u, u], float), "astype"),
        (lambda u: u.astype(int, casting="safe"), "takes no casting="),
        (lambda u: u.clip(0, 1, out=u), "takes no out="),
        (lambda u: np.round(u, out=u), "takes no out="),
        (lambda u: np.clip(u, 0, 1, casting="unsafe"), "np.clip does not take"),
        (lambda u: np.zeros_like(u, shape=3), "takes no shape="),
        (lambda u: len(u), "vk.size"),
        (lambda u: u @ u, "@ does not work"),
        (lambda u: pow(u, 2, 3), "no modulus"),
        (lambda u: f"{u:.2f}", "no Python value"),
        (lambda u: u.dtype, "has no 'dtype'"),
        (lambda u: np.linalg.norm(u), "np.linalg.norm does not work"),
        (lambda u: special.gamma(u), "^gamma does not work"),
        (lambda u: None, "returns nothing"),
    ],
)
def test_what_cannot_be_traced_is_explained(function, message):
    with pytest.raises(vk.VolkitError, match=message):
        vk.stencil(function)(noise((2, 3, 4)))


@pytest.mark.parametrize("function", [np.sin, np.cos, np.tan])
def test_a_huge_angle_does_not_spoil_its_neighbours(function):
    angles = np.float32([5.4e-5, 1e-3, 0.1, 1, 100, -3e-7, 2, 1e20])
    result = vk.stencil(lambda u: function(u))(angles)
    np.testing.assert_allclose(result, function(angles.astype(float)), rtol=1e-5)
