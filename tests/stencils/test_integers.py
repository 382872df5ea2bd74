"""No integer is rounded by being compared, chosen, shifted or masked."""

import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.stencils.reference import PATHS


def labels(dtype, seed=0):
    """Returns values near both ends of a type, which differ only in their lowest bits."""
    limits, random = np.iinfo(dtype), np.random.default_rng(seed)
    near = random.integers(0, 4, (3, 5, 19)).astype(dtype)
    return np.where(random.random(near.shape) < 0.7, limits.max - near, limits.min + near)


def operations(a, b):
    chosen = np.where(a > b, a, 7)
    return a == b, a < b, chosen, np.minimum(a, b), a >> 3, a & 0xFF, a ^ b, ~a, a // 7, a % 7


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_wide_integers_give_numpys_answers(dtype, either_kind):
    a = labels(dtype)
    results = vk.stencil(lambda a: operations(a, a[0, 0, 1]))(a, boundary="wrap", device=either_kind)
    for result, expected in zip(results, operations(a, np.roll(a, -1, 2)), strict=True):
        assert result.tolist() == expected.tolist()


@pytest.mark.parametrize("path", PATHS)
def test_a_label_beyond_the_faces_and_as_a_number(path):
    a, wall = labels("u4"), 2**32 - 2
    found = vk.stencil(lambda a, k: np.where(a[1, 0, 0] == k, a, 0))(
        a, wall, boundary="constant", cval=wall, path=machine.path_taken(path)
    )
    np.testing.assert_array_equal(
        found, np.where(np.pad(a, 1, constant_values=wall)[2:, 1:-1, 1:-1] == wall, a, 0), strict=True
    )


def test_integers_are_compared_exactly_with_floats_and_other_signs():
    a, b = np.int32([2**24, 2**24 + 1, -1]), np.uint64([2**24, 2**24, 2**64 - 1])
    results = vk.stencil(lambda a, b, c: (a > c, a == c, a < b, a == b))(a, b, np.full(3, 2**24, "f4"))
    assert np.array(results).tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1], [1, 0, 0]]


def test_arithmetic_on_narrow_fields_never_wraps():
    a = np.uint8([0, 200, 255])
    results = vk.stencil(lambda a: (a + a, a - 255, a * a * a * a, a << 4, (a + 100).astype("u1")))(a)
    wide = a.astype(int)
    for result, expected in zip(
        results, (2 * wide, wide - 255, wide**4, 16 * wide, (wide + 100) % 256), strict=True
    ):
        np.testing.assert_array_equal(result, expected.astype("f4"), strict=True)


@pytest.mark.parametrize("restrict", [None, "legacy"])
def test_out_may_hold_integers_that_fit(restrict):
    a, device = np.uint8([[0, 200, 255]] * 2), vk.Device(restrict=restrict)
    assert (
        vk.stencil(lambda a: a > 100)(a, out=np.empty(a.shape, bool), device=device).tolist()
        == (a > 100).tolist()
    )
    with pytest.raises(vk.VolkitError, match="sure to fit"):
        vk.stencil(lambda a: a + 1)(a, out=np.empty_like(a))


def test_the_index_is_exact_on_a_long_axis():
    line = np.zeros(2**24 + 9, bool)
    odd = vk.stencil(lambda u: (vk.index(0) % 2 == 1) & (vk.index(0) < vk.size(0) - 2))(
        line, out=np.empty_like(line)
    )
    assert odd[-9:].tolist() == [False, True] * 3 + [False] * 3


def assert_as_numpy(function, *arguments, **options):
    """Checks that each result has NumPy's values, and its type."""
    results = vk.stencil(function)(*arguments, **options)
    for number, (result, expected) in enumerate(zip(results, function(*arguments), strict=True)):
        np.testing.assert_array_equal(result, expected, strict=True, err_msg=f"output {number}")


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_fmod_and_sign_keep_wide_integers(dtype, either_kind):
    a, b = labels(dtype), labels(dtype, 1) // 1000 + 2
    assert_as_numpy(
        lambda a, b: (np.fmod(a, b), np.fmod(a, 7), np.sign(a), np.sign(a) * (a >> 1)),
        a,
        b,
        device=either_kind,
    )


def test_a_cast_to_a_wide_type_gives_that_type():
    def packed(a, u):
        word = (a.astype(np.uint32) << 24) | a
        return word, ~word, a.astype(np.int64) * (2**40 + 1), ~u.astype(np.uint32), (u > 2).astype(int) << 40

    assert_as_numpy(packed, np.uint8([1, 201, 255]), np.float32([0, 3.7, 2**31]))
    flat = vk.stencil(lambda u: vk.index(0).astype(np.int64) * (2**30 + 1))(np.zeros(5, "f4"))
    np.testing.assert_array_equal(flat, np.arange(5) * (2**30 + 1), strict=True)


def test_a_hash_wraps_as_in_numpy():
    def mixed32(h):
        h = ((h ^ (h >> 16)) * 0x85EBCA6B).astype(np.uint32)
        return h ^ (h >> 13), (h * h * h + 1).astype(np.uint32), (h.astype("i4") ** 3).astype("i4")

    assert_as_numpy(mixed32, labels("u4"))
    assert_as_numpy(lambda h, k: ((h - 1) >> 3, (h * k) ^ (h >> 31)), labels("u8"), 0x9E3779B97F4A7C15)


def test_long_products_of_narrow_fields_and_float_powers_never_wrap():
    a, b = np.uint16([3, 65535]), np.int32([3, 2**30])
    results = vk.stencil(lambda a, b: (a**5, a**4 + a**4, b**3.0, b**-3, np.float_power(b, 3)))(a, b)
    a, b = a.astype(float), b.astype(float)
    np.testing.assert_allclose(results, (a**5, 2 * a**4, b**3, b**-3, b**3), rtol=1e-6)


@pytest.mark.parametrize("fill", [0.0, -1.0, 2.0**30])
def test_a_whole_float_beside_wide_integers_rounds_nothing(fill):
    a = labels("i4")
    chosen = vk.stencil(lambda a, k: (np.where(a > 0, a, k), np.maximum(a, k), a * k))(a, fill)
    np.testing.assert_array_equal(chosen[:2], (np.where(a > 0, a, fill), np.maximum(a, fill)))
    assert [each.dtype for each in chosen] == ["i4", "i4", "f4"]


@pytest.mark.parametrize("cval", [np.inf, np.nan, 0.5])
def test_a_cval_that_would_round_labels_is_refused(cval):
    a, options = 2**26 + np.arange(4, dtype="i4"), {"boundary": "constant", "cval": cval}
    for function in (
        lambda a: np.minimum(a, a[1]),
        lambda a: a[1],
        lambda a: a - a[1] != 0,
        lambda a: a[1] & 1,
    ):
        with pytest.raises(vk.VolkitError, match="whole cval"):
            vk.stencil(function)(a, **options)
    halves = vk.stencil(lambda a: (a + a[1]) / 2)(a, **options)
    np.testing.assert_allclose(halves, (a + np.append(a[1:], cval)) / 2, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["i4", "u8"])
def test_a_filled_grid_has_the_type_of_its_model(dtype):
    def filled(a, u, k):
        whole = np.full_like(a, 2.5), np.full_like(a, k), np.full_like(a, 2**30 + 1), np.full_like(a, u)
        return *whole, np.zeros_like(a), np.full_like(u, -2.5, dtype="i4"), np.full_like(u, 2.5)

    assert_as_numpy(filled, np.arange(3, dtype=dtype), np.float32([0.5, 1.5, 7]), 3.7)
    assert vk.stencil(lambda a: np.full_like(a, 2.5))(np.uint8([1])).tolist() == [2]


def test_what_is_made_of_bools_is_inverted_as_logic():
    def inverted(a, b):
        assert a.dtype == (a * b).dtype == (a > b).dtype == bool
        made = a * b, a + b, np.maximum(a, b), np.fmin(a, b), abs(a), a * (b > 0), np.clip(a, b, True)
        filled = np.zeros_like(a), np.ones_like(a), np.full_like(a, 2.5), np.zeros_like(1 * a, np.bool_)
        reduced = a.max(), a.min(), (a > b).max(), a.any(), a.all()
        counted = np.sum([a, b], axis=0), a * 1
        return [*(~each for each in (*made, *filled, *counted)), *(~each & b for each in reduced)]

    a, b = np.array([0, 0, 1, 1], bool), np.array([0, 1, 0, 1], bool)
    np.testing.assert_array_equal(vk.stencil(inverted)(a, b), inverted(a, b))


@pytest.mark.parametrize(("dtype", "far"), [("i4", 1e10), ("u4", -1.0), ("u8", -1.0)])
def test_a_whole_float_is_never_wrapped_into_a_state(dtype, far):
    start = np.arange(4, dtype=dtype)
    simulation = vk.Simulation(vk.stencil(lambda a, far: np.where(a > 0, a, far)), {"a": start, "far": far})
    simulation.step()
    np.testing.assert_array_equal(simulation.gather("a"), [far, 1, 2, 3])


@pytest.mark.parametrize(
    ("dtype", "function"),
    [
        ("i4", lambda a: np.sqrt(np.where(a > 0, a, 1e10) ** 2)),
        ("u8", lambda a: (np.maximum(a, 1.0) - 5) * 0.5),
        ("i4", lambda a: 7 // np.maximum(a, 0.0)),
        ("?", lambda a: np.mean([a, a, a], axis=0)),
    ],
)
def test_what_numpy_computes_in_floats_does_not_wrap(dtype, function):
    a = np.array([0, 3], dtype)
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(vk.stencil(function)(a), function(a), rtol=1e-6)


def test_finite_differences_of_unsigned_integers_may_be_negative():
    slope = vk.stencil(lambda a: vk.fd.derivative(a, 0))(np.uint64([5, 4, 3, 2]))
    np.testing.assert_array_equal(slope, [-0.5, -1, -1, -0.5])


def test_a_whole_number_as_a_model_truncates_nothing():
    scaled = vk.stencil(lambda u, k: u * np.full_like(k, 0.5))
    np.testing.assert_array_equal(scaled(np.float32([2, 4]), 1), [1, 2])
