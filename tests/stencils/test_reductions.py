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


def test_a_device_without_float64_reduces_in_float32():
    u = noise((5, 7, 19))
    centred = vk.stencil(lambda u: u - u.mean())(u, device=vk.Device(restrict="legacy"))
    np.testing.assert_allclose(centred, u - u.mean(), atol=1e-6)
