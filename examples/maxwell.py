"""Maxwell's equations on Yee's staggered grid, as a user's own stencil: a dipole radiates in a closed box.

Each component of E lies half a cell along its own axis, and each of H half a cell along the other two. Both
half steps are one function. It returns the new H, so that is zero beyond the walls, as the old one is.
"""

import numpy as np
from PIL import Image

import volkit as vk


def curl(z, y, x, stagger):
    def d(field, axis):
        return vk.fd.derivative(field, axis, stagger=stagger)

    return d(y, 2) - d(x, 1), d(x, 0) - d(z, 2), d(z, 1) - d(y, 0)


@vk.stencil
def maxwell(ez, ey, ex, hz, hy, hx, dt):
    h = [old - dt * turn for old, turn in zip((hz, hy, hx), curl(ez, ey, ex, +1), strict=True)]
    e = [old + dt * turn for old, turn in zip((ez, ey, ex), curl(*h, -1), strict=True)]
    return *e, *h


dt, steps, shape = 0.5, 90, (72, 72, 72)
fields = dict.fromkeys(("ez", "ey", "ex", "hz", "hy", "hx"), np.zeros(shape, np.float32))
dipole = vk.Source("ez", (36, 36, 36), vk.models.ricker(1 / 12, dt, steps))
simulation = vk.Simulation(maxwell, fields | {"dt": dt}, boundary="constant", sources=[dipole])


@vk.stencil
def energy(ez, ey, ex, hz, hy, hx, dt):
    """Returns the energy that Yee's scheme keeps, in which H is taken half a step before E and half after."""
    later = maxwell(ez, ey, ex, hz, hy, hx, dt)[3:]
    return (ez**2 + ey**2 + ex**2 + hz * later[0] + hy * later[1] + hx * later[2]).sum()


def total():
    return energy(*(simulation[name] for name in fields), dt, boundary="constant")


simulation.step(steps)
Image.fromarray(vk.render(simulation["hx"], size=(640, 480))).save("maxwell.png")

# The dipole has fallen silent, and the walls lose nothing.
before = total()
simulation.step(200)
assert abs(total() / before - 1) < 1e-4
