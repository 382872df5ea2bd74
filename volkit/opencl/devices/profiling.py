"""How long commands took by the device's own clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.drivers import driver
from volkit.opencl.drivers.driver import cl


@cache
def with_clock(device: Device) -> Device:
    """The same device and limits, on a queue that times its commands. That slows launches a little."""
    plain = runtime_of(device).queue
    queue = cl.CommandQueue(plain.context, plain.device, cl.command_queue_properties.PROFILING_ENABLE)
    restrict, max_alloc, checked = device._limits
    return Device(queue, restrict=restrict, max_alloc=max_alloc, checked=checked)


@contextmanager
def journal() -> Iterator[list[Any]]:
    """Collects what is queued meanwhile, on any queue."""
    entries: list[Any] = []
    driver.journal = entries
    try:
        yield entries
    finally:
        driver.journal = None


def busy_seconds(entries: list[Any]) -> float | None:
    """Of a journal whose commands have finished. None if there are none, or they were not timed."""
    return 1e-9 * sum(end - start for start, end in _times(entries)) or None


def elapsed_seconds(entries: list[Any]) -> float | None:
    """Likewise from the first one's start to the last one's end, with the pauses between."""
    times = _times(entries)
    return 1e-9 * (max(end for _, end in times) - min(start for start, _ in times)) if times else None


def _times(entries: list[Any]) -> list[tuple[int, int]]:
    ignored = cl.command_type.MARKER, cl.command_type.MIGRATE_MEM_OBJECTS
    events = [each for each in entries if isinstance(each, cl.Event) and each.command_type not in ignored]
    try:
        return [(each.profile.start, each.profile.end) for each in events]
    except cl.Error:
        return []
