"""Conjugate gradients give the solution of a direct solver."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import volkit as vk
from tests.solve.matrices import laplacian
from tests.stencils.reference import noise

SHAPE = 7, 9, 12
pytestmark = pytest.mark.slow


@vk.stencil(static="spacing")
def screened(u, k, spacing):
    return vk.fd.laplacian(u, spacing=spacing) - k * u


@pytest.mark.parametrize("scale", [1, 1e-22])
def test_with_a_coefficient_and_values_at_the_walls(scale, either_kind):
    rules = [
        (vk.Dirichlet(scale), vk.Neumann(0.5 * scale)),
        ("wrap", "wrap"),
        (vk.Robin(1, 2, scale), "reflect"),
    ]
    rhs, k, spacing = scale * noise(SHAPE), 1 + noise(SHAPE, seed=1), (1, 0.5, 2)
    matrix, constant = laplacian(SHAPE, spacing, rules)
    expected = spsolve(sparse.csc_array(matrix - sparse.diags_array(k.ravel())), (rhs - constant).ravel())
    solution = vk.solve.cg(screened, rhs, k, spacing, boundary=rules, tol=1e-6, device=either_kind)
    np.testing.assert_allclose(solution.ravel(), expected, atol=2e-5 * scale)
    again = vk.solve.cg(screened, vk.Field(rhs), k, spacing, boundary=rules, guess=solution, max_iterations=0)
    np.testing.assert_array_equal(again.numpy(), solution)


def test_components_and_a_hermitian_operator():
    def coupled(v):
        return [3 * v[0] + 1j * v[1][1], 3 * v[1] - 1j * v[0][-1]]

    rhs, shift = noise((2, 20)), np.roll(np.eye(20), 1, 1)
    matrix = np.block([[3 * np.eye(20), 1j * shift], [-1j * shift.T, 3 * np.eye(20)]])
    solution = vk.solve.cg(coupled, [*rhs], boundary="wrap")
    np.testing.assert_allclose(np.ravel(solution), np.linalg.solve(matrix, rhs.ravel()), atol=1e-5)


def test_the_rounding_floor_counts_as_converged():
    wave = np.cos(np.pi * (np.arange(200) + 0.5) / 200)
    solution = vk.solve.cg(screened, wave.astype("f4"), 1e-4, 1.0, tol=1e-9)
    np.testing.assert_allclose(solution * (2 * np.cos(np.pi / 200) - 2 - 1e-4), wave, atol=2e-3)


@pytest.mark.parametrize(
    ("operator", "offset", "options"),
    [
        (lambda u: vk.fd.laplacian(u), 0.01, {}),
        (lambda u: u[1, 0, 0] - 0.5 * u, 0, {"boundary": "wrap"}),
        (lambda u: 0.01 * u - vk.fd.laplacian(u), 0, {"max_iterations": 3}),
        (lambda u: u, np.nan, {}),
    ],
)
def test_failure_is_an_error_that_gives_the_residual(operator, offset, options):
    rhs = noise(SHAPE)
    with pytest.raises(ArithmeticError, match="the relative residual is"):
        vk.solve.cg(operator, rhs - rhs.mean() + np.float32(offset), **options)


def test_it_is_refused_inside_a_stencil():
    with pytest.raises(vk.VolkitError, match="cannot be a stage"):
        vk.stencil(lambda u: vk.solve.cg(screened, u, 1.0, 1.0))(noise(SHAPE))


def test_a_single_rule_is_the_unknowns_alone():
    def conduction(u, k):
        k = k + 0 * vk.index(0)
        return (k + k[1]) / 2 * (u[1] - u) - (k + k[-1]) / 2 * (u - u[-1])

    walls, zeros = [(vk.Dirichlet(0.0), vk.Dirichlet(8.0))], np.zeros(8, "f4")
    np.testing.assert_allclose(
        vk.solve.cg(conduction, zeros, zeros + 1, boundary=walls), np.arange(8) + 0.5, atol=1e-5
    )


def test_balanced_fluxes_without_a_source():
    walls = [(vk.Neumann(-0.3), vk.Neumann(0.3)), "reflect"]
    found = vk.solve.cg(lambda u: vk.fd.laplacian(u), np.zeros((30, 17), "f4"), boundary=walls)
    np.testing.assert_allclose(np.diff(found, axis=0), 0.3, atol=1e-4)
