"""Tests rendering and stencils on a volume whose voxel indices overflow 32 bits."""

from pathlib import Path

import numpy as np
import pytest

import volkit as vk
from tests.rendering.shapes import centroid
from volkit.opencl.devices.device import runtime_of

pytestmark = pytest.mark.slow

SHAPE = 1030, 1027, 2035
NEEDED_BYTES = 12 << 30


def test_more_than_2_31_voxels(device):
    capabilities, limit = runtime_of(device).capabilities, Path("/sys/fs/cgroup/memory.max")
    is_limited = (
        limit.exists() and limit.read_text().strip().isdecimal() and int(limit.read_text()) < NEEDED_BYTES
    )
    if is_limited or capabilities.memory < NEEDED_BYTES or capabilities.max_alloc < 2.1 * np.prod(SHAPE):
        pytest.skip("needs 12 GiB of memory")
    data = np.zeros(SHAPE, np.uint8)
    assert data.size > 2**31
    data[-1, -1, -1] = 200

    camera = vk.Camera(0, 0, fov=0, zoom=200, target=np.subtract(SHAPE, 1))
    for path in ("buffer", "auto") if device.kind == "gpu" else ("buffer",):
        picture = vk.render(data, size=(41, 41), path=path, mode="mip", clim=(0, 200), camera=camera)[..., 0]
        assert picture[20, 20] > 240
        np.testing.assert_allclose(centroid(picture), 0, atol=1)

    field, out = vk.Field(data), vk.Field(np.broadcast_to(np.float16(0), SHAPE))
    ahead = vk.stencil(lambda u: u[1, 1, 1])
    for path in ("buffer", "local", "image") if device.kind == "gpu" else ("buffer",):
        ahead(field, boundary="constant", cval=1, path=path, out=out)
        corner = out.copy() if device.kind == "gpu" else out
        np.testing.assert_array_equal(corner.to_pyopencl()[-2, -2, -3:].get(), [0, 200, 1])
