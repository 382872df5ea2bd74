"""A NumPy time loop, moved to the device: a hot and a cold block even out."""

import numpy as np
from PIL import Image

import volkit as vk


@vk.stencil
def heat(u, alpha):
    return u + alpha * vk.fd.laplacian(u)


start = np.zeros((64, 80, 96), np.float32)
start[16:48, 24:56, 14:46] = 1
start[16:48, 24:56, 50:82] = -1

simulation = vk.Simulation(heat, {"u": start, "alpha": 0.1})
simulation.step(300, every=100, callback=lambda now: print(now.steps, "steps: the peak is", now["u"].max()))
Image.fromarray(vk.render(simulation["u"], size=(640, 480))).save("heat.png")
