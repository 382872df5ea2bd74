"""A minimal ray march through an image. Its number of samples is known, so it gives the sampling rate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from volkit import kernels
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Candidate, CannotRun, Workload
from volkit.opencl import field as fields
from volkit.rendering.scene.camera import Camera, basis
from volkit.rendering.volumes.sampling import image_obstacle

GROUP = 8, 8
_CHECKED_RAYS = 200


@dataclass(frozen=True)
class PlainMarch:
    """A picture of oblique parallel rays, each the mean of `steps` samples inside a cube of `voxels`."""

    voxels: NDArray[np.uint16]
    size: tuple[int, int]
    steps: int

    @cached_property
    def vectors(self) -> NDArray[np.float32]:
        """The first sample's position, and the steps to the next pixel, row and sample, as (x, y, z, 0)."""
        right, up, forward = 0.57 * len(self.voxels) * np.array(basis(Camera()))
        corner = len(self.voxels) / 2 - (right - up + forward) / 2
        rows = corner, right / max(self.size), -up / max(self.size), forward / self.steps
        return np.pad(np.array(rows, np.float32), ((0, 0), (0, 1)))

    @property
    def samples(self) -> int:
        return self.size[0] * self.size[1] * self.steps

    def workload(self, name: str, least_seconds: dict[str, float]) -> Workload:
        return Workload(
            name, self.samples / 1e9, "Gsamples/s", on_device_clock=True, least_seconds=least_seconds
        )

    def is_right(self, picture: NDArray[np.float32]) -> bool:
        """Compares a few random pixels with SciPy's interpolation along the same rays."""
        x, y = (np.random.default_rng(edge).integers(edge, size=(_CHECKED_RAYS, 1, 1)) for edge in self.size)
        corner, across, down, step = self.vectors[:, 2::-1].astype(float)
        points = corner + x * across + y * down + np.arange(self.steps)[:, None] * step - 0.5
        samples = ndimage.map_coordinates(self.voxels, np.moveaxis(points, 2, 0), float, 1, "nearest")
        found = 65535 * picture.reshape(self.size[::-1])[y.ravel(), x.ravel()]
        # GPUs interpolate with 8-bit weights.
        return np.allclose(found, samples.mean(axis=1), atol=0.003 * samples.max())


def in_opencl(benchmark: Benchmark, march: PlainMarch) -> Candidate:
    """Returns the candidate that runs the march as an OpenCL kernel."""
    runtime, voxels, count = benchmark.runtime, march.voxels, march.size[0] * march.size[1]
    if obstacle := image_obstacle(runtime, fields.checked_shape(voxels.shape), voxels.dtype):
        raise CannotRun(obstacle)
    image = fields.upload(runtime, voxels, voxels.dtype).to_filtered_image("UNORM_INT16")
    kernel = runtime.kernel(kernels.source("bench/plain_march.cl"), "plain_march")
    picture, group = runtime.allocator.buffer(4 * count), runtime.fit_group(kernel, GROUP)
    runtime.clear(picture)
    arguments = image, picture, *march.vectors, *map(np.int32, (*march.size, march.steps))

    def run() -> None:
        runtime.launch(kernel, march.size, group, arguments)

    return Candidate(run, lambda _: march.is_right(runtime.download(picture, count, np.float32)))
