"""Integers among the number arguments are Python's: they are exact, and never wrap."""

import numpy as np
import pytest

import volkit as vk

ONES = np.ones(3, "f4")


@pytest.mark.parametrize("c", [7, 3 * 10**9, 10**10, -(10**10), np.int64(10**10), 2**63 + 1])
def test_large_numbers_scale_a_field_without_wrapping(c):
    def scaled(u, narrow, c):
        return u * (c**3 / c**2), u * (c * c - c), narrow * (c + c), narrow + c, u * (c**4 // c**3)

    found = vk.stencil(scaled)(ONES, np.uint8([0, 2, 255]), c)
    np.testing.assert_allclose(found, scaled(ONES, np.float64([0, 2, 255]), float(c)), rtol=1e-6)


def test_a_cube_beyond_64_bits():
    np.testing.assert_allclose(vk.stencil(lambda u, c: u * c**3)(ONES, 10**10), ONES * 1e30, rtol=1e-6)


def test_results_that_are_numbers_are_pythons():
    def numbers(a, b, c, d, e, u):
        return a**3, a**3 % 1001, (a * b + 1) % 2**64, np.maximum(a * b * b, c), (1 << d) > a * a

    arguments = 10**10, -(10**11), 5, 70, 0
    found = vk.stencil(numbers)(*arguments, ONES)
    assert found == (10**30, 10**30 % 1001, (1 - 10**21) % 2**64, 10**32, True)
    assert [*map(type, found)] == [int, int, int, int, bool]


def test_numbers_beyond_64_bits_are_compared_exactly():
    assert vk.stencil(lambda c, d, u: c**3 < d**3 - 1)(10**10, 2 * 10**10, ONES) is True


def test_evolving_integers_stay_exact():
    def advanced(u, k, n, seed):
        return 0 * u + k, k * 2, n + 1, (seed * 6364136223846793005 + 1) & (2**62 - 1)

    state = {"u": ONES, "k": 1, "n": 2**60, "seed": 5}
    simulation, values = vk.Simulation(vk.stencil(advanced), state), state.values()
    simulation.step(100)
    for _ in range(100):
        values = advanced(*values)
    u, *numbers = values
    np.testing.assert_array_equal(simulation.gather("u"), u)
    assert [simulation[name] for name in ("k", "n", "seed")] == numbers
    with pytest.raises(vk.VolkitError, match="pass a float"):
        simulation.step(1000)


def test_a_counter_stays_an_integer_beside_fields():
    def advanced(parity, hits, n, total):
        return (vk.index(0) + 2 * n + n) & 1, hits + (parity > 0).astype(int), n + 1, total + hits.sum()

    state = {"parity": np.zeros(3, "u1"), "hits": np.zeros(3, "i4"), "n": 2**60, "total": 2**60}
    simulation = vk.Simulation(vk.stencil(advanced), state)
    simulation.step(4)
    np.testing.assert_array_equal(simulation.gather("parity"), np.uint8([1, 0, 1]), strict=True)
    np.testing.assert_array_equal(simulation.gather("hits"), np.int32([1, 2, 1]), strict=True)
    assert simulation["total"] == 2**60 + 1 + 3


def test_a_number_too_large_for_an_integer_field_is_refused():
    with pytest.raises(vk.VolkitError, match="too large"):
        vk.stencil(lambda a, c: a + c**3)(np.arange(3), 10**10)
