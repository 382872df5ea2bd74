"""The status allgather, by which ranks hear from each other without ever waiting for one that has left.

Ranks first gather a flag that says whether each has dropped the communicator. One that has, or whose program
is ending, goes on answering those rounds until all have dropped it.
"""

import atexit
import time
import weakref
from functools import cache
from typing import Any, TypeVar

import numpy as np
from mpi4py import MPI

from volkit.opencl.drivers import driver

Comm = TypeVar("Comm", bound=MPI.Comm)

_SPIN_SECONDS, _MAX_SLEEP_SECONDS = 2e-4, 0.01


class _PrivateComm:
    """A copy of the user's communicator, so that none of volkit's messages can match one of theirs."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self.comm = comm.Dup()
        self.derived: list[MPI.Comm] = []
        self.is_dropped = False
        self.dropped_by = np.zeros(comm.size, np.uint8)  # a flag for each rank
        self._own, self._closing_request = np.zeros(1, np.uint8), None

    def post_flag(self) -> MPI.Request:
        """Starts the allgather of `is_dropped` into `dropped_by`, and returns its request."""
        self._own[0] = self.is_dropped
        return self.comm.Iallgather(self._own, self.dropped_by)

    def drop(self) -> None:
        self.is_dropped = True

    def try_closing(self) -> bool:
        """Answers one more round without waiting.

        Frees the communicator and returns True once all ranks have dropped it.
        """
        if self._closing_request is None:
            self._closing_request = self.post_flag()
        if not MPI.Request.Test(self._closing_request):
            return False
        self._closing_request = None
        if is_closed := bool(self.dropped_by.all()):
            for each in (*self.derived, self.comm):
                each.Free()
        return is_closed


_open_comms: list[_PrivateComm] = []


class StatusAllgather:
    """Gathers statuses on a private communicator, which it drops when it is garbage-collected."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        _leave_at_exit()
        _close_dropped()  # MPI has only so many communicators
        self._private = _PrivateComm(comm)
        self.comm = self._private.comm
        _open_comms.append(self._private)
        weakref.finalize(self, self._private.drop).atexit = False

    def adopt(self, derived: Comm) -> Comm:
        """Returns a communicator that was made of the private one, and will now be freed with it."""
        self._private.derived.append(derived)
        return derived

    def gather(self, status: object, absent: object) -> list[Any]:
        """Returns every rank's status.

        If some ranks have left, theirs is `absent`, and all others are given this rank's own.
        """
        wait([self._private.post_flag()], _MAX_SLEEP_SECONDS)
        if self._private.dropped_by.any():
            return [absent if has_left else status for has_left in self._private.dropped_by]
        return list(self.comm.allgather(status))


def _close_dropped() -> None:
    _open_comms[:] = [
        private for private in _open_comms if not (private.is_dropped and private.try_closing())
    ]


@cache
def _leave_at_exit() -> None:
    atexit.register(_leave)
    # A program's own MPI.Finalize starts by deleting these attributes.
    MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=lambda *_: _leave()), True)


def _leave() -> None:
    """Drops all communicators and answers on them at once, since other ranks may be waiting on any."""
    if MPI.Is_finalized() or driver.is_forked_child():
        return
    for private in _open_comms:
        private.drop()
    while _open_comms:
        _close_dropped()
        time.sleep(_MAX_SLEEP_SECONDS / 10)


def wait(requests: list[MPI.Request], max_sleep: float) -> None:
    """Waits for requests, sleeping between polls unless `max_sleep` is 0.

    MPI's own wait spins, on a core that a CPU device or another rank could use.
    """
    start = time.perf_counter()
    while not MPI.Request.Testall(requests):
        if max_sleep and (waited := time.perf_counter() - start) > _SPIN_SECONDS:
            time.sleep(min(waited / 20, max_sleep))
