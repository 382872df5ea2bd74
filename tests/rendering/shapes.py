"""Volumes whose pictures are known on paper, and measures of pictures."""

import numpy as np

import volkit as vk

FRONT = vk.Camera(azimuth=0, elevation=0, fov=0)


def distances(shape, spacing=(1, 1, 1), centre=(0, 0, 0)):
    """Returns each voxel's distance from a point, which is given from the volume's middle."""
    axes = (
        (np.arange(n) - (n - 1) / 2) * edge - at for n, edge, at in zip(shape, spacing, centre, strict=True)
    )
    return np.sqrt(sum(axis**2 for axis in np.ix_(*axes))).astype(np.float32)


def bead(shape, centre=(0, 0, 0), sigma=1.5):
    return np.exp(-0.5 * (distances(shape, centre=centre) / sigma) ** 2)


def blobs(shape=(21, 34, 47)):
    """Returns a volume that is smooth, lopsided, and mostly exactly zero."""
    total = bead(shape, (3, -6, 10), 3) + 0.7 * bead(shape, (-4, 5, -12), 2.5)
    return np.maximum(total - 0.05, 0)


def pixels_a_unit(shape, height, spacing=1):
    """Returns the scale of an orthographic picture no taller than wide, which the bounding sphere fills."""
    return height / np.linalg.norm(np.multiply(shape, spacing))


def centroid(weights):
    """Returns the centroid as (x, y) in pixels from the picture's centre, y upwards."""
    y, x = np.indices(weights.shape)
    total = weights.sum(dtype=float)
    return (x * weights).sum() / total - (x.max() / 2), y.max() / 2 - (y * weights).sum() / total


def pixel_of(point, shape, size):
    """Returns the (x, y) at which FRONT shows a physical (z, y, x), for voxels of edge 1 from the origin."""
    z, _, x = (np.asarray(point) - (np.asarray(shape) - 1) / 2) * pixels_a_unit(shape, size[1])
    return int(size[0] / 2 + x), int(size[1] / 2 - z)


def difference(first, second):
    return np.abs(first.astype(int) - second)


def linear(counts):
    value = np.asarray(counts) / 255
    return np.where(value <= 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def specimen(shape, seed=0):
    """Returns something like a scan: a noisy body that the faces cut, with beads in it."""
    random, radius = np.random.default_rng(seed), 0.55 * min(shape)
    values = 1000 / (1 + np.exp((distances(shape) - radius).clip(-50, 50))) + random.normal(200, 30, shape)
    for centre in random.uniform(-0.6, 0.6, (9, 3)) * radius:
        values += 2000 * bead(shape, centre, 0.07 * radius)
    return values.astype(np.uint16)


class Counted:
    """A chunked dataset that counts what is read of it."""

    def __init__(self, array, chunks):
        self._array, self.shape, self.dtype, self.size = array, array.shape, array.dtype, array.size
        self.chunks, self.voxels_read, self.chunks_read = chunks, 0, 0

    def __getitem__(self, where):
        taken = (np.arange(size)[part] for size, part in zip(self.shape, where, strict=True))
        self.chunks_read += np.prod(
            [len(set(each // edge)) for each, edge in zip(taken, self.chunks, strict=True)]
        )
        self.voxels_read += self._array[where].size
        return self._array[where]
