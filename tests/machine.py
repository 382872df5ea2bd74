"""What tests need of the machine: devices in disguise, system packages and fresh processes."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import volkit as vk
from volkit.opencl.devices import selection
from volkit.opencl.devices.device import runtime_of
from volkit.opencl.drivers.driver import cl
from volkit.opencl.drivers.pacing import Pacer

ROOT = Path(__file__).parent.parent
# Seconds to wait for what must happen; it may include building kernels on a busy machine.
PATIENCE = 180


def pretend(kind=None, **capabilities):
    """The default device on a queue of its own, with other capabilities."""
    real = runtime_of(vk.Device())
    if kind:
        capabilities |= {"kind": kind, "shares_host_memory": kind == "cpu"}
    queue = cl.CommandQueue(real.queue.context)
    claimed = replace(real.capabilities, **capabilities)
    selection._tried[queue] = selection.Connection(queue, claimed, Pacer(queue))
    return vk.Device(queue)


def can():
    """What the default device can do, which VOLKIT_RESTRICT may lessen."""
    return runtime_of(vk.Device()).capabilities


def widest_float():
    return np.dtype("f8" if can().fp64 else "f4")


def needs_float64(is_used=True):
    if is_used and not can().fp64:
        pytest.skip("the device has no float64")


def path_taken(path):
    return "local" if path == "image" and not can().image_writes else path


def require(present, packages):
    """Skips for want of Debian `packages`; fails instead where VOLKIT_TEST_EVERYTHING is set."""
    if not present:
        refuse = pytest.fail if os.environ.get("VOLKIT_TEST_EVERYTHING") else pytest.skip
        refuse(f"needs: sudo apt-get install {packages}")


def environment(**changes):
    """This process's variables with `changes`, where None unsets."""
    merged = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])}
    return {name: str(value) for name, value in (merged | changes).items() if value is not None}


def python(*arguments, cwd=None, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**variables), cwd=cwd, capture_output=True, text=True, timeout=1200
    )
