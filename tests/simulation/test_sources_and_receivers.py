import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests import machine
from tests.simulation.waves import C2, SHAPE, U0, waves
from tests.stencils.reference import PATHS

SPACING, ORIGIN = np.array([4.0, 2.0, 0.5]), np.array([10.0, -3.0, 0.0])
# Two share a cell, one straddles two texels, and one is the last voxel.
POSITIONS = np.array([(1.25, 2.5, 3.75), (1.5, 2.1, 3.2), (0, 0, 0), (4, 6, 18)])
POINTS = ORIGIN + POSITIONS * SPACING


def spread(position):
    z, y, x = np.ix_(
        *(np.maximum(1 - abs(np.arange(n) - at), 0) for n, at in zip(SHAPE, position, strict=True))
    )
    return z * y * x


@pytest.mark.parametrize("path", PATHS)
def test_sources_and_receivers_interpolate_as_scipy_does(path):
    each, common = np.random.default_rng(0).normal(size=(6, 4)), np.arange(4.0)
    sources = [vk.Source("u", POINTS, each), vk.Source("prev", POINTS[:2], common)]
    line = vk.Receiver("u", POINTS[::-1])
    simulation = waves(spacing=SPACING, origin=ORIGIN, sources=sources, receivers=[line], path=path)
    u, prev, traces = U0.astype(float), U0, []
    for step in range(8):
        u, prev = 2 * u - prev + C2 * ndimage.laplace(u), u
        if step < len(each):
            u = u + sum(value * spread(at) for value, at in zip(each[step], POSITIONS, strict=True))
        if step < len(common):
            prev = prev + common[step] * sum(map(spread, POSITIONS[:2]))
        traces.append(ndimage.map_coordinates(u, POSITIONS[::-1].T, order=1))
    simulation.step(3)
    assert line.traces.shape == (3, 4)
    simulation.step(5)
    np.testing.assert_allclose(simulation.gather("u"), u, atol=3e-5)
    np.testing.assert_allclose(line.traces, traces, atol=3e-5)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_signals_and_traces_longer_than_the_device_holds(dtype):
    machine.needs_float64(dtype == "f8")
    signal, point = np.arange(700) % 7 - 3, vk.Receiver("u", (1, 1, 2))
    simulation = vk.Simulation(
        vk.stencil(lambda u: 1 * u),
        {"u": np.zeros((2, 3, 5), dtype)},
        sources=[vk.Source("u", (1, 1, 2), signal)],
        receivers=[point],
        device=vk.Device(max_alloc=1024),
    )
    simulation.step(700)
    np.testing.assert_array_equal(point.traces[:, 0], np.cumsum(signal))


@pytest.mark.parametrize(
    ("probe", "message"),
    [
        (lambda: vk.Receiver("u", (0, 0, 18.5)), r"outside the grid.*\(4.0, 6.0, 18.0\)"),
        (lambda: vk.Receiver("c2", (0, 0, 0)), "These do: u, prev"),
        (lambda: vk.Receiver("u", [(0, 0)]), r"\(z, y, x\)"),
        (lambda: vk.Source("u", (0, 0, 0), np.zeros((5, 2))), r"\(steps, 1\)"),
        (lambda: vk.Source("u", (0, 0, 0), [1, np.nan]), "finite"),
        (lambda: waves(receivers=[line := vk.Receiver("u", (0, 0, 0))]) and line, "already records"),
    ],
)
def test_bad_probes_are_explained(probe, message):
    with pytest.raises(vk.VolkitError, match=message):
        waves().add(probe())


def test_a_refused_simulation_leaves_its_receivers_free():
    good = vk.Receiver("u", (0, 0, 0))
    with pytest.raises(vk.VolkitError, match="outside"):
        waves(receivers=[good, vk.Receiver("u", (99, 0, 0))])
    waves(receivers=[good], sources=None).step(2)
    assert good.traces.shape == (2, 1)


def test_a_signal_can_be_replaced_between_steps():
    source, line = vk.Source("u", (1, 1, 1), [1, 1]), vk.Receiver("u", (1, 1, 1))
    simulation = vk.Simulation(vk.stencil(lambda u: u / 2), {"u": 0 * U0}, sources=source, receivers=line)
    simulation.step()
    source.signal = [0, 2, 3]
    simulation.step(3)
    np.testing.assert_array_equal(line.traces[:, 0], [1, 2.5, 4.25, 2.125])
    with pytest.raises(vk.VolkitError, match="only in its steps"):
        source.signal = [[1, 2]]


@pytest.mark.parametrize("path", ["buffer", "image"])
@pytest.mark.parametrize("start", [np.full(4, 2**30 + 1, "i4"), 2**40 + 1], ids=["field", "number"])
def test_a_receiver_does_not_round_integers(start, path):
    machine.needs_float64()
    line, first = vk.Receiver("n", [[1], [2.5]]), int(np.max(start))
    arguments = {"n": start, "k": 1, "grid": np.zeros(4, "f4")}
    simulation = vk.Simulation(vk.stencil(lambda n, k, grid: n + k), arguments, receivers=line, path=path)
    simulation.step(2)
    assert line.traces.tolist() == [[first + 1] * 2, [first + 2] * 2]
    simulation["n"] = 0.5
    simulation.step()
    assert line.traces[-1].tolist() == [1.5, 1.5]


def test_a_receiver_says_when_it_must_round(caplog):
    line, device = vk.Receiver("n", [1]), vk.Device(restrict="legacy")
    simulation = vk.Simulation(
        vk.stencil(lambda n: n + 1), {"n": np.ones(4, "i4")}, receivers=line, device=device
    )
    simulation.step()
    assert (line.traces.tolist(), "rounds" in caplog.text) == ([[2]], True)
