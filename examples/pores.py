"""Flow through the pores of a scan, live and in stereo, until its permeability along z has settled.

Give a scan's name, or none for a pack of spheres. The grains must be brighter than the pores, as in CT.
"""

import sys

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.filters import threshold_otsu

import volkit as vk

if len(sys.argv) > 1:
    scan = vk.open(sys.argv[1])
else:
    rng = np.random.default_rng(1)
    centres = 12 * np.indices((5, 5, 5)).reshape(3, -1).T + rng.uniform(-4, 4, (125, 3))
    distance = KDTree(centres).query(np.moveaxis(np.indices((48, 48, 48)), 0, -1))[0]
    scan = vk.Volume(np.tanh(6 - distance) + rng.normal(0, 0.1, distance.shape), 5.0, "µm")

# The lattice's voxels are cubes.
edge = min(scan.spacing)
grey = ndimage.zoom(np.nan_to_num(scan.read().astype(np.float32)), np.divide(scan.spacing, edge), order=1)
labels, _ = ndimage.label(grey <= threshold_otsu(grey.ravel()))
pores = np.isin(labels, np.intersect1d(labels[0], labels[-1])) & (labels > 0)
if not pores.any():
    sys.exit("No pore joins the first plane to the last, so the permeability along z is 0.")

# The lattice is periodic. A mirror image joins the outlet to the inlet, and a wall seals the sides.
solid = np.pad(~np.concatenate([pores, pores[::-1]]), [(0, 0), (0, 1), (0, 1)], constant_values=True)
sample = tuple(slice(size) for size in pores.shape)
viscosity, force = 1 / 6, 1e-6  # The force is so weak that inertia plays no part, as Darcy's law needs.
model = vk.models.LatticeBoltzmann(solid, viscosity, force=(force, 0, 0))


def permeability():
    """Returns Darcy's coefficient, from the mean velocity over pores and grains alike."""
    return viscosity * model["velocity"][0][sample].mean() / force * edge**2


@vk.stencil
def speed(velocity, unit):
    return np.sqrt(sum(each**2 for each in velocity)) / unit


def channels():
    """Returns the speed and the grains. The speed is relative, since its final size is not yet known."""
    velocity = model["velocity"]
    return [speed(velocity, max(velocity[0].max(), force)), grains]


grains = vk.ndimage.gaussian_filter(vk.Field(np.float32(solid)), 0.8)
layers = [
    vk.Layer(clim=(0, 0.8), cmap="inferno", opacity=[(0.12, 0), (0.8, 0.9)]),
    vk.Layer(clim=(0, 1), cmap=[(0, "#a8c8e8"), (1, "#a8c8e8")], opacity=[(0.4, 0), (0.6, 0.04)]),
]
# The mirror image is left out of the picture.
camera = vk.Camera(target=np.divide(pores.shape, 2), zoom=1.45)
scene = vk.Scene(layers=layers, crop=[(0, size - 2) for size in pores.shape], camera=camera, stereo="sbs")
viewer = vk.view(channels(), scene, block=False)

before, now = np.inf, 0
while abs(now - before) > 1e-4 * abs(now):
    model.step(100, every=5, callback=lambda _: viewer.update(channels()))
    before, now = now, permeability()
    print(f"{model.steps} steps: {now:.4g}")

print(f"The open porosity is {pores.mean():.3f}. The permeability is {now:.4g} {scan.unit or 'units'}^2.")
Image.fromarray(vk.render(channels(), viewer.scene, size=(1200, 600))).save("pores.png")
if sys.stdout.isatty():
    viewer.wait()
