"""Maxwell's equations on Yee's staggered grid, as a user's own stencil: a dipole radiates in a periodic box.

Each component of E lies half a cell along its own axis, and each of H half a cell along the other two. The
new H is an expression, and differences apply to expressions, so both half steps are one kernel.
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
simulation = vk.Simulation(maxwell, fields | {"dt": dt}, boundary="wrap", sources=[dipole])
simulation.step(steps)

# Yee's scheme keeps H free of divergence.
divergence = vk.stencil(lambda *h: sum(vk.fd.derivative(h[axis], axis, stagger=1) for axis in range(3)))
error = divergence(simulation["hz"], simulation["hy"], simulation["hx"], boundary="wrap").norm()
assert error < 1e-4 * simulation["hx"].norm()

Image.fromarray(vk.render(simulation["hx"], size=(640, 480))).save("maxwell.png")
