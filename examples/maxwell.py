"""Maxwell's equations on Yee's staggered grid, as a user's own stencil: a dipole radiates in a closed box.

Each component of E lies half a cell along its own axis, and each of H half a cell along the other two. Both
half steps are one function. It returns the new H, so that is zero beyond the walls, as the old one is.
`vk.models.Maxwell` is this scheme with materials and absorbing layers.
"""

import numpy as np
from PIL import Image

import volkit as vk


def curl(field, stagger):
    def d(component, axis):
        return vk.fd.derivative(field[component], axis, stagger=stagger)

    return d(1, 2) - d(2, 1), d(2, 0) - d(0, 2), d(0, 1) - d(1, 0)


@vk.stencil
def maxwell(e, h, dt):
    h = [old - dt * turn for old, turn in zip(h, curl(e, +1), strict=True)]
    e = [old + dt * turn for old, turn in zip(e, curl(h, -1), strict=True)]
    return e, h


@vk.stencil
def energy(e, h, dt):
    """Returns the energy that Yee's scheme keeps, in which H is taken half a step before E and half after."""
    _, later = maxwell(e, h, dt)
    return sum(e[axis] ** 2 + h[axis] * later[axis] for axis in range(3)).sum()


dt, steps, zero = 0.5, 90, np.zeros((3, 72, 72, 72), np.float32)
dipole = vk.Source("e[0]", (36, 36, 36), vk.models.ricker(1 / 12, dt, steps))
simulation = vk.Simulation(maxwell, {"e": zero, "h": zero, "dt": dt}, boundary="constant", sources=[dipole])
simulation.step(steps)
Image.fromarray(vk.render(simulation["h"][2], size=(640, 480))).save("maxwell.png")

# The dipole has fallen silent, and the walls lose nothing.
before = energy(simulation["e"], simulation["h"], dt, boundary="constant")
simulation.step(200)
assert abs(energy(simulation["e"], simulation["h"], dt, boundary="constant") / before - 1) < 1e-4
