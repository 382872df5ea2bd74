import platform
import sys
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

import volkit as vk
from tests import machine
from volkit.opencl import driver, pacing, selection
from volkit.opencl.device import runtime_of

DOUBLE = (
    "import volkit as vk, numpy as np; print(vk.stencil(lambda u: 2 * u)(np.ones((1, 2, 3), 'f4')).sum())"
)


def test_every_way_to_name_a_device_gives_the_same_one(monkeypatch):
    best = vk.devices()[0]
    for selector in (0, "0", best.kind, best.name.upper(), best, runtime_of(best).queue):
        assert vk.Device(selector) is best
    monkeypatch.setenv("VOLKIT_DEVICE", str(len(vk.devices()) - 1))
    assert vk.Device() is vk.devices()[-1]


def test_a_drivers_version_is_not_taken_for_opencls():
    pocl = SimpleNamespace(name="PoCL", version="OpenCL 3.0 PoCL 3.1")
    listed = SimpleNamespace(name="cpu", vendor="AMD", platform=pocl, driver_version="3.1")
    assert [selection._matches(listed, text) for text in ("3.0", "3.1", "pocl")] == [False, True, True]


def test_the_environment_restricts_the_default_device(monkeypatch):
    monkeypatch.setenv("VOLKIT_RESTRICT", "no-images")
    assert vk.stencil(lambda u: u).plan(np.zeros((2, 3, 4), "f4"), path="image").path == "local"


def test_pyopencl_ctx_is_honoured(monkeypatch):
    monkeypatch.delenv("VOLKIT_DEVICE", raising=False)
    last = runtime_of(vk.devices()[-1]).queue.device
    platforms = cl.get_platforms()
    monkeypatch.setenv(
        "PYOPENCL_CTX", f"{platforms.index(last.platform)}:{last.platform.get_devices().index(last)}"
    )
    assert vk.Device() is vk.devices()[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"selector": 99}, "The devices are 0: "),
        ({"selector": "abacus"}, "No device matches"),
        ({"selector": 1.5}, "an index"),
        ({"restrict": "ancient"}, "legacy"),
        ({"max_alloc": 5}, "in bytes"),
    ],
)
def test_bad_choices_are_explained(arguments, message):
    with pytest.raises(vk.VolkitError, match=message):
        vk.Device(**arguments)


@pytest.mark.parametrize(
    ("restrict", "parameter"),
    [
        ("no-image-writes", "__write_only image3d_t a"),
        ("no-images", "__read_only image3d_t a"),
        ("legacy", "__global double *a"),
        ("legacy", "__global uchar *a"),
    ],
)
def test_restrictions_are_enforced_on_kernels(restrict, parameter):
    with pytest.raises(vk.VolkitError, match="the device lacks"):
        runtime_of(vk.Device(restrict=restrict)).kernel(f"__kernel void k({parameter}) {{}}", "k")


def test_legacy_limits_are_enforced():
    runtime = runtime_of(vk.Device(restrict="legacy"))
    source = """__kernel void k(__global float *a) {
        __local float tile[SIZE];
        tile[get_local_id(0)] = a[0];
        barrier(CLK_LOCAL_MEM_FENCE);
        a[1] = tile[(int)a[2]];
    }"""
    with pytest.raises(vk.VolkitError, match="local memory"):
        runtime.kernel(source.replace("SIZE", "5000"), "k")
    with pytest.raises(vk.VolkitError, match="256 items"):
        runtime.launch(runtime.kernel(source.replace("SIZE", "512"), "k"), (512,), (512,), [None])
    with pytest.raises(vk.VolkitError, match=str(256 << 20)):
        runtime.allocator.buffer(257 << 20)


def test_a_build_error_carries_the_log(device):
    with pytest.raises(vk.VolkitError, match="no_such_name"):
        runtime_of(device).kernel("__kernel void k(__global int *a) { *a = no_such_name; }", "k")


def test_a_device_that_fails_its_proof_is_passed_over(monkeypatch):
    real = runtime_of(vk.Device()).queue.device
    answers = iter([False, True, True])
    monkeypatch.setattr(selection, "_proves", lambda queue, image: next(answers))

    class Forgetful(dict):
        def __contains__(self, key):
            return False

    monkeypatch.setattr(selection, "_tried", Forgetful())
    monkeypatch.setattr(driver, "listed_devices", lambda: (real, real))
    monkeypatch.delenv("VOLKIT_DEVICE", raising=False)
    assert vk.Device().name == real.name.strip()
    assert next(answers, "all used") == "all used"


def test_no_driver_names_the_fix(monkeypatch):
    monkeypatch.setattr(driver, "listed_devices", tuple)
    assert vk.devices() == []
    with pytest.raises(vk.VolkitError, match="pocl-opencl-icd"):
        vk.Device("gpu")


def test_a_missing_linker_is_named_instead_of_aborting(device):
    if not driver.is_pocl(runtime_of(device).queue.device):
        pytest.skip("only PoCL calls the linker")
    run = machine.python("-m", "volkit", "devices", PATH="")
    assert run.returncode == 1
    assert "binutils" in run.stderr
    assert "Traceback" not in run.stderr


def test_the_disk_cache_is_used_and_heals(tmp_path):
    def builds():
        logged = "import logging; logging.basicConfig(); logging.getLogger('volkit').setLevel('DEBUG'); "
        run = machine.python("-c", logged + DOUBLE, VOLKIT_CACHE_DIR=tmp_path)
        assert run.stdout.strip() == "12.0", run.stderr
        return run.stderr.count("Building a kernel")

    cold = builds()
    assert cold > builds() == 0
    for entry in (tmp_path / "kernels").iterdir():
        entry.write_bytes(entry.read_bytes()[:-100])
    assert builds() == cold
    assert builds() == 0


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert machine.python("-c", DOUBLE, VOLKIT_CACHE_DIR=tmp_path / "file").stdout.strip() == "12.0"


def test_long_work_is_cut_into_short_launches():
    spans = list(pacing.spans(1000, 30.0))
    assert [first for first, _ in spans] == [0, *(end for _, end in spans[:-1])]
    assert spans[-1][1] == 1000
    assert max(end - first for first, end in spans) * 30.0 / 1000 < 0.25


def test_both_builds_of_pocl_work(device):
    if device.kind != "cpu":
        pytest.skip("the default device is no CPU")
    machine.require(any("debian" in each.driver.lower() for each in vk.devices()), "pocl-opencl-icd")
    assert any(each.driver.endswith("3.0-rc2") for each in vk.devices()) or platform.machine() != "x86_64"
    for number in range(len(vk.devices())):
        run = machine.python("-m", "volkit", "doctor", "--device", number, DISPLAY=None)
        assert run.returncode == 0, run.stdout + run.stderr


FORKING = """
import os, volkit as vk
field = vk.Field([[[1.0]]])
if os.fork():
    os.wait()
else:
    field.numpy()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
def test_a_forked_child_is_told_to_spawn_instead_of_hanging():
    assert "get_context('spawn')" in machine.python("-c", FORKING).stderr
