"""Flow through the pores of a scan, live and in stereo, until its permeability along z has settled.

Give a scan's name, or none for a pack of spheres. The grains must be brighter than the pores, as in CT.
The sample must fill the box, or the flow goes around it: --size cuts a cube from the middle of a core.
"""

import argparse
import sys

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.filters import threshold_otsu

import volkit as vk

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scan", nargs="?")
parser.add_argument("--size", type=int, help="the most voxels to take along each axis, around the middle")
parser.add_argument("--spacing", type=float, help="the edge of a voxel, in place of the file's")
parser.add_argument("--unit", help="of the spacing, such as um")
options = parser.parse_args()
if options.size is not None and options.size < 4:
    parser.error("--size must be 4 or more.")

if options.scan:
    try:
        scan = vk.open(options.scan, spacing=options.spacing, unit=options.unit)
    except vk.VolkitError as error:
        sys.exit(str(error))
else:
    rng = np.random.default_rng(1)
    centres = 12 * np.indices((5, 5, 5)).reshape(3, -1).T + rng.uniform(-4, 4, (125, 3))
    distance = KDTree(centres).query(np.moveaxis(np.indices((48, 48, 48)), 0, -1))[0]
    scan = vk.Volume(np.tanh(6 - distance) + rng.normal(0, 0.1, distance.shape), 5.0, "µm")

kept = np.minimum(scan.shape, options.size or scan.shape)
middle = [slice((size - n) // 2, (size + n) // 2) for size, n in zip(scan.shape, kept, strict=True)]
grey = scan.read(region=middle).astype(np.float32)
# Missing voxels count as grains, since as pores they would let the flow around the sample.
known = np.isfinite(grey)
threshold = threshold_otsu(grey[known])
grey[~known] = grey[known].max()

# The lattice's voxels are cubes.
edge = min(scan.spacing)
grey = ndimage.zoom(grey, np.divide(scan.spacing, edge), order=1, mode="nearest", grid_mode=True)
labels, _ = ndimage.label(grey <= threshold)
pores = np.isin(labels, np.intersect1d(labels[0], labels[-1])) & (labels > 0)
if not pores.any():
    sys.exit("No pore joins the first plane to the last, so the permeability along z is 0.")
unit = scan.unit or ("voxels" if edge == 1 else "units")
print(f"Of {pores.shape} voxels, those up to {threshold:.5g} are pores. Use --size if this is too slow.")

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
model.step(20)  # The viewer takes its histogram from the first picture, so that needs some flow.
viewer = vk.view(channels(), scene, block=False)

before, now = np.inf, 0
while abs(now - before) > 1e-4 * abs(now):
    model.step(100, every=5, callback=lambda _: viewer.update(channels()))
    before, now = now, permeability()
    print(f"{model.steps} steps: {now:.4g} {unit}^2", flush=True)

print(f"The open porosity is {pores.mean():.3f}. The permeability is {now:.4g} {unit}^2.")
Image.fromarray(vk.render(channels(), viewer.scene, size=(1200, 600))).save("pores.png")
if sys.stdout.isatty():
    viewer.wait()
