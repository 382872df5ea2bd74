"""Hands calls to worker processes, which start when first needed and then stay."""

import atexit
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from volkit.datasets.file_errors import explained
from volkit.datasets.isolation.messages import receive, send
from volkit.errors import BusyFileError, FileError
from volkit.host import pipes, resources

_log = logging.getLogger("volkit")

T = TypeVar("T")

MAX_WORKERS = resources.core_count(most=4)
_START = "import sys; sys.path[:] = sys.argv[1:]; from volkit.datasets.isolation.worker import serve; serve()"


class _WorkerTraceback(Exception):
    """Carries a worker's traceback, as the cause of the error that the worker raised."""


class _ReaderProcess:
    """One worker process, and the pipes to it."""

    def __init__(self) -> None:
        self.settings, self._has_greeted = _hdf5_settings(), False
        self._process: Any = subprocess.Popen(
            [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # NumPy's idle threads would count against the worker's memory.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        assert self._process.stdout
        pipes.enlarge_buffer(self._process.stdout)

    def wait_until_ready(self) -> None:
        if not self._has_greeted:
            self.ask(None)
            self._has_greeted = True

    @property
    def is_usable(self) -> bool:
        """Whether it is still running, and was started with the present HDF5 settings."""
        return self._process.poll() is None and self.settings == _hdf5_settings()

    def ask(self, request: tuple[object, ...] | None) -> Any:  # noqa: ANN401  (a pickle)
        """Sends a request, if there is one, and waits for the answer. Any failure stops the worker."""
        try:
            if request:
                send(self._process.stdin, request)
            return receive(self._process.stdout)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> int:
        """Kills the worker, and returns its exit status."""
        self._process.kill()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()
        return int(self._process.wait())


class _WorkerPool:
    """The idle workers of one process, and a limit on how many work at once."""

    def __init__(self) -> None:
        self.idle: list[_ReaderProcess] = []
        self.slots = threading.Semaphore(MAX_WORKERS)
        self.can_start = bool(sys.executable) and not getattr(sys, "frozen", False)

    def take(self) -> _ReaderProcess | None:
        """Returns an idle worker or a new one, or None if none can start."""
        try:
            if worker := self._take_idle() or (_ReaderProcess() if self.can_start else None):
                worker.wait_until_ready()
            return worker
        except (OSError, EOFError) as error:
            # A lack of files or memory may pass. A worker that ends at once will do so again.
            self.can_start = isinstance(error, OSError)
            _log.debug("Reading without isolation, since no worker starts: %r", error)
            return None

    def _take_idle(self) -> _ReaderProcess | None:
        with suppress(IndexError):
            while not (worker := self.idle.pop()).is_usable:
                worker.stop()
            return worker
        return None


# Each process has its own pool, since a forked child must not talk to its parent's workers.
_pools: dict[int, _WorkerPool] = {}


def _hdf5_settings() -> dict[str, str]:
    """Returns HDF5's environment variables, which it reads only as it starts."""
    return {name: value for name, value in os.environ.items() if name.startswith("HDF5_")}


def start_ahead() -> None:
    """Starts a worker without waiting for it, if none is idle. A failure is left for `call` to find."""
    pool = _pools.setdefault(os.getpid(), _WorkerPool())
    if pool.can_start and not pool.idle:
        with suppress(OSError):
            pool.idle.append(_ReaderProcess())


def call(path: Path, function: Callable[..., T], *arguments: object, size: int = 0) -> T:
    """Returns `function(*arguments)`, run in a worker if one can start. Any failure is a `VolkitError`.

    The function reads about `size` bytes of `path`, which sets the worker's limits of time and memory.
    """
    pool = _pools.setdefault(os.getpid(), _WorkerPool())
    with pool.slots:
        # A file that this process is writing is locked to its workers, so a busy file is tried here too.
        with suppress(BusyFileError):
            if worker := pool.take():
                result: T = _answer(pool, worker, (_working_folder(), path, size, function, arguments))
                return result
        with explained(path):
            return function(*arguments)


def _answer(pool: _WorkerPool, worker: _ReaderProcess, request: tuple[object, ...]) -> Any:  # noqa: ANN401  (a pickle)
    """Returns a worker's result. Raises its error, or one that says how the worker died."""
    try:
        result, failure = worker.ask(request)
    except (BrokenPipeError, EOFError):
        status = -worker.stop()
        fate = "got stuck" if status == getattr(signal, "SIGPROF", None) else "crashed"
        if status == getattr(signal, "SIGKILL", None):
            raise FileError(f"Cannot read {request[1]}: its reader was killed. Is memory short?") from None
        raise FileError(f"Cannot read {request[1]}, which may be damaged: its reader {fate}.") from None
    pool.idle.append(worker)
    if failure:
        raise failure[0] from _WorkerTraceback(failure[1])
    return result


def _working_folder() -> str:
    try:
        return str(Path.cwd())
    except OSError:
        return os.sep


@atexit.register
def _stop_all() -> None:
    for worker in _pools.get(os.getpid(), _WorkerPool()).idle:
        worker.stop()
