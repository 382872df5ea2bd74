import ctypes.util

import numpy as np
import pytest

import volkit as vk
from tests import machine
from tests.rendering.shapes import difference
from volkit.bench import filter_suite, live, render_suite, simulation_suite, stencil_suite, timing
from volkit.datasets.samples import sample


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(timing, "_TOTAL_SECONDS", 0)


def test_the_stencil_suite_names_the_path_that_ran():
    report = stencil_suite.run(vk.Device(restrict="no-images"), 16, lambda text: None)
    paths = ["image (ran local)", "local", "buffer"]
    assert [row[:2] for row in report.rows] == [
        (work, path) for work in ("7-point", "25-point") for path in paths
    ]


def test_the_simulation_suite_runs(device, monkeypatch):
    monkeypatch.setattr(live, "_SECONDS", 0.1)
    report = simulation_suite.run(device, 16, lambda text: None)
    assert [row[0] for row in report.rows] == ["heat"] * 3 + ["wave, order 8"] * 2
    assert "frames a second" in report.notes[-1]


def test_the_filter_suite_checks_and_compares(device, monkeypatch):
    report = filter_suite.run(device, 16, lambda text: None)
    assert [row[0] for row in report.rows if row[1:3] == ("on the device", "volkit")] == list(
        filter_suite.WORKS
    )
    monkeypatch.setattr(filter_suite.ndimage, "gaussian_filter", lambda data, sigma, mode: data)
    with pytest.raises(timing.WrongResultError, match="differs from SciPy"):
        filter_suite.run(device, 16, lambda text: None)


def test_a_wrong_stencil_gets_no_time(device, monkeypatch):
    monkeypatch.setitem(stencil_suite.WEIGHTS, 2, (-2, 1.01))
    with pytest.raises(timing.WrongResultError, match="differs from SciPy"):
        stencil_suite.run(device, 16, lambda text: None)


def test_a_blank_picture_gets_no_time(device, monkeypatch):
    monkeypatch.setattr(render_suite, "phantom_voxels", lambda device, edge: np.zeros((8, 8, 8), "u2"))
    with pytest.raises(timing.WrongResultError, match="blank"):
        render_suite.run(device, 8, lambda text: None)


def test_the_peer_draws_the_same_picture():
    present = all(map(ctypes.util.find_library, ("EGL_mesa", "GL", "fontconfig")))
    machine.require(present, "libegl1 libgl1 libgl1-mesa-dri libfontconfig1")
    run = machine.python("-m", "volkit", "bench", "render", "--edge", 48, "--peers", DISPLAY=None)
    assert run.returncode == 0, run.stderr
    assert "vispy on" in run.stdout


def test_a_gpu_makes_the_same_phantom(device):
    if device.kind != "gpu":
        pytest.skip("only a GPU computes the phantom as a stencil")
    assert difference(render_suite.phantom_voxels(device, 40), sample("phantom", 40).read()).mean() < 15
