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
