"""Lets pip's PoCL build on a CPU that is newer than its compiler, such as AMD's Zen 5.

That compiler calls such a CPU "generic", and then refuses the name. This PoCL has no setting for it, so the
name is replaced in its record of the device, by that of an older CPU with the same vectors.
"""

import logging
import struct
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from volkit.opencl.drivers import driver
from volkit.opencl.drivers.driver import cl

_log = logging.getLogger("volkit")

_PIP_POCL_VERSION = "3.0-rc2"
_CPU_INFO = Path("/proc/cpuinfo")
_UNKNOWN_NAME = b"generic\0"
_RECORD_WORDS = 128  # That version's device record is at least this long.
# Each name has the CPU flags that it needs, and is no longer than the name that it replaces.
# "skx" is Skylake with AVX-512.
_SUBSTITUTES = {
    b"skx\0": {"avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"},
    b"haswell\0": {"avx2", "fma", "bmi2", "f16c", "movbe"},
}


def rename(device: cl.Device) -> None:
    """Replaces the CPU's name in the driver's memory.

    Does nothing to any other driver or version, or unless the name is found exactly once.
    """
    if not (driver.is_pocl(device) and device.driver_version == _PIP_POCL_VERSION):
        return
    # Through this file, a wrong address is an error and not a crash.
    with suppress(OSError), Path("/proc/self/mem").open("r+b", buffering=0) as memory:
        flags = set(_CPU_INFO.read_text().split())
        names = [name for name, needed in _SUBSTITUTES.items() if needed <= flags]
        words = struct.unpack(f"{_RECORD_WORDS}P", _read(memory, device.int_ptr, 8 * _RECORD_WORDS))
        places = {word for word in words if _points_at_unknown_name(memory, word)}
        if names and len(places) == 1:
            memory.seek(places.pop())
            memory.write(names[0])
            _log.debug("PoCL does not know this CPU, so it builds for %s.", names[0][:-1].decode())


def _read(memory: BinaryIO, address: int, count: int) -> bytes:
    memory.seek(address)
    return memory.read(count)


def _points_at_unknown_name(memory: BinaryIO, word: int) -> bool:
    with suppress(OSError, OverflowError, ValueError):
        return _read(memory, word, len(_UNKNOWN_NAME)) == _UNKNOWN_NAME
    return False
