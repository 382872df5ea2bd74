"""A hot and a cold blob diffuse. Watch them if there is a display; the last step is saved as a picture."""

import numpy as np
from PIL import Image

import volkit as vk


@vk.stencil
def heat(u, alpha):
    return u + alpha * vk.fd.laplacian(u)


start = np.zeros((64, 80, 96), np.float32)
start[16:48, 24:56, 14:46] = 1
start[16:48, 24:56, 50:82] = -1
u = vk.Field(start)

try:
    viewer = vk.view(u, block=False, clim=(-1, 1))
except vk.VolkitError as error:
    viewer = None
    print(error)

for step in range(300):
    u = heat(u, 0.1)
    if viewer and step % 5 == 0:
        viewer.update(u)

Image.fromarray(vk.render(u, size=(640, 480))).save("diffusion.png")
if viewer:
    viewer.wait()
