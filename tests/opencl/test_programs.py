"""Tests kernel builds: restrictions, errors and the disk cache."""

import pytest

import volkit as vk
from tests import machine
from volkit.opencl.devices.device import runtime_of

DOUBLE = (
    "import volkit as vk, numpy as np; print(vk.stencil(lambda u: 2 * u)(np.ones((1, 2, 3), 'f4')).sum())"
)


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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert machine.python("-c", DOUBLE, VOLKIT_CACHE_DIR=tmp_path / "file").stdout.strip() == "12.0"
