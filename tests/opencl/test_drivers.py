"""Imitates the behaviour of other vendors' drivers on the one at hand."""

import ctypes
import gc
import logging
import re
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage as scipy_ndimage

import volkit as vk
from tests import machine
from volkit.ndimage.execution import executor
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.drivers import unknown_cpu
from volkit.opencl.drivers.driver import cl
from volkit.opencl.programs import compiler, disk_cache
from volkit.rendering.volumes import inputs
from volkit.rendering.volumes.budget import Budget

DATA = np.random.default_rng(0).random((9, 37, 70), "f4")
WEIGHTS = np.random.default_rng(1).random((5, 5, 5))


@pytest.fixture(params=[64, 16])
def small_group_gpu(request, monkeypatch):
    """Returns a GPU whose built kernels allow smaller work groups than the device itself does."""
    build = compiler.build
    monkeypatch.setattr(compiler, "build", lambda *given: replace(build(*given), max_group=request.param))
    monkeypatch.setattr(executor, "MIN_VOXELS_TO_SPECIALISE", 0)
    return machine.fake_device("gpu")


def heat(u):
    return u + 0.1 * vk.fd.laplacian(u)


def weighted(u, weights):
    return sum(float(weights[at]) * u[tuple(int(i) - 2 for i in at)] for at in np.ndindex(weights.shape))


def check_filters(device, path):
    for name, argument in (("median_filter", 3), ("gaussian_filter", 1.5)):
        found = getattr(vk.ndimage, name)(DATA, argument, device=device, path=path)
        np.testing.assert_allclose(found, getattr(scipy_ndimage, name)(DATA, argument), atol=1e-6)


def check_stencils(device, path):
    found = vk.stencil(heat)(DATA, device=device, path=path)
    np.testing.assert_allclose(found, DATA + 0.1 * scipy_ndimage.laplace(DATA), atol=1e-6)
    found = vk.stencil(lambda u: weighted(u, WEIGHTS))(DATA, device=device, path=path)
    np.testing.assert_allclose(found, scipy_ndimage.correlate(DATA, WEIGHTS), rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("path", ["auto", "local"])
def test_groups_fit_each_kernels_own_limit(path, small_group_gpu):
    check_filters(small_group_gpu, path)
    check_stencils(small_group_gpu, path)


def test_temporal_blocking_falls_back_to_single_steps_where_no_group_fits(small_group_gpu):
    simulation, expected = vk.Simulation(vk.stencil(heat), {"u": DATA}, fuse=2, device=small_group_gpu), DATA
    simulation.step(4)
    for _ in range(4):
        expected = expected + 0.1 * scipy_ndimage.laplace(expected)
    np.testing.assert_allclose(simulation["u"].numpy(), expected, atol=1e-5)


@pytest.mark.parametrize("path", ["auto", "local"])
def test_a_cpu_may_allow_groups_along_x_only(path, monkeypatch):
    device, groups, enqueue = (
        machine.fake_device("cpu", max_group_shape=(1024, 1, 1)),
        [],
        compiler.Kernel.enqueue,
    )
    monkeypatch.setattr(compiler.Kernel, "enqueue", lambda *given: groups.append(given[3]) or enqueue(*given))
    check_filters(device, path)
    check_stencils(device, path)
    assert {size for group in groups for size in group[1:]} == {1}


def test_many_sums_share_one_constant_table():
    tables = [np.roll(WEIGHTS, shift) for shift in range(9)]
    many = vk.stencil(lambda weights: tuple(weighted(weights, table) for table in tables))
    assert len(re.findall(r"__constant \w+ \w+\[", many.plan(DATA).source)) == 1
    for found, table in zip(many(DATA), tables, strict=True):
        np.testing.assert_allclose(found, scipy_ndimage.correlate(DATA, table), rtol=1e-5)


@pytest.mark.parametrize("failures", [1, 2])
def test_a_kernel_that_cannot_be_made_is_built_again_from_source(failures, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(disk_cache, "KERNELS", disk_cache.DiskCache(str(tmp_path), 1 << 24))

    def doubled():
        return vk.stencil(lambda u: 2 * u)(DATA, device=machine.fake_device())

    doubled()
    names, handle = ["no_such_kernel"] * failures, compiler._create_handle
    monkeypatch.setattr(
        compiler, "_create_handle", lambda made, name: handle(made, names.pop() if names else name)
    )
    with caplog.at_level(logging.DEBUG, "volkit"):
        if failures == 1:
            np.testing.assert_array_equal(doubled(), 2 * DATA)
        else:
            with pytest.raises(vk.VolkitError, match="could not build"):
                doubled()
    assert caplog.text.count("Building a kernel") == 1


def test_the_context_outlives_the_users_own_reference():
    context = cl.Context([runtime_of(vk.Device()).queue.device])
    device = vk.Device(cl.CommandQueue(context))
    del context
    gc.collect()
    assert runtime_of(device).connection.context == runtime_of(device).queue.context
    assert vk.Field(np.ones((2, 3, 4), "u1"), device).sum() == 24


def test_an_integrated_gpus_memory_is_the_hosts():
    # The voxel conversion takes 64 MB on the host, and its result as much again on the device.
    given = inputs.gather(np.broadcast_to(0.0, (250, 250, 256)))
    fits = [
        Budget(replace(machine.capabilities(), kind="gpu", is_integrated=is_integrated), "100M").fits(
            given, False, False
        )
        for is_integrated in (False, True)
    ]
    assert fits == [True, False]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /proc/self/mem")
@pytest.mark.parametrize(
    ("version", "names", "flags", "expected"),
    [
        ("3.0-rc2", [b"generic"], "avx2 fma bmi2 f16c movbe", [b"haswell"]),
        ("3.0-rc2", [b"generic"], "avx512f avx512cd avx512bw avx512dq avx512vl", [b"skx"]),
        ("3.0-rc2", [b"generic"], "sse2", None),
        ("3.0-rc2", [b"znver2"], "avx2 fma bmi2 f16c movbe", None),
        ("3.0-rc2", [b"generic", b"generic"], "avx2 fma bmi2 f16c movbe", None),
        ("3.1", [b"generic"], "avx2 fma bmi2 f16c movbe", None),
    ],
)
def test_an_unknown_cpu_is_renamed_only_where_that_is_safe(
    version, names, flags, expected, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(unknown_cpu, "_CPU_INFO", tmp_path / "cpuinfo")
    unknown_cpu._CPU_INFO.write_text(f"flags : {flags}")
    texts = [ctypes.create_string_buffer(name, 16) for name in names]
    record = (ctypes.c_uint64 * 128)(1, 2**64 - 1, *map(ctypes.addressof, texts))
    platform = SimpleNamespace(name="Portable Computing Language")
    with caplog.at_level(logging.DEBUG, "volkit"):
        unknown_cpu.rename(
            SimpleNamespace(platform=platform, driver_version=version, int_ptr=ctypes.addressof(record))
        )
    assert [text.value for text in texts] == (expected or names)
    assert len(caplog.records) == bool(expected)
