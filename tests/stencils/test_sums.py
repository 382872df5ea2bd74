"""Stencils with hundreds of constant weights, which run as loops."""

import itertools

import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests import machine
from tests.stencils.reference import PATHS, correlate, extended, interior, noise

MIXED_RULES = ("constant", "mirror"), ("antireflect", "nearest"), ("reflect", "constant")


def box(u, radius):
    return sum(u[offset] for offset in itertools.product(range(-radius, radius + 1), repeat=3))


def is_looped(plan):
    return "sum0[ROWS]" in plan.source


@pytest.mark.parametrize("path", PATHS)
def test_every_path_and_face(path, either_kind):
    weights, constants = noise((5, 3, 11), seed=1), ((1, 2), (3, 4), (5, 6))
    options = {"boundary": MIXED_RULES, "cval": constants, "path": path, "device": either_kind}
    for shape in ((1, 1, 1), (4, 9, 16), (7, 35, 71)):
        u = noise(shape)
        expected = interior(ndimage.correlate(extended(u, 5, MIXED_RULES, constants), weights), 5)
        np.testing.assert_allclose(correlate(u, weights, **options), expected, atol=1e-4)
    plan = correlate.plan(u, weights, **options)
    assert (plan.path, is_looped(plan)) == (machine.path_taken(path), True)


def test_a_box_of_radius_eight():
    u, weights = noise((9, 20, 30), machine.widest_float()), noise((17, 17, 17), "f8")
    tolerance = 1e-10 if u.dtype == "f8" else 5e-3
    np.testing.assert_allclose(
        correlate(u, weights, boundary="wrap"), ndimage.correlate(u, weights, mode="wrap"), atol=tolerance
    )


def test_nan_does_not_pass_through_a_gap():
    ball = (np.sum(np.mgrid[-3:4, -3:4, -3:4] ** 2, axis=0) <= 9).astype(float)
    u = noise((9, 9, 9))
    u[4, 4, 4] = np.nan
    assert is_looped(correlate.plan(u, ball))
    np.testing.assert_array_equal(np.isnan(correlate(u, ball)), np.pad(ball, 1))


def test_sums_within_a_larger_stencil():
    @vk.stencil
    def blend(u, v, profile, alpha):
        mean = box(u, 2) / 125
        return alpha * u[0, 1, 0] - 0.5 * box(v[1, 0, 6], 2) + 3 + profile * mean, np.abs(mean)

    u, v, profile = noise((6, 7, 20)), noise((6, 7, 20), "f2", 1), noise((1, 1, 20))
    mean, other = (ndimage.uniform_filter(each.astype(float), 5, mode="wrap") for each in (u, v))
    expected = 2 * np.roll(u, -1, 1) - 62.5 * np.roll(other, (-1, -6), (0, 2)) + 3 + profile * mean
    assert blend.plan(u, v, profile, 2.0).source.count("[ROWS] = {0}") == 2
    first, second = blend(u, v, profile, 2.0, boundary="wrap")
    np.testing.assert_allclose(first, expected, atol=1e-4)
    np.testing.assert_allclose(second, np.abs(mean), atol=1e-6)


def test_the_mean_of_equal_values_is_exact():
    assert not vk.stencil(lambda u: box(u, 2) / 125 - u)(np.full((3, 3, 3), 7, "f4")).any()


def test_a_sum_of_differences_is_not_regrouped():
    differences = vk.stencil(
        lambda u: sum(u[offset] - u for offset in itertools.product(range(1, 5), repeat=3))
    )
    assert not is_looped(differences.plan(noise((3, 3, 3))))


def test_a_simulation_overwrites_only_what_it_may(either_kind):
    @vk.stencil
    def step(u, prev):
        return box(u, 2) / 125 - 0.5 * prev, u

    u = prev = noise((6, 9, 12))
    simulation = vk.Simulation(step, {"u": u, "prev": prev}, device=either_kind, check_finite=True)
    simulation.step(5)
    for _ in range(5):
        u, prev = ndimage.uniform_filter(u, 5) - 0.5 * prev, u
    np.testing.assert_allclose(simulation["u"], u, atol=1e-5)


def test_the_reach_is_still_limited():
    with pytest.raises(vk.VolkitError, match="reach 32 voxels, not 33"):
        vk.stencil(lambda u: box(u[31, 0, 0], 2))(noise((3, 3, 3)))


def test_tiny_tails_and_shared_taps_stay_in_the_table():
    weights = np.exp(-np.sum(np.mgrid[-6:7, -6:7, -6:7] ** 2, axis=0) / 0.5)
    both = vk.stencil(lambda u: (u + 0.1 * correlate(u, weights), correlate(u, weights * (weights > 1e-60))))
    source = both.plan(noise((3, 3, 3))).source
    assert (source.count("[ROWS] = {0}"), "u_p6_p6_p6" in source) == (2, False)
