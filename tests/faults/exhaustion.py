"""Fills the device with fields. A CPU is first given little address space, which spares the machine."""

import resource

import numpy as np
import psutil
import pytest

import volkit as vk
from tests.faults import jobs
from volkit.opencl.devices.device import runtime_of


def fill(device):
    capabilities = runtime_of(device).capabilities
    voxels = (
        128 << 20 if capabilities.is_cpu else min(capabilities.max_alloc, capabilities.memory // 100)
    ) // 4
    fields = [vk.Field(np.broadcast_to(np.float32(1), (voxels >> 18, 512, 512)))]
    jobs.heat(fields[0], 0.1).max()
    if capabilities.is_cpu:
        room = psutil.Process().memory_info().vms + (1 << 30)
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
    with pytest.raises(vk.VolkitError, match=r"no room for \d+ more bytes") as caught:  # noqa: PT012
        for _ in range(200):
            fields.append(jobs.heat(fields[-1], 0.1))
    assert isinstance(caught.value, MemoryError)
    assert fields[-1].min() == fields[-1].max() == 1
    del fields[1:]
    assert jobs.heat(fields[0], 0.1).max() == 1


if __name__ == "__main__":
    for job in jobs.ALL:
        job(jobs.noise(0))
    fill(vk.Device())
    for job in jobs.ALL:
        job(jobs.noise(0))
