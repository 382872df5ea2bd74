"""The worker process: answers calls, within limits of time and memory, until its parent ends."""

import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from typing import cast

from volkit.datasets.file_errors import explained
from volkit.datasets.isolation.messages import receive, send
from volkit.errors import VolkitError

_PARENT = os.getppid()
_STUCK_SECONDS = 3.0
_SLOWEST_DECOMPRESSION = 1e6  # bytes a second
_SPARE_MEMORY = 2 << 30


def serve() -> None:
    """Answers each request on standard input with (result, None) or (None, (error, traceback))."""
    # What a library prints must not get into the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    send(answers, "ready")
    with suppress(EOFError):
        while True:
            folder, path, size, function, arguments = receive(cast(BufferedReader, sys.stdin.buffer))
            answer: tuple[object, object]
            try:
                with _working_in(folder), _limited(size), explained(path):
                    answer = function(*arguments), None
            except VolkitError as error:
                error.__traceback__ = None
                answer = None, (error, "".join(traceback.format_exception(error)))
            send(answers, answer)
            del answer


@contextmanager
def _working_in(folder: str) -> Iterator[None]:
    """Enters the parent's working folder, and leaves it again so that an idle worker keeps no disk busy."""
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(os.sep)


@contextmanager
def _limited(size: int) -> Iterator[None]:
    """Limits memory, and ends this process if a compiled call takes longer than `size` bytes can need.

    A timer of processor time kills the process. A Python signal handler keeps postponing it, and such
    handlers run only between compiled calls. Waiting for a slow disk uses no processor time.
    """
    if sys.platform == "win32":
        yield
        return
    import resource

    def postpone(*_: object) -> None:
        if os.getppid() != _PARENT:  # the parent was killed, and nobody waits for the answer
            os._exit(1)
        signal.setitimer(signal.ITIMER_PROF, _STUCK_SECONDS + size / _SLOWEST_DECOMPRESSION)

    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    wanted = _SPARE_MEMORY + 8 * size
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (wanted if most < 0 else min(wanted, most), most))
    signal.signal(signal.SIGVTALRM, postpone)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1, 0.1)
    postpone()
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)
