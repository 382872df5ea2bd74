"""Sums, means, minima and maxima over the whole grid, inside a stencil."""

import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.stencils.reference import PATHS, noise


@vk.stencil
def statistics(u):
    deviation = u - u.mean()
    return deviation / np.sqrt((deviation**2).mean()), u.min(), np.max(u[0, 0, 1] - u), (u > 0).sum()


@pytest.mark.parametrize("path", PATHS)
def test_reductions_give_numpys_answers(path, either_kind):
    for shape in (1, 1, 3), (5, 7, 19), (3, 2, 4500):
        u = noise(shape)
        scaled, *numbers = statistics(u, boundary="wrap", path=machine.path_taken(path), device=either_kind)
        np.testing.assert_allclose(scaled, (u - u.mean()) / u.std(), atol=1e-5)
        assert numbers == [u.min(), (np.roll(u, -1, 2) - u).max(), (u > 0).sum()]
        assert [*map(type, numbers)] == [float, float, int]


def test_a_nan_is_the_least_and_the_greatest():
    u = noise((40, 50))
    u[17, 49] = np.nan
    assert np.isnan(vk.stencil(lambda u: (u.min(), u.max(), u.sum()))(u)).all()


def test_a_sum_is_added_up_in_double_precision():
    machine.needs_float64()
    u = 1000 + noise((50, 60, 70))
    assert vk.stencil(lambda u: u.sum())(u) == pytest.approx(u.sum(dtype=float), rel=1e-9)


def test_integers_are_reduced_exactly():
    u = 2**40 + np.arange(300).reshape(10, 30)
    found = vk.stencil(lambda u: (u.sum(), u.max() - u.min(), (u < 0).any(), (u > 0).all()))(u)
    assert found == (u.sum(), 299, False, True)
    assert [*map(type, found)] == [int, int, bool, bool]


def test_a_device_without_float64_reduces_in_float32():
    u = noise((5, 7, 19))
    centred = vk.stencil(lambda u: u - u.mean())(u, device=vk.Device(restrict="legacy"))
    np.testing.assert_allclose(centred, u - u.mean(), atol=1e-6)


def test_unsigned_integers_of_64_bits_are_reduced(either_kind):
    u = np.uint64([[2**63 + 5, 3, 2**62], [1, 2**40, 7]])

    def reduced(u):
        return u.sum(), u.min(), u.max(), (u >> 1).max(), u.max() - u

    *found, below = vk.stencil(reduced)(u, device=either_kind)
    assert found == [int(each) for each in reduced(u)[:-1]]
    np.testing.assert_array_equal(below, u.max() - u, strict=True)


def test_sums_of_narrow_fields_never_wrap():
    u = np.full((300, 300), 65535, "u2")
    found = vk.stencil(lambda u: (u.sum() * u.sum(), (u**4).sum()))(u)
    assert found == pytest.approx((u.sum(dtype=float) ** 2, (u.astype(float) ** 4).sum()), rel=1e-6)


def profile_sums(u, p, q, shift):
    sums = p.sum(), q.sum(), (p * q).sum(), (p > 0).sum(), np.ones_like(q).sum(), (shift(p) * p).sum()
    return *sums, p.mean(), p.max(), (p * u).sum(), u.sum(), u.mean()


@pytest.mark.parametrize("shape", [(4, 5, 11), (5, 11)])
def test_the_sum_of_a_profile_counts_it_once(shape, either_kind):
    u, p, q = noise(shape), noise((shape[0], *[1] * (len(shape) - 1)), seed=1), 2**55 + np.arange(11)
    traced = vk.stencil(lambda u, p, q: profile_sums(u, p, q, lambda p: p[(1,) * len(shape)]))
    found = traced(u, p, q, boundary="wrap", device=either_kind)
    assert found == pytest.approx(profile_sums(u, p, q, lambda p: np.roll(p, -1, 0)), rel=1e-5, abs=1e-5)
    assert found[1] == q.sum()


def test_a_profile_that_meets_a_constant_face_fills_that_axis():
    u, p = noise((4, 5)), noise((4, 1))
    found = vk.stencil(lambda u, p: p[0, 1].sum())(u, p, boundary="constant", cval=2)
    assert found == pytest.approx(4 * p.sum() + 4 * 2, abs=1e-5)


def test_a_sum_and_a_mean_share_their_reduction():
    assert vk.stencil(lambda u: u.sum() + u.mean()).plan(noise((4, 5))).source.count("ACCUMULATE(SUM") == 1
