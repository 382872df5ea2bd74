"""A cavity rings at its known frequency, a conductor damps it, and layers let waves leave."""

import numpy as np
import pytest

import volkit as vk

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("conductivity", [0, 0.01])
def test_a_cavitys_frequency_and_decay(conductivity):
    shape, spacing, permittivity, permeability = (5, 24, 16), (1, 0.5, 1), 2, 1.5
    line = vk.Receiver("electric[0]", (2, 6, 8))
    medium = np.full(shape, permittivity, "f4")
    model = vk.models.Maxwell(medium, permeability, conductivity, spacing, absorbing=0, receivers=line)
    _, y, x = np.indices(shape)
    model["electric"] = [np.sin(np.pi * y / 24) * np.sin(np.pi * x / 16), 0, 0]
    model.step(1000)
    trace, decay = line.traces[:, 0], conductivity / (2 * permittivity)
    crossings = np.flatnonzero(np.diff(np.sign(trace)))
    frequency = np.hypot(1 / 12, 1 / 16) / 2 / np.sqrt(permittivity * permeability)
    assert 1 / (2 * model.dt * np.diff(crossings).mean()) == pytest.approx(frequency, rel=0.004)
    undamped = trace * np.exp(decay * model.dt * np.arange(1, 1001))
    assert abs(undamped[-100:]).max() == pytest.approx(1, abs=0.02)


def test_the_layers_echo_less_than_one_percent():
    def traces(margin, absorbing):
        line = vk.Receiver("electric[0]", [(1, 1, 6), (10, 11, 11), (6, 6, 0)])
        medium = np.ones((13 + 2 * margin,) * 3, "f4")
        model = vk.models.Maxwell(medium, absorbing=absorbing, origin=(-margin,) * 3, receivers=line)
        model.add(vk.Source("electric[0]", (6, 6, 6), vk.models.ricker(0.07, model.dt, 100)))
        model.step(190)
        return line.traces

    endless = traces(45, 0)
    assert (abs(traces(0, 20) - endless).max(0) < 1e-3 * abs(endless).max(0)).all()
