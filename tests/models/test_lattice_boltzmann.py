"""The lattice Boltzmann model gives Poiseuille's flow, and a vortex's known decay."""

import numpy as np
import pytest

import volkit as vk
from tests.stencils.reference import noise

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("viscosity", "dtype", "tolerance"), [(0.1, "f4", 1e-4), (1.0, "f4", 1e-4), (0.5, "f2", 0.01)]
)
def test_poiseuille_flow(viscosity, dtype, tolerance, either_kind):
    solid = np.zeros((3, 4, 14), np.uint8)
    solid[..., [0, -1]] = 255
    model = vk.models.LatticeBoltzmann(solid, viscosity, (0, 1e-4, 0), dtype=dtype, device=either_kind)
    model.step(2500)
    x = np.arange(14) - 0.5
    expected = np.maximum(1e-4 / (2 * viscosity) * x * (12 - x), 0)
    velocity = model.gather("velocity")
    assert (model["populations"][0].dtype, velocity.dtype) == (dtype, "f4")
    np.testing.assert_allclose(velocity[1, 1, 2], expected, atol=tolerance * expected.max())
    np.testing.assert_allclose(model["density"].numpy(), 1, atol=tolerance)
    assert abs(velocity[[0, 2]]).max() < tolerance * expected.max()


def test_a_vortex_is_carried_along_and_decays():
    z, _, x = np.indices((48, 1, 48)) * (2 * np.pi / 48)

    def vortex(size, moved):
        return np.array(
            [size * np.sin(z) * np.cos(x - moved), 0 * x, 0.04 - size * np.cos(z) * np.sin(x - moved)]
        )

    model = vk.models.LatticeBoltzmann(np.zeros(z.shape, bool), 0.05)
    model["velocity"] = vortex(0.01, 0).astype("f4")
    np.testing.assert_allclose(model.local("velocity"), vortex(0.01, 0), atol=1e-7)
    model.step(300)
    k = 2 * np.pi / 48
    np.testing.assert_allclose(
        model.gather("velocity"), vortex(0.01 * np.exp(-0.1 * k * k * 300), 12 * k), atol=1e-4
    )


def test_flow_through_pores_settles_whatever_the_viscosity():
    solid, permeabilities = noise((10, 12, 14)) > 0.4, []
    for viscosity in (0.1, 0.5):
        model = vk.models.LatticeBoltzmann(solid, viscosity, (1e-5, 0, 0))
        for steps in (1500, 1, 1):
            model.step(steps)
            permeabilities.append(model["velocity"][0].mean() * viscosity / 1e-5)
    np.testing.assert_allclose(permeabilities, permeabilities[0], rtol=2e-3)


@pytest.mark.parametrize("push", [1e-3, np.full((2, 3, 4), 1e-3, np.float32)], ids=["number", "field"])
def test_a_forced_fluid_starts_at_rest_and_gains_the_force_in_each_step(push):
    model = vk.models.LatticeBoltzmann(np.zeros((2, 3, 4), bool), 0.1, force=(0, push, 0))
    np.testing.assert_allclose(model.gather("velocity"), 0, atol=1e-9)
    model["velocity[2]"] = 0.01
    model.step(5)
    np.testing.assert_allclose(model.gather("velocity[1]"), 5e-3, rtol=1e-4)
    np.testing.assert_allclose(model["velocity[2]"].numpy(), 0.01, rtol=1e-4)
    with pytest.raises(vk.VolkitError, match="computed from the populations"):
        model.add(vk.Receiver("velocity[0]", (1, 1, 1)))
