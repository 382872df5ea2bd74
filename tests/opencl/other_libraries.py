"""Stands in for other array libraries and for CUDA, and gives the real ones a common face where they run."""

import ctypes
import weakref
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest

import volkit as vk
from tests import machine
from volkit import dlpack
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.drivers import cuda
from volkit.opencl.drivers.driver import cl

FAKE_CARD = dlpack.CUDA, 0


class Tensor:
    """An array that NumPy cannot read but through DLPack. It may claim to be on a GPU, or to be bfloat16."""

    dtype = "a type of its own"

    def __init__(self, array, device=dlpack.HOST, code=None):
        self.array, self.shape, self.ndim = array, array.shape, array.ndim
        self._device, self._code = device, code

    def __getitem__(self, index):
        return Tensor(self.array[index], self._device, self._code)

    def __len__(self):
        return len(self.array)

    def __dlpack_device__(self):
        return self._device

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None):
        capsule = dlpack.capsule_of(self.array, dl_device or self._device, max_version, is_copy=False)
        if self._code is not None:
            dlpack._contents(capsule)[0].code = self._code
        return capsule


def bfloat16(array, device=dlpack.HOST):
    return Tensor((array.astype("f4").view("u4") >> 16).astype("u2"), device, code=4)


class FakeCard:
    """CUDA in the host's memory. Its `queued` kernels run only when something waits for them."""

    ordinal = 0

    def __init__(self, queue):
        self._context, self.queued, self.allocations = queue.context, [], weakref.WeakSet()

    def synchronize(self):
        while self.queued:
            self.queued.pop(0)()

    def copy(self, target, source, nbytes):
        self.synchronize()
        ctypes.memmove(target, source, nbytes)

    def allocate(self, nbytes):
        spare = np.empty(nbytes + 256, np.uint8)
        memory = spare[-spare.ctypes.data % 256 :][:nbytes]
        buffer = cl.Buffer(self._context, cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR, hostbuf=memory)
        buffer.cuda_memory = cuda.CudaMemory(self, memory.ctypes.data)
        self.allocations.add(buffer.cuda_memory)
        # The real card waits for the queue before it frees anything.
        _kept.append(memory)
        return buffer


_kept = []


class Library(NamedTuple):
    """How to make a library's array on the GPU, to take a field as one, and to get its values."""

    device: vk.Device
    make: Callable
    take: Callable
    get: Callable
    name: str


def fake_library(monkeypatch):
    if vk.Device().kind != "cpu":
        pytest.skip("only a CPU's driver works in the host's memory")
    monkeypatch.setattr(cuda, "Card", FakeCard)
    monkeypatch.delenv("VOLKIT_RESTRICT", raising=False)
    device = machine.fake_device("gpu", cuda_sharing=True)

    def take(field, **options):
        assert field.__dlpack_device__() == FAKE_CARD
        return Tensor(np.asarray(dlpack.read(field, stream=1, **options).memory), FAKE_CARD)

    return Library(
        device, lambda array: Tensor(array.copy(), FAKE_CARD), take, lambda each: each.array, "fake"
    )


def real_library(name):
    module, device = pytest.importorskip(name), vk.Device()
    if obstacle := runtime_of(device).allocator.cuda_obstacle:
        pytest.skip(obstacle)
    if name == "cupy":
        return Library(device, module.asarray, module.from_dlpack, module.asnumpy, name)
    if name == "torch":
        make, get = (lambda array: module.tensor(array, device="cuda")), (lambda each: each.cpu().numpy())
        return Library(device, make, module.from_dlpack, get, name)
    return Library(device, module.numpy.asarray, module.numpy.from_dlpack, np.asarray, name)
