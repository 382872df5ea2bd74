"""The prediction for many devices, against cases that are worked out by hand."""

import math

import pytest

from volkit.bench.cases.scaling_model import Rates, seconds_a_step


def test_one_device_takes_its_voxels_at_its_rate():
    assert seconds_a_step(Rates(4, 1, 1e9, 1, 1, 1), 1000, 1) == pytest.approx(1)


def test_a_fast_exchange_hides_behind_the_interior():
    # Each of two ranks has 496 planes of interior, and 4 of rim that cost three times as much.
    rates = Rates(4, 1, 1e9, math.inf, math.inf, 0)
    assert seconds_a_step(rates, 1000, 2) == pytest.approx(0.496 + 3 * 0.004)


def test_a_slow_exchange_sets_the_speed():
    # Each of eight ranks has three faces of 4 planes of 500^2 floats, 4 MB each. That along x has four parts.
    rates = Rates(4, 1, math.inf, 4e6, 2e6, 0.01)
    assert seconds_a_step(rates, 1000, 8) == pytest.approx(1 + 1 + 2 + 6 * 0.01)


def test_several_steps_also_exchange_the_edge():
    # Each of four ranks sends 502^2 - 500^2 rows of 4000 bytes, in three messages, for two steps.
    rates = Rates(1, 2, math.inf, 4000, 1, 10)
    assert seconds_a_step(rates, 1000, 4) == pytest.approx((2004 + 3 * 10) / 2)
