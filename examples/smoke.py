"""Hot smoke rises in a closed box, by Stam's stable fluids. Give the box's width in voxels, or none for 64.

A voxel and a step are 1. Each velocity lies half a voxel up its own axis, so the projection is exact.
"""

import sys

import numpy as np
from PIL import Image

import volkit as vk

UP = (1, 0, 0), (0, 1, 0), (0, 0, 1)
DOWN = (-1, 0, 0), (0, -1, 0), (0, 0, -1)


@vk.stencil
def smoke(velocity, density, pressure, vent, buoyancy, gusts):
    def on_face(value, axis):
        return (value + value[UP[axis]]) / 2

    # Each value comes from where the flow was a step ago.
    back = [-(each + each[DOWN[axis]]) / 2 for axis, each in enumerate(velocity)]
    moved = [vk.sample(each, *(on_face(part, axis) for part in back)) for axis, each in enumerate(velocity)]
    moved[0] += buoyancy * on_face(density, 0)
    # Random kicks stand for the eddies that are too small for the grid.
    moved = [each + gusts * density * vk.random.normal(seed=axis) for axis, each in enumerate(moved)]
    # The last value along a component's own axis lies in the wall.
    moved = [np.where(vk.index(axis) == vk.size(axis) - 1, 0, each) for axis, each in enumerate(moved)]
    moved = vk.stage(moved, like=velocity)

    divergence = sum(vk.fd.derivative(each, axis, stagger=-1) for axis, each in enumerate(moved))
    pressure = vk.solve.poisson(divergence, tol=1e-3, guess=pressure)
    velocity = [each - vk.fd.derivative(pressure, axis, stagger=+1) for axis, each in enumerate(moved)]
    return velocity, np.where(vent, 1, vk.sample(density, *back)), pressure


width = int(sys.argv[1]) if len(sys.argv) > 1 else 64
z, y, x = np.ogrid[0 : 1.5 : 1.5j * width, -0.5 : 0.5 : 1j * width, -0.5 : 0.5 : 1j * width]
vent = (np.hypot(y, x) < 0.15) & (abs(z - 0.08) < 0.04)

# No air passes through a wall, but it slips along one.
walls = {f"velocity[{a}]": ["constant" if axis == a else "reflect" for axis in range(3)] for a in range(3)}
fields = {"velocity": [0.0] * 3, "density": 0.0, "pressure": 0.0, "vent": vent}
simulation = vk.Simulation(smoke, fields | {"buoyancy": 3 / width, "gusts": 0.5}, boundary=walls)
simulation.step(round(2.2 * width), progress=True)

colours = [(0, "#c8d0e0"), (0.4, "#fff0d8"), (1, "#ff7010")]
scene = vk.Scene(clim=(0, 1), cmap=colours, opacity=[(0.03, 0), (1, 0.9)], shadows=True, occlusion=True)
near = vk.Camera(elevation=5, zoom=1.5)
Image.fromarray(vk.render(simulation["density"], scene, (600, 800), camera=near)).save("smoke.png")
