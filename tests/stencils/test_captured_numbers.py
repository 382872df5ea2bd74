"""A result depends on the captured values as they are, and not on those before."""

from itertools import permutations

import numpy as np
import pytest

import volkit as vk
from volkit.stencils.stencil import program_plan_of


@pytest.mark.parametrize("history", [*permutations([(2.0, 3.0), (4.0, 3.0), (3.0, 3.0)])], ids=str)
def test_values_that_become_equal_are_one_stage(history):
    factors, u = [0.0, 0.0], np.float32([1, 2, 3])
    step = vk.stencil(lambda u: (factors[0] * u + 1, (factors[1] * u + 1)[1]))
    for factors[:] in history:
        a, b = factors
        found = step(u, boundary="constant")
        np.testing.assert_array_equal(found, (a * u + 1, [*(b * u[1:] + 1), 0 if a == b else 1]))


def test_a_whole_float_leaves_labels_whole():
    fill, labels = [0.0], np.array([0, 2**60 + 1])
    step = vk.stencil(lambda u: np.where(u > 0, u, fill[0]))
    for fill[0] in (0.0, 1.0, 2.0):
        np.testing.assert_array_equal(step(labels), np.array([int(fill[0]), 2**60 + 1]), strict=True)


def test_only_the_first_change_needs_a_new_plan():
    weights, u, plans = [0.0, 0.0], np.float32([1, 2, 3]), []
    step = vk.stencil(lambda u: np.maximum(weights[0] * u + 2.0 * u[1], weights[1]))
    for weights[:] in (1.0, 5.0), (3.0, 6.0), (2.0, 2.0), (4.0, 9.0):
        np.testing.assert_array_equal(step(u), np.maximum(weights[0] * u + 2 * u[[1, 2, 2]], weights[1]))
        plans.append(program_plan_of(step, u))
    assert plans[1] is plans[2] is plans[3]
