"""The lid-driven cavity at a Reynolds number of 100, by Chorin's projection. Draws speed and streamlines.

The grid is staggered: the pressure lies at the cells' centres, and each velocity half a cell up its own axis.
"""

import numpy as np
from cmap import Colormap
from PIL import Image
from scipy import ndimage

import volkit as vk


@vk.stencil
def cavity(velocity, pressure, viscosity, dt, h):
    def d(value, axis, stagger):
        return vk.fd.derivative(value, axis, spacing=h, stagger=stagger)

    v, u = velocity
    at_corners = (v + v[0, 1]) * (u + u[1, 0]) / 4
    advection = [
        d((v + v[-1, 0]) ** 2 / 4, 0, +1) + d(at_corners, 1, -1),
        d((u + u[0, -1]) ** 2 / 4, 1, +1) + d(at_corners, 0, -1),
    ]
    moved = []
    for axis, old in enumerate(velocity):
        new = old + dt * (viscosity * vk.fd.laplacian(old, spacing=h) - advection[axis])
        # The last value along a component's own axis lies in the wall.
        moved.append(vk.stage(np.where(vk.index(axis) == vk.size(axis) - 1, 0, new), like=old))

    divergence = d(moved[0], 0, -1) + d(moved[1], 1, -1)
    pressure = vk.solve.poisson(divergence / dt, spacing=h, guess=pressure)
    return [each - dt * d(pressure, axis, +1) for axis, each in enumerate(moved)], pressure


cells, viscosity = 48, 1 / 100
h = 1 / cells
dt = 0.2 * h**2 / viscosity
rest, still, lid = np.zeros((cells, cells), np.float32), vk.Dirichlet(0.0), vk.Dirichlet(1.0)
simulation = vk.Simulation(
    cavity,
    {"velocity": [rest, rest], "pressure": rest, "viscosity": viscosity, "dt": dt, "h": h},
    boundary={"velocity[0]": ["constant", still], "velocity[1]": [(still, lid), "constant"]},
)
simulation.step(round(20 / dt), progress=True)

v, u = simulation.gather("velocity")
print(f"On the vertical centre line, the fastest flow back is {u[:, cells // 2 - 1].min():.3f}.")

# The stream function lies at the cells' corners. Its fourth root spaces the lines so that the eddies show.
stream = ndimage.zoom(np.pad(h * u.cumsum(axis=0), (1, 0)), 640 / (cells + 1))[7:-7, 7:-7]
bands = np.floor(24 * np.sign(stream) * abs(stream) ** 0.25)
picture = Colormap("viridis")(640 * np.hypot(*np.gradient(stream)), bytes=True)
picture[bands != ndimage.minimum_filter(bands, 3)] = 255
Image.fromarray(picture[::-1]).save("cavity.png")
