"""The kernels that are built ahead for a picture are those that it launches."""

import numpy as np
import pytest

import volkit as vk
from tests.rendering.shapes import blobs
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.programs.builds import KernelSource


@pytest.mark.parametrize(
    ("dtype", "settings"),
    [
        ("u2", {"smooth": 1, "stereo": "sbs"}),
        ("f4", {"mode": "minip"}),
        ("f8", {"mode": "iso", "shadows": True}),
    ],
)
def test_the_forecast_is_what_a_first_picture_builds(dtype, settings, monkeypatch):
    forecast, used, kernel = set(), set(), Runtime.kernel

    def noted(runtime, *given, **options):
        used.add(KernelSource(*given, **options))
        return kernel(runtime, *given, **options)

    monkeypatch.setattr(Runtime, "build_ahead", lambda _, sources, **how: forecast.update(sources))
    monkeypatch.setattr(Runtime, "kernel", noted)
    data = blobs()
    vk.render((4000 * data / np.max(data)).astype(dtype), size=(32, 16), **settings)
    assert sorted(each.name for each in forecast) == sorted(each.name for each in used)
    assert forecast == used
