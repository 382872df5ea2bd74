"""How ranks hear from each other, in such a way that none ever waits for one that has gone."""

import atexit
import time
import weakref
from functools import cache
from typing import Any

import numpy as np
from mpi4py import MPI

from volkit.opencl.drivers import driver

_SPIN_SECONDS, _LONGEST_NAP = 2e-4, 0.01


class _Line:
    """A copy of the user's communicator, so that no message can meet one of theirs."""

    def __init__(self, comm: Any) -> None:
        self.comm = comm.Dup()
        self.is_dropped = False
        self.gone = np.zeros(comm.size, np.uint8)
        self._own, self._farewell = np.zeros(1, np.uint8), None

    def report(self) -> Any:
        self._own[0] = self.is_dropped
        return self.comm.Iallgather(self._own, self.gone)

    def drop(self) -> None:
        self.is_dropped = True

    def try_closing(self) -> bool:
        """Goes on answering, without ever waiting, until all ranks have dropped it."""
        if self._farewell is None:
            self._farewell = self.report()
        if not MPI.Request.Test(self._farewell):
            return False
        self._farewell = None
        if is_closed := bool(self.gone.all()):
            self.comm.Free()
        return is_closed


_lines: list[_Line] = []


class StatusAllgather:
    def __init__(self, comm: Any) -> None:
        _leave_at_exit()
        _close_dropped()  # MPI has only so many communicators
        self._line = _Line(comm)
        self.comm = self._line.comm
        _lines.append(self._line)
        weakref.finalize(self, self._line.drop).atexit = False

    def take(self, answer: object, absent: object) -> list[Any]:
        """Every rank's `answer`. If some have gone, theirs is `absent`, and the others count as this one."""
        wait([self._line.report()], _LONGEST_NAP)
        if self._line.gone.any():
            return [absent if is_gone else answer for is_gone in self._line.gone]
        return list(self.comm.allgather(answer))


def _close_dropped() -> None:
    _lines[:] = [line for line in _lines if not (line.is_dropped and line.try_closing())]


@cache
def _leave_at_exit() -> None:
    atexit.register(_leave)
    # A program's own MPI.Finalize starts by deleting these attributes.
    MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=lambda *_: _leave()), True)


def _leave() -> None:
    """On all lines at once, since others may wait on any."""
    if MPI.Is_finalized() or driver.is_inherited():
        return
    for line in _lines:
        line.drop()
    while _lines:
        _close_dropped()
        time.sleep(_LONGEST_NAP / 10)


def wait(requests: list[Any], longest_nap: float) -> None:
    """MPI's own wait spins, on a core that a CPU device or another rank could use."""
    start = time.perf_counter()
    while not MPI.Request.Testall(requests):
        if longest_nap and (waited := time.perf_counter() - start) > _SPIN_SECONDS:
            time.sleep(min(waited / 20, longest_nap))
