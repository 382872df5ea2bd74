"""An MPI shared-memory window, in which the ranks of one node read each other's halos where they lie.

Freeing a window is collective, but each rank drops its simulations at a time of its own. So a dropped window
waits until its ranks next make one together, and the last ones go when MPI is finalized.
"""

import itertools
import logging
import mmap
import os
import shutil
import weakref
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from volkit.rounding import round_up

_log = logging.getLogger("volkit")

PAGE = mmap.PAGESIZE

_BACKING_FOLDER = Path("/dev/shm")  # Linux's MPI libraries keep their windows here.
_MAX_SHARE = 0.5  # of the folder's free space, which MPI's own messages need too

_Key = tuple[int, int]  # the process of a window's first rank, and a serial number in that
_serial_numbers = itertools.count()
_in_use: dict[_Key, Callable[[], object]] = {}  # what drops each window
_dropped: dict[_Key, MPI.Win] = {}


class SharedWindow:
    """A segment of memory for each rank of a `node`, which all of them can read and write."""

    @classmethod
    def if_there_is_room(cls, node: MPI.Intracomm, nbytes: int) -> "SharedWindow | None":
        """Returns a window with `nbytes` for this rank, or None on all. Every rank of the node must call."""
        _free_dropped(node)
        # A container may have only 64 MB there, and a write beyond that would kill the process.
        free = shutil.disk_usage(_BACKING_FOLDER).free if _BACKING_FOLDER.is_dir() else np.inf
        sizes, rooms = zip(*node.allgather((nbytes, _MAX_SHARE * free)), strict=True)
        if sum(sizes) <= min(rooms):
            return cls(node, nbytes) if sum(sizes) else None
        if node.rank == 0:
            _log.warning(
                "Halos travel as messages, which is slower, since they need %.0f MB free in %s. "
                "In Docker, raise --shm-size.",
                sum(sizes) / _MAX_SHARE / 1e6,
                _BACKING_FOLDER,
            )
        return None

    def __init__(self, node: MPI.Intracomm, nbytes: int) -> None:
        key = node.bcast((os.getpid(), next(_serial_numbers)))
        self._window = MPI.Win.Allocate_shared(round_up(nbytes, PAGE) + PAGE, 1, comm=node)
        # `sync` may be called only within an access epoch, so one stays open for the window's life.
        self._window.Lock_all(MPI.MODE_NOCHECK)
        self.users = ExitStack()  # of the memory; they are closed before it is freed
        _in_use[key] = weakref.finalize(self, _drop, key, self._window, self.users)
        _drop_all_at_finalize()

    def segment(self, rank: int) -> NDArray[np.uint8]:
        """Returns a rank's memory, from the start of a page. It is valid while this object lives."""
        memory = np.frombuffer(self._window.Shared_query(rank)[0], np.uint8)
        return memory[-memory.ctypes.data % PAGE :]

    def sync(self) -> None:
        """Orders memory accesses. A writer calls it before it tells a reader, and the reader afterwards."""
        self._window.Sync()


def _drop(key: _Key, window: MPI.Win, users: ExitStack) -> None:
    users.close()
    del _in_use[key]
    _dropped[key] = window


@cache
def _drop_all_at_finalize() -> None:
    def drop_all(*_: object) -> None:
        for drop in list(_in_use.values()):
            drop()

    # A program's own MPI.Finalize starts by deleting these attributes, and later unmaps the windows.
    MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=drop_all), True)


def _free_dropped(node: MPI.Intracomm) -> None:
    """Frees the windows that all their ranks have dropped, in the same order on each."""
    taken = {key: window for key in list(_dropped) if (window := _dropped.pop(key, None))}
    votes = Counter(itertools.chain(*node.allgather(list(taken))))
    for key in sorted(taken):
        if votes[key] == taken[key].group_size:
            taken[key].Unlock_all()
            taken.pop(key).Free()
    _dropped.update(taken)
