"""Fields with components, and complex ones, give NumPy's results."""

import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.stencils.reference import PATHS, noise

SHAPE = 4, 5, 11


def complex_noise(shape=SHAPE, dtype="f4", seed=0):
    return noise(shape, dtype, seed) + 1j * noise(shape, dtype, seed + 100)


@vk.stencil
def turn(velocity, density, weights):
    return [w * velocity[k - 1][0, 0, 1] for k, w in enumerate(weights)], density + sum(velocity)


def turned(velocity, density):
    return np.roll(velocity, (1, -1), (0, 3)) * np.float32([1, 2, 3])[
        :, None, None, None
    ], density + velocity.sum(0)


@pytest.mark.parametrize("given", [np.asarray, list, lambda v: tuple(map(vk.Field, v))])
def test_components_come_back_as_they_were_given(given):
    velocity, density = noise((3, *SHAPE)), noise(SHAPE, seed=1)
    results = turn(given(velocity), density, (1, 2, 3), boundary="wrap")
    assert isinstance(results[0], np.ndarray if given is np.asarray else tuple)
    for result, expected in zip(results, turned(velocity, density), strict=True):
        np.testing.assert_allclose(np.array(result), expected, atol=1e-6)


def test_out_takes_components_and_another_stencil_may_call():
    velocity, density = noise((3, *SHAPE)), noise(SHAPE, seed=1)
    expected = turned(velocity, density)
    outer = vk.stencil(lambda v, d: turn(v, d, [1, 2, 3]))
    assert outer(velocity, density, boundary="wrap", out=(velocity, density))[0] is velocity
    np.testing.assert_allclose(velocity, expected[0], atol=1e-6)


def test_a_simulation_keeps_components_through_a_checkpoint(tmp_path):
    velocity, density = noise((3, *SHAPE)), np.zeros(SHAPE, "f4")
    start = {"velocity": velocity, "density": 0, "weights": [1, 2, 3]}
    first, second = (
        vk.Simulation(
            turn, start, boundary={"velocity": "wrap"}, receivers=[vk.Receiver("velocity[1]", (1, 2, 3))]
        )
        for _ in range(2)
    )
    first.step()
    first.save(tmp_path / "run.h5")
    second.restore(tmp_path / "run.h5")
    second.step()
    velocity, density = turned(*turned(velocity, density))
    assert isinstance(second["velocity"][0], vk.Field)
    assert "velocity[2]" in second
    np.testing.assert_allclose(second.gather("velocity"), velocity, atol=1e-6)
    np.testing.assert_allclose(second.gather("density"), density, atol=1e-5)
    second["velocity"], second["weights[0]"] = second["velocity"][::-1], 5
    np.testing.assert_allclose(second.local("velocity"), velocity[::-1], atol=1e-6)
    assert second["weights"] == (5, 2, 3)


def test_each_component_may_have_its_own_rule():
    shift = vk.stencil(lambda v: [each[1] for each in v])
    result = shift([np.float32([1, 2]), np.float32([3, 4])], boundary={"v": "antireflect", "v[1]": "nearest"})
    assert np.array(result).tolist() == [[2, -2], [4, 4]]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda v, dt: 2 * v, "one by one"),
        (lambda v, dt: dt * v, "one by one"),
        (lambda v, dt: v + v, "one by one"),
        (lambda v, dt: v[0, 0, 0, 1], "one index"),
        (lambda v, dt: vk.fd.laplacian(v), "one component at a time"),
        (lambda v, dt: v[:2], "has 3 components"),
        (lambda v, dt: ([*v, dt], dt), "has 3 components"),
    ],
)
def test_mistakes_with_components(function, message):
    with pytest.raises(vk.VolkitError, match=message):
        vk.Simulation(vk.stencil(function), {"v": noise((3, *SHAPE)), "dt": 0.1})


FUNCTIONS = [
    lambda a, b: a * b - 2j * a + 1 / b,
    lambda a, b: np.exp(1j * a.real) * np.conj(b) / (a + 3),
    lambda a, b: np.sqrt(a) + np.log(b) + a**3 + b**-2 + a**b + 2**a,
    lambda a, b: np.sin(a) * np.cos(b) + np.tan(a) + np.tanh(b) + np.sinh(a) - np.cosh(b),
    lambda a, b: np.where(abs(a) > abs(b), a, np.angle(b)) + np.sign(a) + np.square(b.conj()).imag,
    lambda a, b: a - a.mean() + (a * b).sum() / 100 + np.zeros_like(b) + (a == b),
]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_complex_functions(dtype):
    machine.needs_float64(dtype == "f8")
    a, b = complex_noise(dtype=dtype), complex_noise(dtype=dtype, seed=1)
    results = vk.stencil(lambda a, b: tuple(each(a, b) for each in FUNCTIONS))(a, b)
    for result, function in zip(results, FUNCTIONS, strict=True):
        assert result.dtype == a.dtype
        np.testing.assert_allclose(result, function(a, b), rtol=300 * np.finfo(dtype).eps)


def test_complex_numbers_fields_and_constants():
    a = complex_noise((6,))
    shifted, total = vk.stencil(lambda a, k: (k * a[1], a.sum()))(
        vk.Field(a), 2j, boundary="constant", cval=1 + 3j
    )
    np.testing.assert_allclose(shifted.numpy(), 2j * np.append(a[1:], 1 + 3j), rtol=1e-6)
    assert total == pytest.approx(a.sum(), rel=1e-5)
    assert vk.stencil(lambda a: a[1])(a, boundary="constant", cval=5)[-1] == 5
    for function in (lambda a: a > 0, lambda a: a.max(), lambda a: a.astype(float)):
        with pytest.raises(vk.VolkitError, match="takes real values"):
            vk.stencil(function)(a)


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS)
def test_a_real_start_becomes_complex_under_schroedingers_equation(path, tmp_path):
    step = vk.integrate(lambda psi, potential: 1j * (vk.fd.laplacian(psi) - potential * psi), "rk4")
    start = np.cos(2 * np.pi * np.arange(16) / 16).astype("f4") * np.ones((3, 4, 1), "f4")
    simulation = vk.Simulation(step, {"psi": start, "potential": 0.5, "dt": 0.05}, boundary="wrap", path=path)
    simulation.save(tmp_path / "start.h5")
    simulation.step(20)
    expected = start * np.exp(1j * (2 * np.cos(np.pi / 8) - 2.5))
    assert simulation["psi"].dtype == np.complex64
    np.testing.assert_allclose(simulation.gather("psi"), expected, atol=1e-5)
    simulation.restore(tmp_path / "start.h5")
    np.testing.assert_array_equal(simulation["psi"].numpy(), start)
    with pytest.raises(vk.VolkitError, match=r"psi\.real, psi\.imag"):
        simulation.add(vk.Receiver("psi", (0, 0, 0)))


def test_an_integrator_advances_components():
    step = vk.integrate(lambda v, t: ([v[1], -v[0]], 1), "rk4")
    simulation = vk.Simulation(step, {"v": [np.zeros(3, "f4"), 1.0], "t": 0.0, "dt": 0.1})
    simulation.step(10)
    np.testing.assert_allclose(simulation.gather("v")[:, 0], [np.sin(1), np.cos(1)], atol=1e-5)
    assert simulation["t"] == pytest.approx(1)


def test_gathered_components_of_a_plane_can_be_assigned():
    simulation = vk.Simulation(vk.stencil(lambda v: [v[1], v[0]]), {"v": [noise((4, 5)), 0]})
    simulation["v"] = (doubled := 2 * simulation.gather("v"))
    np.testing.assert_array_equal(simulation.gather("v"), doubled)
