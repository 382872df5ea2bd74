import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.stencils.reference import noise

ACCURACIES = range(2, 17, 2)


@vk.stencil(static=("axis", "n", "stagger"))
def every_accuracy(u, spacing, axis, n, stagger):
    return [vk.fd.derivative(u, axis, n, accuracy, spacing, stagger) for accuracy in ACCURACIES]


@pytest.mark.parametrize(
    ("axis", "n", "stagger"), [(0, 1, 0), (1, 2, 0), (2, 1, 1), (0, 1, -1), (1, 2, 1), (2, 3, 0), (1, 4, 0)]
)
def test_derivatives_converge_at_their_order(axis, n, stagger):
    machine.needs_float64()

    def errors(points):
        edge = 2 * np.pi / points
        x = np.arange(points).reshape([-1 if each == axis else 1 for each in range(3)]) * edge
        results = every_accuracy(np.sin(x), edge, axis, n, stagger, boundary="wrap")
        exact = np.sin(x + stagger * edge / 2 + n * np.pi / 2)
        return np.array([np.sqrt(np.mean((result - exact) ** 2)) for result in results])

    # Finer grids would leave the highest orders nothing but rounding.
    orders = np.log(errors(10) / errors(12)) / np.log(12 / 10)
    np.testing.assert_allclose(orders, ACCURACIES, rtol=0.06)


def test_laplacian_and_gradient_honour_each_axis_spacing():
    machine.needs_float64()
    spacing = 2.0, 0.5, 0.25
    z, y, x = (index * edge for index, edge in zip(np.indices((11, 12, 13), float), spacing, strict=True))

    @vk.stencil
    def both(u, dz, dy, dx):
        fixed, traced = vk.fd.laplacian(u, 4, spacing), vk.fd.laplacian(u, 4, (dz, dy, dx))
        return fixed, traced, *vk.fd.gradient(u, 4, spacing)

    results = both(z**3 + x * y**2 - x**4, *spacing)
    laplacian = 6 * z + 2 * x - 12 * x**2
    for result, answer in zip(
        results, (laplacian, laplacian, 3 * z**2, 2 * x * y, y**2 - 4 * x**3), strict=True
    ):
        np.testing.assert_allclose(result[2:-2, 2:-2, 2:-2], answer[2:-2, 2:-2, 2:-2], atol=1e-9)


@pytest.mark.parametrize(
    "options", [{"axis": 3}, {"accuracy": 3}, {"accuracy": 18}, {"n": 0}, {"stagger": 2}, {"spacing": 0}]
)
def test_bad_derivatives_are_refused(options):
    with pytest.raises(vk.VolkitError, match=next(iter(options))):
        vk.stencil(lambda u: vk.fd.derivative(u, **{"axis": 0} | options)).plan(noise((2, 3, 4)))
