"""`Device`: what users choose, and the `Runtime` behind it."""

import logging
import os
import threading
from typing import Any

from volkit import checks
from volkit.errors import InputError
from volkit.opencl.devices import selection
from volkit.opencl.devices.runtime import Runtime
from volkit.opencl.drivers.capabilities import RESTRICTIONS
from volkit.opencl.drivers.driver import cl

_lock = threading.Lock()
_devices: dict[tuple[object, ...], "Device"] = {}


class Device:
    """An OpenCL device: the best, or the one named by an index, "gpu", "cpu", part of a name or a queue.

    `restrict` makes it behave as a poorer device, and `max_alloc` caps any one allocation, in bytes.
    `checked` tests every access to its buffers, slowly.
    Asking twice for the same device gives the same object.
    """

    _connection: selection.Connection
    _runtime: Runtime
    _limits: tuple[str | None, int | None, bool]

    def __new__(
        cls,
        selector: Any = None,
        *,
        restrict: str | None = None,
        max_alloc: int | None = None,
        checked: bool | None = None,
    ) -> "Device":
        if isinstance(selector, Device):
            connection, inherited = selector._connection, selector._limits
        else:
            connection = selection.select(selector)
            inherited = os.environ.get("VOLKIT_RESTRICT") or None, None, False
        restrict = inherited[0] if restrict is None else restrict
        max_alloc = inherited[1] if max_alloc is None else checks.integer("max_alloc", max_alloc)
        if restrict is not None:
            restrict = checks.choice("restriction", restrict, RESTRICTIONS)
        if max_alloc is not None and max_alloc < 1024:
            raise InputError(f"max_alloc is in bytes and must be at least 1024, not {max_alloc}.")
        limits = restrict, max_alloc, inherited[2] if checked is None else checks.flag("checked", checked)
        with _lock:
            if (connection, limits) not in _devices:
                device = _devices[connection, limits] = super().__new__(cls)
                device._connection, device._limits = connection, limits
                device._runtime = Runtime(connection, connection.capabilities.restricted(*limits))
            return _devices[connection, limits]

    @property
    def name(self) -> str:
        return str(self._runtime.queue.device.name).strip()

    @property
    def kind(self) -> str:
        """One of "gpu", "cpu", "accelerator" and "simulator"."""
        return self._runtime.capabilities.kind

    @property
    def driver(self) -> str:
        device = self._runtime.queue.device
        return f"{device.platform.name} {device.driver_version}"

    @property
    def restrict(self) -> str | None:
        return self._limits[0]

    def finish(self) -> None:
        """Waits for all queued work."""
        self._runtime.finish()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the device of the same name and driver, or else of the same name."""
        return _reopen, (self.name, self.driver, self._limits)

    def __copy__(self) -> "Device":
        return self

    def __deepcopy__(self, memo: object) -> "Device":
        return self

    def __repr__(self) -> str:
        limits = zip(("restrict", "max_alloc", "checked"), self._limits, strict=True)
        suffix = "".join(f", {name}={value!r}" for name, value in limits if value)
        return f"<Device {self.name} ({self.driver}){suffix}>"


# What a `device=` argument takes: a `Device`, or anything that selects one.
DeviceLike = Device | str | int | cl.CommandQueue | None


def devices() -> list[Device]:
    """Every usable device of every vendor, best first."""
    return [Device(connection.queue) for connection in selection.working()]


def in_turn(selector: Any, turn: int) -> Device:
    """For one of several processes, which would otherwise all take the same device."""
    if isinstance(selector, Device):
        return selector
    device = Device(selection.select(selector, turn).queue)
    is_chosen = selector is not None or "VOLKIT_DEVICE" in os.environ
    is_under_open_mpi = "OMPI_COMM_WORLD_RANK" in os.environ and "HWLOC_COMPONENTS" not in os.environ
    may_lack_drivers = is_under_open_mpi and "OCL_ICD_FILENAMES" in os.environ
    if may_lack_drivers and device.kind == "cpu" and not is_chosen and turn == 0:
        logging.getLogger("volkit").warning(
            "Running on the CPU. Open MPI's launcher can hide OpenCL drivers: "
            "if there is a GPU, set HWLOC_COMPONENTS=-opencl before mpiexec."
        )
    return device


def _reopen(name: str, driver: str, limits: tuple[str | None, int | None, bool]) -> Device:
    twin = next((each for each in devices() if (each.name, each.driver) == (name, driver)), name)
    return Device(twin, restrict=limits[0], max_alloc=limits[1], checked=limits[2])


def runtime_of(device: Device) -> Runtime:
    """The door to a device for the rest of volkit; users see only `Device`."""
    return device._runtime
