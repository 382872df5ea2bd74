"""Dirichlet's, Neumann's and Robin's rules hold at the wall, to second order."""

import numpy as np
import pytest
from scipy import ndimage

import volkit as vk
from tests import machine
from tests.stencils.reference import PATHS, extended, heat, noise

SHAPE = 5, 6, 11
RULES = [
    (vk.Dirichlet("wall"), vk.Neumann(0.5)),
    ("antireflect", vk.Robin("weight", 1.5, "wall")),
    (vk.Neumann("weight"), "constant"),
]


def padded(u, wall, weight, depth):
    """Pads by RULES, axis after axis. Along the other axes, the wall's field reflects."""
    for axis, pair in enumerate(RULES):
        line, beside, sides = np.moveaxis(u, axis, 0), np.moveaxis(wall, axis, 0), []
        for order, rule in zip((1, -1), pair, strict=True):
            inner, distance = line[::order][:depth], 2 * np.arange(depth)[:, None, None] + 1
            named = {"wall": beside[::order][0], "weight": weight}
            if isinstance(rule, str):
                sides.append(-inner if rule == "antireflect" else np.full_like(inner, 2))
                continue
            given = {vk.Dirichlet: (1, 0), vk.Neumann: (0, 1)}.get(type(rule), ())
            a, b, g = (named.get(each, each) for each in (*given, *vars(rule).values()))
            sides.append((g - a * inner / 2 + b * inner / distance) / (a / 2 + b / distance))
        u = np.moveaxis(np.concatenate([sides[0][::-1], line, sides[1]]), 0, axis)
        wall = np.pad(wall, [(depth * (each == axis),) * 2 for each in range(3)], "symmetric")
    return u


@pytest.mark.slow
@pytest.mark.parametrize("options", [*({"path": each} for each in PATHS), {"fuse": 2}])
def test_steps_equal_numpy_that_pads_each_stage(options, either_kind):
    @vk.stencil
    def step(u, v, wall, weight):
        u = 0.5 * u + 0.1 * (v[-1, 0, 1] + v[1, -1, 0] + (v * v)[0, 2, -1])
        return u, 0.3 * (u[-2, 1, 0] + u[0, 0, -2])

    u, v, wall = noise((3, *SHAPE))
    arguments = {"u": u, "v": v, "wall": wall, "weight": 0.7}
    simulation = vk.Simulation(step, arguments, boundary=RULES, cval=2, device=either_kind, **options)
    for weight in (0.7, 0.2):
        simulation["weight"] = weight
        simulation.step(2)

        def at(values, *offset, weight=weight):
            return np.roll(padded(values, wall, weight, 2), np.negative(offset), (0, 1, 2))[2:-2, 2:-2, 2:-2]

        for _ in range(2):
            u = 0.5 * u + 0.1 * (at(v, -1, 0, 1) + at(v, 1, -1, 0) + at(v, 0, 2, -1) ** 2)
            v = 0.3 * (at(u, -2, 1, 0) + at(u, 0, 0, -2))
    np.testing.assert_allclose(simulation.gather("v"), v, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        *(((9, 40, 48), {"path": each}) for each in PATHS),
        *((shape, {"fuse": 2}) for shape in ((9, 40, 48), (9, 37, 43), (1, 20, 24))),
    ],
    ids=str,
)
def test_plain_numbers_at_the_walls_of_a_box_stencil(shape, options, either_kind):
    rules = [
        (vk.Dirichlet(1), vk.Neumann(0.5)),
        (vk.Neumann(-2), "constant"),
        (vk.Dirichlet(3), vk.Neumann(1)),
    ]
    weights, u = noise((3, 3, 3), seed=1) / 9, noise(shape)
    step = vk.stencil(lambda u: sum(weights[at] * u[tuple(np.subtract(at, 1))] for at in np.ndindex(3, 3, 3)))
    simulation = vk.Simulation(step, {"u": u}, boundary=rules, cval=2, device=either_kind, **options)
    simulation.step(4)
    for _ in range(4):
        u = ndimage.correlate(extended(u, 1, rules, [(2, 2)] * 3), weights)[1:-1, 1:-1, 1:-1]
    np.testing.assert_allclose(simulation.gather("u"), u, atol=1e-5)


@pytest.mark.slow
def test_a_sample_follows_the_walls():
    (u, wall), back = noise((2, *SHAPE)), 2.9 * noise((3, *SHAPE), seed=1)
    step = vk.stencil(lambda u, wall, weight, back: vk.sample(u, *back))
    expected = ndimage.map_coordinates(padded(u, wall, 0.7, 3), np.indices(SHAPE) + back + 3, order=1)
    np.testing.assert_allclose(
        step(u, wall, 0.7, back, boundary={"u": RULES}, cval={"u": 2}), expected, atol=1e-5
    )


@pytest.mark.slow
def test_second_order_with_values_that_evolve():
    """u = exp(x + t) solves the heat equation, and the walls' values are among the integrator's own."""
    machine.needs_float64()
    step = vk.integrate(lambda u, left, right, h: (vk.fd.laplacian(u, spacing=h), left, right), "rk4")

    def error(size, steps):
        x, rules = (np.arange(size) + 0.5) / size, [(vk.Dirichlet("left"), vk.Robin(1, size, "right"))]
        start = {"u": np.exp(x), "left": 1.0, "right": 2 * np.e, "h": 1 / size, "dt": 0.25 / steps}
        simulation = vk.Simulation(step, start, boundary=rules)
        simulation.step(steps)
        return simulation.gather("u") - np.exp(x + 0.25)

    assert abs(error(8, 64)).max() / abs(error(16, 256)).max() == pytest.approx(4, rel=0.1)
    assert abs(error(8, 64) - error(8, 512)).max() < 1e-6


def test_walls_of_components_and_complex_fields():
    beyond = vk.stencil(lambda v, psi, lid: ([each[1] for each in v], psi[1]))
    u = np.float32([0, 1])
    v, psi = beyond(
        [u, u], 1j * u, (2.0, 3.0), boundary={"v": vk.Dirichlet("lid"), "psi": vk.Neumann(1 + 2j)}
    )
    assert ([each[1] for each in v], psi[1]) == ([3, 5], 1 + 3j)


def test_a_checkpoint_knows_its_walls(tmp_path):
    first, second = (
        vk.Simulation(heat, {"u": noise(SHAPE), "alpha": 0.1}, boundary=vk.Dirichlet(value))
        for value in (1, 2)
    )
    first.save(tmp_path / "run.h5")
    first.restore(tmp_path / "run.h5")
    with pytest.raises(vk.VolkitError, match="its boundary"):
        second.restore(tmp_path / "run.h5")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda: vk.Dirichlet("inflow"), "the numbers and fields are: u"),
        (lambda: vk.Dirichlet(np.zeros(3)), "Pass an array as an argument"),
        (lambda: vk.Robin(1, -1, 0), "opposite signs"),
        (lambda: vk.Neumann(1j), "the fields are real"),
        (lambda: vk.Neumann(1), "reads 2 voxels beyond a wall"),
    ],
)
def test_mistakes(rule, message):
    with pytest.raises(vk.VolkitError, match=message):
        vk.stencil(lambda u: u[2])(np.zeros(1, "f4"), boundary=rule())
