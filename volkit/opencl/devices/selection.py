"""Finds the device that a user means, among those that prove to work."""

import os
import re
import threading
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from volkit import kernels
from volkit.errors import DeviceError, InputError
from volkit.opencl.drivers import capabilities, driver, unknown_cpu
from volkit.opencl.drivers.capabilities import Capabilities
from volkit.opencl.drivers.driver import cl
from volkit.opencl.drivers.pacing import Pacer
from volkit.opencl.programs import compiler


@dataclass(frozen=True, eq=False)
class Connection:
    """A working queue, and what its device has proved that it can do."""

    queue: Any
    capabilities: Capabilities
    pacer: Pacer
    # Intel's CPU runtime frees a context that only a queue holds.
    context: Any = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "context", self.queue.context)


_lock = threading.RLock()
_tried: dict[Any, Connection | str] = {}


def select(selector: object, turn: int = 0) -> Connection:
    """Where several devices of one driver and kind fit `selector`, each `turn` gets the next of them."""
    driver.check_not_inherited()
    if isinstance(selector, cl.CommandQueue):
        return _adopt(selector)
    if selector is None:
        selector = os.environ.get("VOLKIT_DEVICE") or None
    if selector is None and os.environ.get("PYOPENCL_CTX"):
        return _first_working(_named_by_pyopencl())
    if selector is None:
        return _first_working(list(driver.listed_devices()), turn)
    if isinstance(selector, bool) or not isinstance(selector, str | int | np.integer):
        raise InputError(
            f"A device is an index, 'gpu', 'cpu', part of a name or a pyopencl queue, not {selector!r}."
        )
    text = str(selector).strip().lower()
    # Small numbers are indices; others, as in "4090", are parts of names.
    if not isinstance(selector, str) or (text.isdecimal() and len(text) < 3):
        usable = working()
        if 0 <= int(text) < len(usable):
            return usable[int(text)]
    elif matches := [device for device in driver.listed_devices() if _matches(device, text)]:
        return _first_working(matches, turn)
    if not working():
        return _first_working(list(driver.listed_devices()))
    listing = "; ".join(f"{index}: {each.queue.device.name.strip()}" for index, each in enumerate(working()))
    raise InputError(f"No device matches {selector!r}. The devices are {listing}.")


def working() -> list[Connection]:
    return [outcome for outcome in map(_try, driver.listed_devices()) if isinstance(outcome, Connection)]


def faults() -> list[str]:
    """Why each listed device that does not work does not."""
    return [outcome for outcome in map(_try, driver.listed_devices()) if isinstance(outcome, str)]


def _matches(device: Any, text: str) -> bool:
    if text in ("gpu", "cpu"):
        return driver.kind_of(device) == text
    # Not OpenCL's own version, which a driver's is taken for.
    version = re.sub(r"^OpenCL \S+", "", device.platform.version)
    return (
        text
        in f"{device.name} {device.vendor} {device.platform.name} {device.driver_version} {version}".lower()
    )


def _named_by_pyopencl() -> list[Any]:
    driver.listed_devices()
    try:
        return list(cl.choose_devices(interactive=False))
    except (cl.Error, RuntimeError) as error:
        setting = os.environ["PYOPENCL_CTX"]
        raise InputError(f"PYOPENCL_CTX={setting!r} names no device. Correct or unset it.") from error


def _taking_turns(candidates: list[Any], turn: int) -> list[Any]:
    ordered: list[Any] = []
    for _, group in groupby(candidates, lambda device: (device.platform, driver.kind_of(device))):
        alike = list(group)
        ordered += alike[turn % len(alike) :] + alike[: turn % len(alike)]
    return ordered


def _first_working(candidates: list[Any], turn: int = 0) -> Connection:
    reasons = []
    for outcome in map(_try, _taking_turns(candidates, turn)):
        if isinstance(outcome, Connection):
            return outcome
        reasons.append(outcome)
    headline = "No OpenCL device works." if candidates else "No OpenCL driver was found."
    raise DeviceError("\n".join([headline, *reasons, driver.INSTALL_HINT]))


def _try(device: Any) -> Connection | str:
    with _lock:
        if device not in _tried:
            try:
                context = cl.Context([device])
                _tried[device] = _connect(cl.CommandQueue(context))
            except (cl.Error, DeviceError) as error:
                _tried[device] = f"{device.name.strip()} (driver {device.driver_version}): {error}"
        return _tried[device]


def _adopt(queue: Any) -> Connection:
    if queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
        raise InputError("volkit needs an in-order queue. Make one without OUT_OF_ORDER_EXEC_MODE_ENABLE.")
    with _lock:
        for outcome in _tried.values():
            if isinstance(outcome, Connection) and outcome.queue == queue:
                return outcome
        connection = _tried[queue] = _connect(queue)
        return connection


def _connect(queue: Any) -> Connection:
    if fault := driver.fatal_fault(queue.device):
        raise DeviceError(fault)
    unknown_cpu.rename(queue.device)
    if not _proves(queue, image=False):
        raise DeviceError("A test kernel gave a wrong result. Update the driver.")
    claimed = capabilities.query(queue.device)
    try:
        image_writes = claimed.image_writes and _proves(queue, image=True)
    except (cl.Error, DeviceError):
        image_writes = False
    return Connection(queue, replace(claimed, image_writes=image_writes), Pacer(queue))


def _proves(queue: Any, image: bool) -> bool:
    source = kernels.source("common/smoke_test.cl", {"WRITES_IMAGES": image})
    kernel = compiler.build(queue.context, queue.device, source, "smoke_test", ())
    result = np.full(32, -1, np.float32)
    if image:
        form = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
        target = cl.create_image(queue.context, cl.mem_flags.READ_WRITE, form, shape=(2, 2, 2))
        region = {"origin": (0, 0, 0), "region": (2, 2, 2)}
    else:
        target, region = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, result.nbytes), {}
    kernel.handle(queue, (2,), (1,), target)
    cl.enqueue_copy(queue, result, target, **region)
    kernel.save()
    return np.array_equal(result, np.arange(32))
