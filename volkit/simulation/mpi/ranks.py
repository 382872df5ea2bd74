"""The collective operations of the processes that share a simulation, as they are for a single process."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import numpy as np

from volkit.errors import InputError

T = TypeVar("T")


class Ranks:
    """One process alone, for which every collective call is trivial. `MpiRanks` overrides them for several.

    All ranks must make the same calls in the same order. `activity` names a call in words that can follow
    "Rank 0 is", so that a mismatch can be detected and reported.
    """

    rank, size = 0, 1
    local_rank, local_size = 0, 1  # among the ranks on this node

    def for_new_simulation(self) -> "Ranks":
        """Returns the same ranks, labelled so that this simulation's calls differ from any other's."""
        return self

    def allgather(self, activity: str, value: T) -> list[T]:
        """Returns every rank's value, in the order of the ranks."""
        return [value]

    def alltoall(self, activity: str, values: list[T]) -> list[T]:
        """Gives each rank one of `values`, and returns what each has given this one."""
        return values

    def gather(self, activity: str, value: T) -> list[T]:
        """Returns every rank's value on rank 0, and an empty list on the others."""
        return [value]

    def position_in(self, split: Sequence[int], wraps: Sequence[bool]) -> list[int]:
        """Returns this rank's coordinates, when the ranks are arranged as the parts of a split."""
        return [0] * len(split)

    def allreduce_sum(self, activity: str, array: np.ndarray) -> np.ndarray:
        """Returns the sum of all ranks' arrays."""
        return array

    def collective(self, activity: str) -> AbstractContextManager[None]:
        """Returns a context in which an error on any rank is raised on all."""
        return nullcontext()

    def check_equal(self, what: str, value: object) -> None:
        """Raises on all ranks unless they have the same `value`. `what` names it in the message."""
        values = self.allgather(f"comparing {what}", value)
        for rank, other in enumerate(values):
            if other != values[0]:
                raise InputError(
                    f"The ranks differ in {what}: rank 0 has {values[0]}, and rank {rank} has {other}. "
                    "Give each the same arguments, for the whole grid."
                )
