"""Multigrid gives the solution of SciPy's direct solver, in a number of cycles that does not grow."""

import numpy as np
import pytest
from scipy.sparse.linalg import spsolve

import volkit as vk
from tests import machine
from tests.solve.matrices import laplacian
from tests.stencils.reference import PATHS, noise

WALLS = [
    (vk.Dirichlet(1.0), vk.Neumann(0.25)),
    (vk.Robin(0.5, 2, 1), "constant"),
    ("antimirror", "mirror"),
    ("wrap", "wrap"),
    ("nearest", "antireflect"),
    ("antimirror", "antimirror"),
]


@pytest.mark.parametrize(
    ("shape", "spacing", "first"),
    [
        ((17, 12, 23), 1.0, 0),
        ((9, 20, 11), (0.1, 1, 3), 3),
        ((2, 1, 70), 0.5, 5),
        ((33, 41), (2e-3, 1e-3), 1),
        ((3, 3, 3), 1.0, 4),
        ((129,), 1.0, 2),
    ],
)
def test_any_shape_spacing_and_rules(shape, spacing, first, either_kind):
    rules, rhs = (WALLS * 2)[first : first + len(shape)], noise(shape)
    matrix, constant = laplacian(shape, spacing, rules)
    expected = spsolve(matrix, (rhs - constant).ravel()).reshape(shape)
    solution = vk.solve.poisson(rhs, spacing, rules, tol=1e-7, max_cycles=12, device=either_kind)
    np.testing.assert_allclose(solution, expected, atol=2e-5 * abs(expected).max())


@pytest.mark.parametrize("rule", ["reflect", "wrap", "mirror", vk.Neumann(0.5)])
def test_a_singular_problem_loses_only_a_constant(rule):
    rhs = 100 + noise((13, 18, 21))
    solution = vk.solve.poisson(rhs, boundary=rule)
    matrix, constant = laplacian(rhs.shape, 1.0, [(rule, rule)] * 3)
    assert np.std(matrix @ solution.ravel() + (constant - rhs).ravel()) < 1e-4
    assert abs(solution.mean()) < 1e-5 * abs(solution).max()
    assert not vk.solve.poisson(np.full((5, 6, 7), 3, np.float32)).round(5).any()


@pytest.mark.slow
@pytest.mark.parametrize("edge", [32, 65, 128])
@pytest.mark.parametrize("rule", ["reflect", "antireflect"])
def test_the_cycles_do_not_grow_with_the_grid(edge, rule):
    rhs = noise((edge,) * 3)
    rhs -= rhs.mean()
    wide = np.pad(vk.solve.poisson(rhs, boundary=rule, max_cycles=6).astype(float), 1, "symmetric")
    for axis in range(3) if rule == "antireflect" else ():
        np.moveaxis(wide, axis, 0)[[0, -1]] *= -1
    result = sum(np.roll(wide, side, axis) - wide for axis in range(3) for side in (-1, 1))[1:-1, 1:-1, 1:-1]
    assert np.linalg.norm(result - rhs) < 1.01e-5 * np.linalg.norm(rhs)


@pytest.mark.parametrize("scale", [1.0, 1e-25, 1e25])
def test_at_the_rounding_floor_the_solution_is_still_accurate(scale):
    wave = np.cos(np.pi * (np.arange(400) + 0.5) / 400)
    rhs = scale * wave * wave[:, None]
    expected = rhs / (4 * np.cos(np.pi / 400) - 4)
    solution = vk.solve.poisson(rhs.astype("f4"))
    np.testing.assert_allclose(solution, expected, atol=2e-5 * abs(expected).max())


def test_float64_complex_values_and_fields():
    machine.needs_float64()
    rhs = noise((12, 14), "f8") + 1j * noise((12, 14), "f8", 1)
    solution = vk.solve.poisson(vk.Field(rhs), boundary=vk.Dirichlet(2j), tol=1e-13)
    matrix, constant = laplacian(rhs.shape, 1.0, [(vk.Dirichlet(2),) * 2] * 2)
    np.testing.assert_allclose(
        solution.numpy().ravel(), spsolve(matrix + 0j, (rhs - 1j * constant).ravel()), atol=1e-10
    )


def test_a_guess_saves_cycles_and_failure_gives_the_residual():
    rhs = noise((20, 20, 20))
    with pytest.raises(ArithmeticError, match=r"after 1 cycles the relative residual is 0\.\d+"):
        vk.solve.poisson(rhs, max_cycles=1)
    solution = vk.solve.poisson(rhs)
    np.testing.assert_allclose(vk.solve.poisson(rhs, guess=solution, max_cycles=1), solution, atol=1e-4)
    np.testing.assert_allclose(vk.solve.poisson(rhs, guess=rhs * np.nan), solution, atol=1e-4)
    rhs[3, 4, 5] = np.nan
    with pytest.raises(vk.VolkitError, match="not finite"):
        vk.solve.poisson(rhs)


@vk.stencil
def project(velocity, pressure, h):
    divergence = sum(vk.fd.derivative(v, axis, spacing=h, stagger=-1) for axis, v in enumerate(velocity))
    pressure = vk.solve.poisson(divergence, h, "wrap", guess=pressure)
    return [
        v - vk.fd.derivative(pressure, axis, spacing=h, stagger=1) for axis, v in enumerate(velocity)
    ], pressure


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [*({"path": each} for each in PATHS), {"restrict": "legacy"}, {"checked": True}]
)
@pytest.mark.parametrize("shape", [(10, 12, 14), (20, 18)])
def test_as_a_stage_it_projects_as_fourier_does(shape, options):
    options = options if "path" in options else {"device": vk.Device(**options)}
    velocity = noise((len(shape), *shape))
    simulation = vk.Simulation(
        project, {"velocity": [*velocity], "pressure": 0, "h": 0.5}, boundary="wrap", **options
    )
    simulation.step(2)
    forward = np.stack(
        np.meshgrid(*(np.exp(2j * np.pi * np.fft.fftfreq(n)) - 1 for n in shape), indexing="ij")
    )
    axes = range(1, len(shape) + 1)
    modes = np.fft.fftn(velocity, axes=axes)
    modes -= forward * (forward.conj() * modes).sum(0) / np.maximum((abs(forward) ** 2).sum(0), 1e-9)
    np.testing.assert_allclose(simulation.gather("velocity"), np.fft.ifftn(modes, axes=axes).real, atol=1e-4)


def test_a_walls_value_may_be_a_field_and_a_failed_step_says_which():
    def laplace(u, wall):
        return vk.solve.poisson(0 * u, boundary=[vk.Dirichlet("wall"), vk.Dirichlet("side")], tol=1e-7)

    y, x = np.ogrid[0.5:10, 0.5:14]
    step = vk.stencil(lambda u, wall, side: laplace(u, wall))
    wall, side = np.where(y < 5, 0, 10) * x, y * np.where(x < 7, 0, 14)
    np.testing.assert_allclose(step(*np.float32([0 * wall, wall, side])), y * x, atol=1e-3)
    hasty = vk.stencil(lambda u: vk.solve.poisson(u, max_cycles=1))
    simulation = vk.Simulation(hasty, {"u": noise((16, 16))})
    with pytest.raises(vk.VolkitError, match="In step 1: Multigrid has not converged"):
        simulation.step(5)
    assert simulation.steps == 1
    with pytest.raises(vk.VolkitError, match="must be numbers"):
        vk.stencil(lambda u, a: vk.solve.poisson(u, boundary=vk.Robin("a", 1, 0)))(wall, wall)


@pytest.mark.parametrize("guess", [None, 300], ids=["from zero", "from the walls' value"])
@pytest.mark.parametrize("method", ["poisson", "cg"])
def test_a_large_value_at_the_walls_does_not_hide_the_source(method, guess):
    """The series for a square gives 0.07367 at its centre."""
    rhs, walls = -np.ones((128, 128), "f4"), vk.Dirichlet(300.0)
    start = guess and np.full_like(rhs, guess)
    if method == "cg":
        found = vk.solve.cg(lambda u: vk.fd.laplacian(u, spacing=1 / 128), rhs, boundary=walls, guess=start)
    else:
        found = vk.solve.poisson(rhs, 1 / 128, walls, guess=start)
    # The plain stencil rounds its sums of large values, where multigrid takes differences first.
    assert found.max() - 300 == pytest.approx(0.07367, abs=5e-3 if method == "cg" else 3e-4)


def test_large_values_at_the_walls_without_a_source():
    walls = [(vk.Dirichlet(300.0), vk.Dirichlet(301.0)), "reflect"]
    found = vk.solve.poisson(np.zeros((200, 50), "f4"), boundary=walls)
    np.testing.assert_allclose(found[:, 7], 300 + (np.arange(200) + 0.5) / 200, atol=3e-4)


def test_a_constant_in_the_guess_of_a_singular_problem_does_no_harm():
    rhs = noise((64, 64))
    found = vk.solve.poisson(rhs, 1 / 64, guess=np.full_like(rhs, 101325))
    expected = vk.solve.poisson(rhs.astype(float), 1 / 64, tol=1e-10)
    np.testing.assert_allclose(found, expected, atol=1e-4 * abs(expected).max())


def test_by_default_a_stage_wraps_where_the_fields_do():
    rhs, rules = noise((12, 20)), ["wrap", "reflect"]
    found = vk.stencil(lambda f: vk.solve.poisson(f)[1, 0])(rhs, boundary=["wrap", "constant"])
    expected = np.roll(vk.solve.poisson(rhs, boundary=rules), -1, 0)
    np.testing.assert_allclose(found, expected, atol=1e-4)
