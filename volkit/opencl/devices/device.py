"""Defines the public `Device`, and the accessor for the `Runtime` behind it."""

from __future__ import annotations

import logging
import os
import threading

from volkit import checks
from volkit.errors import InputError
from volkit.opencl.devices import selection
from volkit.opencl.devices.runtime import DeviceLimits, Runtime
from volkit.opencl.drivers.capabilities import RESTRICTIONS
from volkit.opencl.drivers.driver import cl

_lock = threading.Lock()
_devices: dict[tuple[object, ...], Device] = {}


class Device:
    """An OpenCL device, on which stencils, filters and rendering run.

    Everything that computes takes `device=`, which is a `Device` or any `selector`. Asking twice for the same
    device with the same options gives the same object. Threads may share a device, but OpenCL does not
    survive `fork`, so start worker processes with `spawn`.

    Parameters
    ----------
    selector : int, str, Device or pyopencl.CommandQueue, optional
        An index into `vk.devices()`, "gpu", "cpu", part of the name of a device, vendor or driver, or an
        in-order pyopencl queue. Another `Device` also passes on those of its options that are not given here.
        The default is what the environment variable `VOLKIT_DEVICE` selects, else `PYOPENCL_CTX`, else the
        best device.
    restrict : {"no-image-writes", "no-images", "legacy"}, optional
        Makes it behave as a poorer device. "no-image-writes" takes away writes to 3D images, and "no-images"
        all images. "legacy" takes away images, float64, stores under 32 bits and sharing with CUDA, and
        allows 256 items in a work group, 16 KiB of local memory and 256 MiB in an allocation. The default is
        the environment variable `VOLKIT_RESTRICT`, else no restriction.
    max_alloc : int, optional
        The largest single allocation, in bytes, at least 1024. It can only lower the device's own limit.
    checked : bool, optional
        Whether to check the bounds of every kernel's every access to a buffer; off by default. A stray access
        raises an error that names the field and the index. Such a device is slow, has no images, and takes no
        pyopencl arrays.

    Raises
    ------
    VolkitError
        If no device works, none matches `selector`, or an option has a value that is not allowed.

    See Also
    --------
    devices : Lists every usable device.

    Examples
    --------
    >>> best = vk.Device()
    >>> vk.Device(best) is best
    True
    >>> vk.Device(best, restrict="no-images").restrict
    'no-images'
    """

    _runtime: Runtime

    def __new__(
        cls,
        selector: DeviceLike = None,
        *,
        restrict: str | None = None,
        max_alloc: int | None = None,
        checked: bool | None = None,
    ) -> Device:
        if isinstance(selector, Device):
            runtime = runtime_of(selector)
            connection, defaults = runtime.connection, runtime.limits
        else:
            connection = selection.select(selector)
            defaults = DeviceLimits(os.environ.get("VOLKIT_RESTRICT") or None, None, False)
        restrict = defaults.restrict if restrict is None else restrict
        max_alloc = defaults.max_alloc if max_alloc is None else checks.integer("max_alloc", max_alloc)
        if restrict is not None:
            restrict = checks.choice("restriction", restrict, RESTRICTIONS)
        if max_alloc is not None and max_alloc < 1024:
            raise InputError(f"max_alloc is in bytes and must be at least 1024, not {max_alloc}.")
        limits = restrict, max_alloc, defaults.checked if checked is None else checks.flag("checked", checked)
        with _lock:
            if (connection, limits) not in _devices:
                device = _devices[connection, limits] = super().__new__(cls)
                device._runtime = Runtime(connection, DeviceLimits(*limits))
            return _devices[connection, limits]

    @property
    def name(self) -> str:
        """The device's name, as its driver gives it."""
        return str(self._runtime.queue.device.name).strip()

    @property
    def kind(self) -> str:
        """The kind of device: "gpu", "cpu", "accelerator" or "simulator"."""
        return self._runtime.capabilities.kind

    @property
    def driver(self) -> str:
        """The name of the OpenCL platform, followed by the driver's version."""
        device = self._runtime.queue.device
        return f"{device.platform.name} {device.driver_version}"

    @property
    def restrict(self) -> str | None:
        """The restriction in force: "no-image-writes", "no-images", "legacy" or None."""
        return self._runtime.limits.restrict

    def finish(self) -> None:
        """Waits for all the work that is queued on the device.

        Calls on fields return before the device has done their work, so call this before you stop a timer.
        Reading a result waits by itself.

        Raises
        ------
        VolkitError
            If the driver reports a failure.

        Examples
        --------
        >>> field = vk.Field(np.ones((2, 3, 4), np.float32))
        >>> copied = field.copy()
        >>> field.device.finish()
        >>> copied.shape
        (2, 3, 4)
        """
        self._runtime.finish()

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles the device by name. Unpickling prefers the one that also has the same driver."""
        return _reopen, (self.name, self.driver, tuple(self._runtime.limits))

    def __copy__(self) -> Device:
        return self

    def __deepcopy__(self, memo: object) -> Device:
        return self

    def __repr__(self) -> str:
        limits = self._runtime.limits._asdict().items()
        suffix = "".join(f", {name}={value!r}" for name, value in limits if value)
        return f"<Device {self.name} ({self.driver}){suffix}>"


# A `device=` argument takes a `Device`, or anything that selects one.
DeviceLike = Device | str | int | cl.CommandQueue | None


def devices() -> list[Device]:
    """Lists every usable OpenCL device of every vendor, best first.

    A device is usable once it has run a test kernel. GPUs come before CPUs, and discrete GPUs before
    integrated ones. The command `volkit devices` also says why a device was left out.

    Returns
    -------
    list of Device
        The devices, in the order of the indices that `Device` takes. It is empty if none works.

    See Also
    --------
    Device : Selects one device.

    Examples
    --------
    >>> vk.devices()[0] is vk.Device(0)
    True
    """
    return [Device(connection.queue) for connection in selection.working()]


def device_for_rank(selector: DeviceLike, local_rank: int) -> Device:
    """Selects a device for one of a node's MPI ranks, which would otherwise all take the same one."""
    if isinstance(selector, Device):
        return selector
    device = Device(selection.select(selector, local_rank).queue)
    is_chosen = selector is not None or "VOLKIT_DEVICE" in os.environ
    is_under_open_mpi = "OMPI_COMM_WORLD_RANK" in os.environ and "HWLOC_COMPONENTS" not in os.environ
    may_lack_drivers = is_under_open_mpi and "OCL_ICD_FILENAMES" in os.environ
    if may_lack_drivers and device.kind == "cpu" and not is_chosen and local_rank == 0:
        logging.getLogger("volkit").warning(
            "Running on the CPU. Open MPI's launcher can hide OpenCL drivers: "
            "if there is a GPU, set HWLOC_COMPONENTS=-opencl before mpiexec."
        )
    return device


def _reopen(name: str, driver: str, limits: tuple[str | None, int | None, bool]) -> Device:
    match = next((each for each in devices() if (each.name, each.driver) == (name, driver)), name)
    return Device(match, restrict=limits[0], max_alloc=limits[1], checked=limits[2])


def runtime_of(device: Device) -> Runtime:
    """Returns the runtime through which the rest of volkit uses a device. Users see only `Device`."""
    return device._runtime  # noqa: SLF001
