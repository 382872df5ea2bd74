"""Loads pyopencl and lists what the drivers offer.

pyopencl and PoCL each keep a disk cache that raises or aborts when damaged or read-only. volkit has its
own, so both are set aside, unless the user has configured them or has started them first.
"""

import atexit
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from typing import Any

from volkit.errors import DeviceError


@contextmanager
def _environment(name: str, value: str) -> Iterator[None]:
    earlier, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        if earlier is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = earlier


def _default_environment(name: str, value: str) -> AbstractContextManager[None]:
    return nullcontext() if name in os.environ else _environment(name, value)


with _default_environment("PYOPENCL_NO_CACHE", "1"):
    import pyopencl

cl: Any = pyopencl

# NVIDIA's driver can crash when threads add commands to different queues at once.
queueing = threading.RLock()

# While a benchmark is timing, the events of all that is queued.
journal: list[Any] | None = None

INSTALL_HINT = (
    "Install your GPU vendor's driver or, for the CPU, PoCL "
    "(Debian and Ubuntu: sudo apt-get install pocl-opencl-icd)."
)

_USUAL_SCRATCH = "/tmp", "/var/tmp", "/dev/shm"
_SCRATCH_BYTES = 32 << 20


def enqueue(command: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Calls one of pyopencl's `enqueue_` functions, or a queue's `flush`."""
    with queueing:
        result = command(*arguments, **keywords)
    if journal is not None:
        journal.append(result)
    return result


_thread_limits: dict[str, str] = {}


def limit_cpu_threads(count: int) -> None:
    """Of PoCL, under its old name for that and its new one; if it has not started yet."""
    _thread_limits.update(POCL_MAX_PTHREAD_COUNT=str(count), POCL_CPU_MAX_CU_COUNT=str(count))


@cache
def _scratch() -> str | None:
    """A new folder for the drivers' compilers, which end the process if their disk fills."""
    for parent in filter(None, (*map(os.environ.get, ("TMPDIR", "TEMP")), *_USUAL_SCRATCH)):
        with suppress(OSError):
            if _has_room(parent):
                folder = tempfile.mkdtemp(prefix="volkit-builds-", dir=parent)
                atexit.register(_remove_own, folder)
                return folder
    return None


def _has_room(folder: str) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(folder).free >= _SCRATCH_BYTES
    return False


def room_to_build() -> AbstractContextManager[None]:
    """NVIDIA's compiler takes its folder from TMPDIR, at each build."""
    if sys.platform != "linux" or _has_room(os.environ.get("TMPDIR", "/tmp")) or not (folder := _scratch()):
        return nullcontext()
    return _environment("TMPDIR", folder)


def _remove_own(folder: str) -> None:
    if not is_inherited():
        shutil.rmtree(folder, ignore_errors=True)


@cache
def listed_devices() -> tuple[Any, ...]:
    """Every device that a driver lists, most promising first. None has been tried yet."""
    found: dict[tuple[str, str], list[Any]] = {}
    with ExitStack() as stack:
        for name, value in {"POCL_CACHE_DIR": _scratch() or os.devnull, **_thread_limits}.items():
            stack.enter_context(_default_environment(name, value))
        for platform in _or_nothing(cl.get_platforms):
            # A driver that is registered twice lists its devices twice.
            if not found.get((platform.name, platform.version)):
                found[platform.name, platform.version] = _or_nothing(platform.get_devices)
    return tuple(sorted((device for group in found.values() for device in group), key=_rank))


_inherited = False


def _note_fork() -> None:
    global _inherited
    _inherited = listed_devices.cache_info().currsize > 0


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)


def is_inherited() -> bool:
    """Whether the drivers started in a parent process. Their threads are gone, so any wait would hang."""
    return _inherited


def check_not_inherited() -> None:
    if _inherited:
        raise DeviceError(
            "OpenCL does not survive a fork. Start processes with multiprocessing.get_context('spawn')."
        )


def _or_nothing(query: Any) -> list[Any]:
    try:
        return list(query())
    except cl.Error:
        return []


def kind_of(device: Any) -> str:
    if device.platform.name == "Oclgrind":
        return "simulator"
    if device.type & cl.device_type.GPU:
        return "gpu"
    return "cpu" if device.type & cl.device_type.CPU else "accelerator"


def _rank(device: Any) -> tuple[int, bool, int]:
    kind = ("gpu", "accelerator", "cpu", "simulator").index(kind_of(device))
    return kind, bool(device.host_unified_memory), -device.max_compute_units * device.max_clock_frequency


def is_pocl(device: Any) -> bool:
    return bool(device.platform.name == "Portable Computing Language")


def fatal_fault(device: Any) -> str | None:
    """Why trying this device would abort the process, if it would."""
    needs_linker = is_pocl(device) and kind_of(device) == "cpu" and sys.platform == "linux"
    if needs_linker and not shutil.which("ld"):
        return "PoCL needs the linker `ld` on PATH (Debian and Ubuntu: sudo apt-get install binutils)."
    return _scratch_fault() if is_pocl(device) else None


def _scratch_fault() -> str | None:
    if "POCL_CACHE_DIR" not in os.environ and _scratch() is None:
        return "PoCL needs room for temporary files. Free some, or set TMPDIR to a folder that has it."
    return None
