"""The helper process: answers calls, within limits of time and memory, until its parent goes."""

import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from volkit.datasets.faults import explained
from volkit.datasets.isolation.messages import receive, send
from volkit.errors import VolkitError

_PARENT = os.getppid()
_STUCK_SECONDS = 3.0
_SLOWEST_UNPACKING = 1e6  # bytes a second
_SPARE_MEMORY = 2 << 30


def serve() -> None:
    # What a library prints must not get into the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    send(answers, "ready")
    with suppress(EOFError):
        while True:
            folder, path, size, function, arguments = receive(sys.stdin.buffer)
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
    """And leaves it again, so that an idle helper keeps no disk busy."""
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(os.sep)


@contextmanager
def _limited(size: int) -> Iterator[None]:
    """Ends this process if one compiled call uses more processor time than `size` bytes can need.

    Python's handlers run only between such calls, so one of them keeps putting off a signal that kills.
    Waiting for a slow disk uses no processor time.
    """
    if sys.platform == "win32":
        yield
        return
    import resource

    def put_off(*_: object) -> None:
        if os.getppid() != _PARENT:  # it was killed, and nobody waits for the answer
            os._exit(1)
        signal.setitimer(signal.ITIMER_PROF, _STUCK_SECONDS + size / _SLOWEST_UNPACKING)

    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    wanted = _SPARE_MEMORY + 8 * size
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (wanted if most < 0 else min(wanted, most), most))
    signal.signal(signal.SIGVTALRM, put_off)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1, 0.1)
    put_off()
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)
