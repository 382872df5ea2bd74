"""Ranks that talk through mpi4py.

Every exchange starts with the same roll call, in which each rank says what it is doing, or why it cannot.
"""

import copy
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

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


def join(comm: Any) -> Ranks:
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
    def __init__(self, comm: Any) -> None:
        mpi_abort.end_job_on_errors()
        self._all = status_allgather.StatusAllgather(comm)
        self._comm = self._all.comm
        self.number, self.count = comm.rank, comm.size
        self._simulations, self._subject = 0, ""
        self._share_node()

    def _share_node(self) -> None:
        node, own_cores = MPI.Get_processor_name(), resources.usable_cores()
        places = self.share("starting", (node, own_cores, _launchers_place()))
        neighbours = [number for number, place in enumerate(places) if place[0] == node]
        self.place_on_node, self.count_on_node = neighbours.index(self.number), len(neighbours)
        # The launcher also counts the ranks of other communicators, which need devices too.
        if len({places[number][2] for number in neighbours} - {None}) == len(neighbours):
            self.place_on_node = _launchers_place() or 0
        rivals = sum(bool(places[number][1] & own_cores) for number in neighbours)
        driver.limit_cpu_threads(max(len(own_cores) // rivals, 1))

    def for_new_simulation(self) -> Ranks:
        self._simulations = max(self.share("making a simulation", self._simulations)) + 1
        own = copy.copy(self)
        own._subject = f" (simulation {self._simulations})"
        return own

    def share(self, doing: str, value: T) -> list[T]:
        answers = self._roll_call(doing + self._subject, value)
        for number, (_, _, failure) in enumerate(answers):
            if failure:
                raise _known_to_all(failure[0](f"On rank {number}: {failure[1]}"))
        for number, (other, _, _) in enumerate(answers):
            if other != answers[0][0]:
                raise _known_to_all(
                    RankError(
                        f"Rank 0 is {answers[0][0]}, but rank {number} is {other}. "
                        "All ranks must make the same calls, in the same order."
                    )
                )
        return [answer[1] for answer in answers]

    def _roll_call(self, doing: str, value: object, failure: object = None) -> list[Any]:
        with self.or_abort():
            return self._all.take((doing, value, failure), (_ENDING, None, None))

    def deal(self, doing: str, values: list[T]) -> list[T]:
        self.share(doing, None)
        with self.or_abort():
            return list(self._comm.alltoall(values))

    def total(self, doing: str, array: NDArray[Any]) -> NDArray[Any]:
        summed = np.array(array, order="C")
        self.share(f"{doing} of shape {array.shape}", None)
        self._comm.Allreduce(MPI.IN_PLACE, summed)
        return summed

    @contextmanager
    def together(self, doing: str) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if not hasattr(error, "_known_to_all"):
                is_ours = isinstance(error, VolkitError) and type(error).__module__ == VolkitError.__module__
                failure = (type(error), str(error)) if is_ours else (RankError, _told(error))
                self._roll_call(doing, None, failure)
                _known_to_all(error)
            raise
        self.share(f"done with {doing}", None)

    @contextmanager
    def or_abort(self) -> Iterator[None]:
        """For where others wait for this rank's messages, and cannot be told of an error."""
        try:
            yield
        except BaseException as error:
            mpi_abort.end_job(f"On rank {self.number}: {_told(error)}")
            raise

    def swap(
        self, messages: Sequence[tuple[NDArray[Any], NDArray[Any], int, int]], longest_nap: float
    ) -> None:
        """Each is what goes out, where its counterpart comes in, the other rank, and a tag.

        The counterpart's tag differs in its lowest bit, since two ranks may be neighbours on both sides.
        """
        requests = [self._comm.Irecv(incoming, other, tag ^ 1) for _, incoming, other, tag in messages]
        requests += [self._comm.Isend(outgoing, other, tag) for outgoing, _, other, tag in messages]
        status_allgather.wait(requests, longest_nap)


def _launchers_place() -> int | None:
    given = (os.environ.get(name, "") for name in _LOCAL_RANK_VARIABLES)
    return next((int(each) for each in given if each.isdecimal()), None)


def _known_to_all(error: BaseException) -> BaseException:
    vars(error)["_known_to_all"] = True
    return error


def _told(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
