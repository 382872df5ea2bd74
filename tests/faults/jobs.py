"""Defines one small job of each kind, each checked against an answer that does not come from volkit."""

import numpy as np
from scipy import ndimage

import volkit as vk
from tests.stencils.reference import heat


def noise(seed):
    return np.random.default_rng(seed).random((9, 12, 20 + seed % 3), np.float32)


def heated(u, steps):
    """Returns `u` after steps of the heat equation, computed by SciPy."""
    for _ in range(steps):
        u = u + 0.1 * ndimage.laplace(u)
    return u


def stencil(u, device=None):
    np.testing.assert_allclose(heat(heat(vk.Field(u, device), 0.1), 0.1), heated(u, 2), atol=1e-5)


def simulation(u, device=None):
    line = vk.Receiver("u", (1, 2, 3))
    run = vk.Simulation(heat, {"u": u, "alpha": 0.1}, receivers=[line], device=device)
    run.step(5)
    np.testing.assert_allclose(run.gather("u"), answer := heated(u, 5), atol=1e-5)
    np.testing.assert_allclose(
        [line.traces[-1, 0], run["u"].max()], [answer[1, 2, 3], answer.max()], atol=1e-5
    )


def filters(u, device=None):
    np.testing.assert_array_equal(vk.ndimage.median_filter(u, 3, device=device), ndimage.median_filter(u, 3))
    smooth = vk.ndimage.gaussian_filter(u, 1, device=device)
    np.testing.assert_allclose(smooth, ndimage.gaussian_filter(u, 1), atol=1e-5)


def picture(u, device=None):
    """Renders a block that is uniform but for a dark corner, so that its centre shows its value as a grey."""
    block = np.full_like(u, u[0, 0, 0])
    block[0, 0, 0] = 0
    scene = vk.Scene(mode="mip", clim=(0, 1), cmap="gray", smooth=1)
    shown = vk.render(block, scene, (32, 24), device=device)
    np.testing.assert_allclose(shown[12, 16, :3], 255 * u[0, 0, 0], atol=2)


ALL = stencil, simulation, filters, picture

if __name__ == "__main__":
    for job in ALL:
        job(noise(0))
