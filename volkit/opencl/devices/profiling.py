"""Measures how long commands take, by the device's own clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.drivers import driver
from volkit.opencl.drivers.driver import cl


@cache
def with_profiling(device: Device) -> Device:
    """Returns the same device and limits on a queue with profiling, which slows launches a little."""
    plain = runtime_of(device).queue
    queue = cl.CommandQueue(plain.context, plain.device, cl.command_queue_properties.PROFILING_ENABLE)
    restrict, max_alloc, checked = runtime_of(device).limits
    return Device(queue, restrict=restrict, max_alloc=max_alloc, checked=checked)


@contextmanager
def record_events() -> Iterator[list[object]]:
    """Yields a list that collects the events of the commands queued within `with`, on any queue."""
    recorded: list[object] = []
    driver.recorded_events = recorded
    try:
        yield recorded
    finally:
        driver.recorded_events = None


def busy_seconds(recorded: list[object]) -> float | None:
    """Returns the total running time of recorded commands, which must have finished.

    Returns None if there are none, or if their queue has no profiling.
    """
    return 1e-9 * sum(end - start for start, end in _times(recorded)) or None


def elapsed_seconds(recorded: list[object]) -> float | None:
    """Returns the time from the first command's start to the last one's end, pauses included.

    Returns None in the same cases as `busy_seconds`.
    """
    times = _times(recorded)
    return 1e-9 * (max(end for _, end in times) - min(start for start, _ in times)) if times else None


def _times(recorded: list[object]) -> list[tuple[int, int]]:
    """Returns each command's start and end in nanoseconds, or nothing if they were not profiled."""
    ignored = cl.command_type.MARKER, cl.command_type.MIGRATE_MEM_OBJECTS
    events = [each for each in recorded if isinstance(each, cl.Event) and each.command_type not in ignored]
    try:
        return [(each.profile.start, each.profile.end) for each in events]
    except cl.Error:
        return []
