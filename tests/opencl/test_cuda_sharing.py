"""Tests the exchange with CUDA arrays: on a stand-in for CUDA, and with each real library that can run."""

import ctypes
import gc
import os
import sys
from unittest import mock

import numpy as np
import psutil
import pytest
from scipy import ndimage

import volkit as vk
from tests import machine
from tests.opencl import other_libraries
from tests.opencl.test_dlpack import SHAPE, expected_of, notices, shifted  # noqa: F401
from tests.stencils.reference import noise
from volkit import foreign_arrays
from volkit.opencl import field as fields
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.memory.transfers import Transfers
from volkit.opencl.voxels import cuda_copies
from volkit.opencl.voxels.storage import Storage
from volkit.rendering.renderer import engine_of
from volkit.viewers.document.live_feed import LiveFeed

LARGE = 16, 128, 128  # This is the least that stays in shared memory.

# JAX would otherwise take most of the card.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
pytestmark = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs versioned capsules"
)


@pytest.fixture(params=["fake", "cupy", "torch", "jax"])
def library(request, monkeypatch):
    if request.param == "fake":
        found = other_libraries.fake_library(monkeypatch)
    else:
        found = other_libraries.real_library(request.param)
    # Nothing may go by the host.
    monkeypatch.setattr(foreign_arrays, "announce_host_route", pytest.fail)
    return found


def only(*names):
    return pytest.mark.parametrize("library", names, indirect=True)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f2", "f4", "c8"])
@pytest.mark.parametrize("shape", [SHAPE, LARGE, (7,)])
def test_every_type_passes_both_ways_on_the_card(dtype, shape, library):
    array = (50 * np.abs(noise(shape)) * (1 + 2j if dtype[0] == "c" else 1)).astype(dtype)
    with mock.patch.multiple(Transfers, upload=None, download=None):
        field = vk.Field(library.make(array), library.device)
        result = library.take(field)
    np.testing.assert_array_equal(library.get(result), array, strict=True)
    np.testing.assert_array_equal(field.numpy(), array, strict=True)


@only("fake", "cupy", "torch")
@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
@pytest.mark.parametrize("staged", [1 << 28, 1])
def test_views_are_read(dtype, staged, library, monkeypatch):
    monkeypatch.setattr(cuda_copies, "_STAGED_BYTES", staged)
    array = (50 * np.abs(noise((6, 11, 37))) * (1 + 2j if dtype[0] == "c" else 1)).astype(dtype)
    views = [np.s_[1:], np.s_[1:, 2:, 3:], np.s_[::2, 1::3, ::5], np.s_[:, :, 3], np.s_[:, 2, 1]]
    for view in views + [np.s_[::-1, :, ::-2]] * (library.name != "torch"):
        field = vk.Field(library.make(array)[view], library.device)
        np.testing.assert_array_equal(field.numpy(), array[view], strict=True)


def test_bfloat16_becomes_float32(library):
    array = (20 * noise(SHAPE)).round()
    if library.name == "fake":
        tensor = other_libraries.bfloat16(array, other_libraries.FAKE_CARD)
    elif library.name == "cupy":
        pytest.skip("CuPy needs another package for bfloat16")
    else:
        tensor = library.make(array)
        tensor = tensor.bfloat16() if library.name == "torch" else tensor.astype("bfloat16")
    np.testing.assert_array_equal(vk.Field(tensor, library.device).numpy(), array, strict=True)


@pytest.mark.parametrize("path", ["buffer", "image"])
@pytest.mark.parametrize("shape", [SHAPE, LARGE])
def test_stencils_and_filters_stay_on_the_card(path, shape, library):
    tensor = library.make(array := noise(shape))
    # Only a real library's array leads to its device by itself.
    given = vk.Field(tensor, library.device) if library.name == "fake" else tensor
    result = library.take(shifted(given, path=path))
    np.testing.assert_array_equal(library.get(result), expected_of(array))
    result = library.take(vk.ndimage.maximum_filter(tensor, 3, path=path, device=library.device))
    np.testing.assert_array_equal(library.get(result), ndimage.maximum_filter(array, 3))


def test_a_result_is_exported_from_the_pool_without_a_copy(library):
    tensor, card = library.make(noise(LARGE)), runtime_of(library.device).allocator.card
    library.take(shifted(vk.Field(tensor, library.device)))
    with mock.patch.object(card, "allocate", None), mock.patch.object(Storage, "fill_from", None):
        result = library.take(shifted(vk.Field(tensor, library.device)))
    np.testing.assert_array_equal(library.get(result), expected_of(noise(LARGE)))


@only("fake", "cupy", "torch")
def test_outputs_are_written(library):
    array, output = noise(SHAPE), library.make(np.zeros(SHAPE, "f4"))
    assert vk.ndimage.maximum_filter(array, 3, output=output, device=library.device) is output
    np.testing.assert_array_equal(library.get(output), array := ndimage.maximum_filter(array, 3))
    shifted(vk.Field(output, library.device), out=fields.as_target("out", output, library.device))
    np.testing.assert_array_equal(library.get(output), expected_of(array))
    with pytest.raises(vk.VolkitError, match="C-contiguous"):
        fields.as_target("out", output[:, 1:], library.device)


@only("fake", "cupy", "torch")
def test_a_stencil_puts_arrays_on_its_device(library):
    array, device = noise(SHAPE), library.device
    tensor, output = library.make(array), library.make(0 * array)
    total = vk.stencil(lambda a, b: a + b[1])
    for _ in range(2):
        total(vk.Field(array, device), library.make(np.stack([0 * array, array])), out=output)
        np.testing.assert_array_equal(library.get(output), 2 * array)
    np.testing.assert_array_equal(shifted(library.make(1j * array), device=device).real.numpy(), 1)
    shifted(tensor, out=tensor, device=device)
    np.testing.assert_array_equal(library.get(tensor), expected_of(array))
    with pytest.raises(vk.VolkitError, match="must be real"):
        shifted(1j * array, out=library.make(1j * array), device=device)


def test_pictures_take_arrays_and_volumes_of_them(library):
    array = np.abs(noise((2, 6, 7, 9)))
    tensor, options = library.make(array), {"size": (9, 7), "device": library.device}
    volumes = [vk.Volume(each, (2, 1, 1), axes="czyx").select(c=1) for each in (tensor, array)]
    np.testing.assert_array_equal(volumes[0].read(), array[1])
    np.testing.assert_array_equal(*(vk.render(each, **options) for each in volumes))
    pictures = []
    for data in (tensor, array):
        # This is the way that `viewer.update` takes.
        renderer = vk.Renderer(data[0], library.device)
        feed = LiveFeed(engine_of(renderer), lambda: None)
        feed.offer(data[1])
        feed.close()
        pictures.append(renderer.render(size=(9, 7)))
    np.testing.assert_array_equal(*pictures)
    assert not np.array_equal(pictures[0], vk.render(array[0], **options))


@only("fake", "cupy", "torch")
def test_an_export_is_live_and_a_copy_is_not(library):
    field = vk.Field(np.ones(SHAPE, "f4"), library.device)
    live, copied = library.take(field, copy=False), library.take(field, copy=True)
    shifted(field, out=field)
    assert (library.get(live).min(), library.get(copied).max()) == (2, 1)
    assert np.from_dlpack(field, device="cpu").min() == 2
    with pytest.raises(BufferError, match="copy=False"):
        np.from_dlpack(field, device="cpu", copy=False)


@pytest.fixture
def fill_later(library):
    """Returns a function that queues a slow kernel, which fills an array but does not keep it alive."""
    if library.name == "fake":

        def fill(tensor, value):
            address, data = tensor.array.ctypes.data, np.full(tensor.shape, value, "f4")
            queued = runtime_of(library.device).allocator.card.queued
            queued.append(lambda: ctypes.memmove(address, data.ctypes.data, data.nbytes))

        return fill
    import cupy

    spin = "__global__ void spin() { for (long long start = clock64(); clock64() < start + 100000000;); }"
    kernel, stream = cupy.RawKernel(f'extern "C" {spin}', "spin"), cupy.cuda.Stream(non_blocking=True)

    def fill_on_stream(tensor, value):
        with stream:
            kernel((1,), (1,), ())
            tensor.fill(value)

    return fill_on_stream


@only("fake", "cupy")
def test_work_on_another_stream_comes_first(library, fill_later):
    fill_later(tensor := library.make(np.zeros(LARGE, "f4")), 1)
    field = vk.Field(tensor, library.device)
    assert field.min() == 1
    fill_later(tensor := library.take(field), 2)
    assert shifted(field).min() == 3
    fill_later(tensor, 4)
    assert field.min() == 4
    fill_later(tensor, 5)
    field.set(np.full(LARGE, 6))
    assert library.get(tensor).min() == field.min() == 6
    fill_later(tensor, 7)
    del tensor
    assert field.min() == 7


@only("fake", "cupy")
def test_dropped_memory_is_not_reused_under_a_queued_kernel(library, fill_later):
    fill_later(library.take(vk.Field(np.zeros(LARGE, "f4"), library.device)), 1)
    field = vk.Field(np.zeros(LARGE, "f4"), library.device)
    runtime_of(library.device).allocator.card.synchronize()
    assert field.max() == 0


@only("fake", "cupy")
def test_many_fields_take_few_descriptors(library, monkeypatch):
    allocator, tensor = runtime_of(library.device).allocator, library.make(noise(LARGE))
    gc.collect()
    allocator.trim(0)
    most = len(allocator.card.allocations) + 3
    monkeypatch.setattr("volkit.opencl.memory.allocator._MAX_CUDA_BUFFERS", most)
    kept = [shifted(vk.Field(tensor, library.device)) for _ in range(9)]
    assert len(allocator.card.allocations) <= most + 1
    np.testing.assert_array_equal(library.get(library.take(kept[-1])), expected_of(noise(LARGE)))


@only("cupy")
def test_neither_memory_nor_descriptors_leak(library, fill_later):
    import cupy

    allocator, source = runtime_of(library.device).allocator, cupy.ones((80, 256, 256), "f4")

    def left_after(depths):
        for depth in depths:
            result = library.take(shifted(source[:depth]))
        fill_later(result, 1)
        del result
        gc.collect()
        allocator.trim(0)
        library.device.finish()
        return (psutil.Process().num_fds(), len(allocator.card.allocations)), cupy.cuda.Device().mem_info[0]

    before, after = left_after(range(70, 80)), left_after(range(40, 80))
    assert after[0] == before[0]
    # Other workers' tests take memory on the card too.
    if "PYTEST_XDIST_WORKER" not in os.environ:
        assert after[1] >= before[1] - (16 << 20)


@pytest.mark.parametrize("name", ["cupy", "torch", "jax"])
@pytest.mark.parametrize("limits", [{"restrict": "legacy"}, {"checked": True}])
def test_a_limited_device_goes_by_the_host(name, limits, notices):  # noqa: F811
    library = other_libraries.real_library(name)
    for _ in range(2):
        field = vk.Field(library.make(noise(SHAPE)), vk.Device(library.device, **limits))
        np.testing.assert_array_equal(np.from_dlpack(field), noise(SHAPE))
    assert len([each for each in notices.records if each.name == "volkit"]) == 1


def test_limited_devices_lack_the_capability():
    able = machine.fake_device("gpu", cuda_sharing=True)
    for limits in ({"restrict": "legacy"}, {"checked": True}):
        assert not runtime_of(vk.Device(able, **limits)).capabilities.cuda_sharing


def test_a_missing_extra_is_named_once(notices, monkeypatch):  # noqa: F811
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", None)
    monkeypatch.delenv("VOLKIT_RESTRICT", raising=False)
    tensor = other_libraries.Tensor(noise(SHAPE), other_libraries.FAKE_CARD)
    field = vk.Field(tensor, machine.fake_device("gpu", cuda_sharing=True))
    np.testing.assert_array_equal(np.from_dlpack(field), noise(SHAPE))
    assert ["volkit[cuda]" in each.message for each in notices.records] == [True]


@only("torch", "jax")
def test_what_a_capsule_does_not_say_is_respected(library):
    tensor = library.make(array := (noise(SHAPE) * (1 + 2j)).astype("c8"))
    np.testing.assert_array_equal(vk.Field(tensor.conj()).numpy(), array.conj())
    np.testing.assert_array_equal(vk.Field(tensor.conj().imag).numpy(), -array.imag)
    output = tensor.real.clone().requires_grad_() if library.name == "torch" else tensor.real
    with pytest.raises(vk.VolkitError, match=r"detach|read-only"):
        vk.ndimage.maximum_filter(array.real, 3, output=output)
