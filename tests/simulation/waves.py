"""Small simulations that many tests run, and NumPy's answer for the wave."""

from scipy import ndimage

import volkit as vk
from tests.stencils.reference import noise

SHAPE = 5, 7, 19
U0, C2 = noise(SHAPE), 0.1 + 0.05 * noise(SHAPE, seed=1)


@vk.stencil
def heat(u, alpha=0.1):
    return u + alpha * vk.fd.laplacian(u)


@vk.stencil
def wave(u, prev, c2):
    return 2 * u - prev + c2 * vk.fd.laplacian(u), u


def waved(steps, mode="reflect"):
    u = prev = U0.astype(float)
    for _ in range(steps):
        u, prev = 2 * u - prev + C2 * ndimage.laplace(u, mode=mode), u
    return u


def waves(**options):
    return vk.Simulation(wave, {"u": U0, "prev": U0, "c2": C2}, **options)
