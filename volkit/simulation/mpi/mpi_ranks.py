"""The collective operations of several ranks, through mpi4py.

Each starts with the same status allgather, in which every rank says what it is doing or why it has failed. So
a rank that raises meets the others wherever they wait next. Only the halo exchange goes without one, and a
fault there aborts the job.
"""

import copy
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numpy as np

from volkit.errors import InputTypeError, MissingExtraError, RankError, VolkitError
from volkit.host import mpi_abort, resources
from volkit.opencl.drivers import driver
from volkit.simulation.mpi.ranks import Ranks

try:
    from mpi4py import MPI
except (ImportError, RuntimeError) as error:
    raise MissingExtraError("comm= needs mpi4py and an MPI library: pip install 'volkit[mpi]'.") from error

from volkit.simulation.mpi import status_allgather

T = TypeVar("T")

_ENDING = "ending its program"
_LOCAL_RANK_VARIABLES = "MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"
_RANKS_KEY = MPI.Comm.Create_keyval()


def join(comm: object) -> Ranks:
    """Returns the ranks of a communicator. They are made once, and cached as an attribute of it."""
    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise InputTypeError(f"comm is an mpi4py communicator, such as MPI.COMM_WORLD; not {comm!r}.")
    if comm.size == 1:
        return Ranks()
    if (ranks := comm.Get_attr(_RANKS_KEY)) is None:
        ranks = MpiRanks(comm)
        comm.Set_attr(_RANKS_KEY, ranks)
    assert isinstance(ranks, Ranks)
    return ranks


class MpiRanks(Ranks):
    """Two or more processes, which talk on a private copy of the user's communicator."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        mpi_abort.end_job_on_errors()
        self._statuses = status_allgather.StatusAllgather(comm)
        self._comm = self._statuses.comm
        self.rank, self.size = comm.rank, comm.size
        self._simulations, self.label = 0, ""
        # These are made when first needed, and all the simulations' copies of this object share them.
        self._cartesian: dict[object, MPI.Cartcomm] = {}
        self._node: list[tuple[MPI.Intracomm, list[int]]] = []
        self._divide_node()

    def _divide_node(self) -> None:
        """Finds this rank's number on its node, and limits a CPU device to its share of the cores."""
        node, own_cores = MPI.Get_processor_name(), resources.usable_cores()
        hosts = self.allgather("starting", (node, own_cores, _launchers_local_rank()))
        neighbours = [rank for rank, host in enumerate(hosts) if host[0] == node]
        self.local_rank, self.local_size = neighbours.index(self.rank), len(neighbours)
        # The launcher also counts the ranks of other communicators, which need devices too.
        if len({hosts[rank][2] for rank in neighbours} - {None}) == len(neighbours):
            self.local_rank = _launchers_local_rank() or 0
        sharing_cores = sum(bool(hosts[rank][1] & own_cores) for rank in neighbours)
        driver.limit_cpu_threads(max(len(own_cores) // sharing_cores, 1))

    def for_new_simulation(self) -> Ranks:
        self._simulations = max(self.allgather("making a simulation", self._simulations)) + 1
        own = copy.copy(self)
        own.label = f" (simulation {self._simulations})"
        return own

    def allgather(self, activity: str, value: T) -> list[T]:
        statuses = self._gather_statuses(activity + self.label, value)
        for rank, (_, _, failure) in enumerate(statuses):
            if failure:
                raise _mark_as_reported(failure[0](f"On rank {rank}: {failure[1]}"))
        for rank, (other, _, _) in enumerate(statuses):
            if other != statuses[0][0]:
                raise _mark_as_reported(
                    RankError(
                        f"Rank 0 is {statuses[0][0]}, but rank {rank} is {other}. "
                        "All ranks must make the same calls, in the same order."
                    )
                )
        return [status[1] for status in statuses]

    def _gather_statuses(self, activity: str, value: object, failure: object = None) -> list[Any]:
        """Returns every rank's (activity, value, failure). A failure is an error's class and message."""
        with self.abort_on_error():
            return self._statuses.gather((activity, value, failure), (_ENDING, None, None))

    def alltoall(self, activity: str, values: list[T]) -> list[T]:
        self.allgather(activity, None)
        with self.abort_on_error():
            return list(self._comm.alltoall(values))

    def gather(self, activity: str, value: T) -> list[T]:
        self.allgather(activity, None)
        with self.abort_on_error():
            return list(self._comm.gather(value) or ())

    def cartesian(self, split: Sequence[int], wraps: Sequence[bool]) -> MPI.Cartcomm:
        """Returns the Cartesian communicator of a split. Ranks keep their numbers in it."""
        key = tuple(split), tuple(wraps)
        self.allgather(f"splitting the grid into {key[0]} parts", None)
        if key not in self._cartesian:
            self._cartesian[key] = self._statuses.adopt(self._comm.Create_cart(*key, reorder=False))
        return self._cartesian[key]

    def position_in(self, split: Sequence[int], wraps: Sequence[bool]) -> list[int]:
        return list(self.cartesian(split, wraps).coords)

    def node(self) -> tuple[MPI.Intracomm, list[int]]:
        """Returns the communicator of the ranks that can share memory with this one, and their numbers."""
        self.allgather("finding its node", None)
        if not self._node:
            node = self._statuses.adopt(cast(MPI.Intracomm, self._comm.Split_type(MPI.COMM_TYPE_SHARED)))
            self._node.append((node, node.allgather(self.rank)))
        return self._node[0]

    def allreduce_sum(self, activity: str, array: np.ndarray) -> np.ndarray:
        summed = np.array(array, order="C")
        self.allgather(f"{activity} of shape {array.shape}", None)
        self._comm.Allreduce(MPI.IN_PLACE, summed)
        return summed

    @contextmanager
    def collective(self, activity: str) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if not hasattr(error, "_reported_to_all_ranks"):
                is_ours = isinstance(error, VolkitError) and type(error).__module__ == VolkitError.__module__
                failure = (type(error), str(error)) if is_ours else (RankError, _describe(error))
                self._gather_statuses(activity, None, failure)
                _mark_as_reported(error)
            raise
        self.allgather(f"done with {activity}", None)

    @contextmanager
    def abort_on_error(self) -> Iterator[None]:
        """Ends the job on an error, in code where others await this rank's messages and cannot be told."""
        try:
            yield
        except BaseException as error:
            mpi_abort.end_job(f"On rank {self.rank}: {_describe(error)}")
            raise


def _launchers_local_rank() -> int | None:
    """Returns this process's number on its node, if the job's launcher has set one."""
    given = (os.environ.get(name, "") for name in _LOCAL_RANK_VARIABLES)
    return next((int(each) for each in given if each.isdecimal()), None)


def _mark_as_reported(error: BaseException) -> BaseException:
    """Marks an error that all ranks are raising, so that no enclosing `collective` reports it again."""
    vars(error)["_reported_to_all_ranks"] = True
    return error


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
