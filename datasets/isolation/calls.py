"""Hands calls to helper processes, which start when first needed and then stay."""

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

from volkit.datasets.faults import explained
from volkit.datasets.isolation.messages import receive, send
from volkit.errors import BusyFileError, FileError
from volkit.host import pipes, resources

_log = logging.getLogger("volkit")

T = TypeVar("T")

MOST_HELPERS = resources.core_count(most=4)
_START = "import sys; sys.path[:] = sys.argv[1:]; from volkit.datasets.isolation.worker import serve; serve()"


class _HelperTraceback(Exception):
    """Stands as the cause of an error that was raised in a helper."""


class _Helper:
    def __init__(self) -> None:
        self.settings = _settings()
        self._process: Any = subprocess.Popen(
            [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # NumPy's idle threads would count against the helper's memory.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        assert self._process.stdout
        pipes.widen(self._process.stdout)
        self.ask(None)  # its greeting

    @property
    def is_usable(self) -> bool:
        return self._process.poll() is None and self.settings == _settings()

    def ask(self, request: tuple[Any, ...] | None) -> Any:
        try:
            if request:
                send(self._process.stdin, request)
            return receive(self._process.stdout)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> int:
        self._process.kill()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()
        return int(self._process.wait())


class _Pool:
    def __init__(self) -> None:
        self.idle: list[_Helper] = []
        self.turns = threading.Semaphore(MOST_HELPERS)
        self.can_start = bool(sys.executable) and not getattr(sys, "frozen", False)

    def take(self) -> _Helper | None:
        with suppress(IndexError):
            while not (helper := self.idle.pop()).is_usable:
                helper.stop()
            return helper
        try:
            return _Helper() if self.can_start else None
        except (OSError, EOFError) as error:
            # A lack of files or memory may pass. A helper that ends at once will do so again.
            self.can_start = isinstance(error, OSError)
            _log.debug("Reading unguarded, since no helper starts: %r", error)
            return None


# By process, since a forked child must not talk to its parent's helpers.
_pools: dict[int, _Pool] = {}


def _settings() -> dict[str, str]:
    """HDF5 reads these only as it starts."""
    return {name: value for name, value in os.environ.items() if name.startswith("HDF5_")}


def call(path: Path, function: Callable[..., T], *arguments: Any, size: int = 0) -> T:
    """`function(*arguments)`, which reads about `size` bytes of `path`. Any failure is a `VolkitError`."""
    pool = _pools.setdefault(os.getpid(), _Pool())
    with pool.turns:
        # A file that this very process is writing is locked to all others. Any other busy one fails again.
        with suppress(BusyFileError):
            if helper := pool.take():
                result: T = _answer(pool, helper, (_working_folder(), path, size, function, arguments))
                return result
        with explained(path):
            return function(*arguments)


def _answer(pool: _Pool, helper: _Helper, request: tuple[Any, ...]) -> Any:
    try:
        result, failure = helper.ask(request)
    except (BrokenPipeError, EOFError):
        status = -helper.stop()
        fate = "got stuck" if status == getattr(signal, "SIGPROF", None) else "crashed"
        if status == getattr(signal, "SIGKILL", None):
            raise FileError(f"Cannot read {request[1]}: its reader was killed. Is memory short?") from None
        raise FileError(f"Cannot read {request[1]}, which may be damaged: its reader {fate}.") from None
    pool.idle.append(helper)
    if failure:
        raise failure[0] from _HelperTraceback(failure[1])
    return result


def _working_folder() -> str:
    try:
        return str(Path.cwd())
    except OSError:
        return os.sep


@atexit.register
def _stop_all() -> None:
    for helper in _pools.get(os.getpid(), _Pool()).idle:
        helper.stop()
