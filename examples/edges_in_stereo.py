"""Finds edges with a stencil, and renders them in stereo. Give a scan's name, or none for a torus."""

import sys

import numpy as np
from PIL import Image

import volkit as vk


@vk.stencil(static=("spacing",))
def edge_strength(u, spacing):
    return np.sqrt(sum(slope**2 for slope in vk.fd.gradient(u, spacing=spacing)))


if len(sys.argv) > 1:
    volume = vk.open(sys.argv[1])
else:
    z, y, x = np.ogrid[-20:21, -48:49, -48:49]
    volume = vk.Volume(np.tanh((12 - np.hypot(np.hypot(x, y) - 30, z)) / 2).astype(np.float32))

edges = edge_strength(vk.Field(volume.read()), volume.spacing)
Image.fromarray(vk.render(volume.with_data(edges), size=(1000, 500), stereo="sbs")).save("edges.png")
