"""Gives tests what they need of the machine: faked devices, system packages and fresh processes."""

import os
import re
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
# Tests wait this many seconds for what must happen, which may include building kernels on a busy machine.
TIMEOUT_SECONDS = 180


def fake_device(kind=None, **changes):
    """Returns the default device on a queue of its own, but claiming another `kind` or other capabilities."""
    real = runtime_of(vk.Device())
    if kind:
        changes |= {"kind": kind, "shares_host_memory": kind == "cpu"}
    queue = cl.CommandQueue(real.queue.context)
    claimed = replace(real.capabilities, **changes)
    selection._connections[queue] = selection.Connection(queue, claimed, Pacer(queue))
    return vk.Device(queue)


def capabilities():
    """Returns the default device's capabilities, which VOLKIT_RESTRICT may reduce."""
    return runtime_of(vk.Device()).capabilities


def widest_float():
    return np.dtype("f8" if capabilities().fp64 else "f4")


def needs_float64(is_used=True):
    """Skips the test if it uses float64 and the default device has none."""
    if is_used and not capabilities().fp64:
        pytest.skip("the device has no float64")


def path_taken(path):
    """Returns the stencil path that the default device takes when it is asked for `path`."""
    return "local" if path == "image" and not capabilities().image_writes else path


def require(present, packages):
    """Skips the test unless `present`, naming the Debian `packages`. With VOLKIT_TEST_EVERYTHING it fails."""
    if not present:
        refuse = pytest.fail if os.environ.get("VOLKIT_TEST_EVERYTHING") else pytest.skip
        refuse(f"needs: sudo apt-get install {packages}")


def without_build_notice(errors):
    """Returns a command's standard error without the line that depends on the cache of kernels."""
    return re.sub(r"Building kernels for this device.*\n?", "", errors)


def environment(**changes):
    """Returns this process's environment variables with `changes`, in which None unsets a variable."""
    merged = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])}
    return {name: str(value) for name, value in (merged | changes).items() if value is not None}


def python(*arguments, cwd=None, **variables):
    """Runs a fresh Python with these arguments and environment variables, and waits for it."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**variables), cwd=cwd, capture_output=True, text=True, timeout=1200
    )
