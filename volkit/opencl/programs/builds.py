"""Builds each kernel once in a process: when it is needed, or ahead of that in the background."""

import atexit
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from typing import NamedTuple

from volkit.errors import DeviceError
from volkit.host import build_notices, resources
from volkit.opencl.drivers import driver
from volkit.opencl.drivers.driver import cl
from volkit.opencl.programs import compiler
from volkit.opencl.programs.build_process import BuildProcess
from volkit.opencl.programs.compiler import Kernel

_CORES = resources.core_count(most=7)
# A process takes a second to start, which is wasted if the foreground is just about to take the last kernel.
_GRACE_SECONDS = 0.05


class KernelSource(NamedTuple):
    """The arguments of `Runtime.kernel`."""

    text: str
    name: str
    exact_division: bool = False
    registers: int | None = None


class Build(NamedTuple):
    """All that the driver's compiler is given."""

    source: str
    name: str
    options: tuple[str, ...]


class Builder:
    """Holds the kernels of one queue.

    With `in_processes`, background builds run in other processes, and reach this one through the disk cache.
    """

    def __init__(self, queue: cl.CommandQueue, in_processes: bool) -> None:
        self._context, self._device, self._in_processes = queue.context, queue.device, in_processes
        self._built: dict[Build, Kernel] = {}
        self._begun: dict[Build, threading.Lock] = {}  # each lock is held while its kernel is being built
        self._lock = threading.Lock()
        self._waiting: deque[Build] = deque()
        self._threads: set[threading.Thread] = set()
        self._processes: set[BuildProcess] = set()

    def kernel(self, build: Build) -> Kernel:
        """Returns a kernel. If the background is building it, this waits for that."""
        lock = self._begun.setdefault(build, threading.Lock())
        with build_notices.building() if lock.locked() else nullcontext(), lock:
            if build not in self._built:
                self._built[build] = compiler.build(self._context, self._device, *build)
            return self._built[build]

    def build_ahead(self, builds: Iterable[Build], on_all_cores: bool = False) -> bool:
        """Does what `Runtime.build_ahead` does, for those that are not cached."""
        most = max(_CORES - (not on_all_cores), 1)
        missing = [
            each
            for each in dict.fromkeys(builds)
            if each not in self._begun and not compiler.is_cached(self._device, each.source, each.options)
        ]
        with self._lock:
            self._waiting = deque(missing)
            for _ in range(min(len(missing), most) - len(self._threads)):
                self._threads.add(
                    thread := threading.Thread(target=self._run, name="volkit builds", daemon=True)
                )
                _busy.add(self)
                thread.start()
        return bool(missing)

    def join(self) -> None:
        """Waits until the background has nothing left to build."""
        while threads := list(self._threads):
            threads[0].join()

    def stop(self) -> None:
        """Drops the background's work. A build in this process is finished first."""
        self.build_ahead(())
        for process in list(self._processes):
            process.kill()
        self.join()

    def _run(self) -> None:
        try:
            # Whatever fails here is built again by the foreground, which reports it.
            with suppress(DeviceError, OSError):
                while not self._leave(unless_wanted=True):
                    self._build_in_process() if self._in_processes else self._build_here()
        finally:
            self._leave(unless_wanted=False)

    def _leave(self, unless_wanted: bool) -> bool:
        """Stops counting this thread, and returns whether it did."""
        with self._lock:
            if unless_wanted and self._has_work():
                return False
            self._threads.discard(threading.current_thread())
            if not self._threads:
                _busy.discard(self)
            return True

    def _has_work(self) -> bool:
        return any(each not in self._begun for each in self._waiting.copy())

    def _build_here(self) -> None:
        while build := self._next():
            self.kernel(build).save()

    def _build_in_process(self) -> None:
        time.sleep(_GRACE_SECONDS)
        if not self._has_work():
            return
        with BuildProcess(self._device) as process:
            self._processes.add(process)
            try:
                # A kernel is taken only by a process that is ready, since the foreground may be quicker.
                process.wait_until_ready()
                while build := self._next():
                    with self._begun.setdefault(build, threading.Lock()):
                        if build not in self._built:
                            process.build(*build)
            finally:
                self._processes.discard(process)

    def _next(self) -> Build | None:
        """Returns the next kernel that nobody has begun, if there is one."""
        with self._lock:
            while self._waiting:
                if (build := self._waiting.popleft()) not in self._begun:
                    return build
            return None


_busy: set[Builder] = set()


@atexit.register
def _stop_all() -> None:
    # A driver may crash if the process ends under its compiler. A forked child has none of the threads.
    for builder in [] if driver.is_forked_child() else list(_busy):
        builder.stop()
