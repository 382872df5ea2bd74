"""The processes that share a simulation. Without MPI there is one."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

from numpy.typing import NDArray

from volkit.errors import InputError

T = TypeVar("T")


class Ranks:
    """One process, alone. All ranks make the same calls in the same order; `doing` says which that is."""

    number, count = 0, 1
    place_on_node, count_on_node = 0, 1

    def for_new_simulation(self) -> "Ranks":
        """The same ranks, which tell that simulation's calls from any other's."""
        return self

    def share(self, doing: str, value: T) -> list[T]:
        """Every rank's value."""
        return [value]

    def deal(self, doing: str, values: list[T]) -> list[T]:
        """Gives each rank one of `values`, and returns what each has given this one."""
        return values

    def to_first(self, owner: int, value: T | None) -> T | None:
        """Rank `owner`'s value on rank 0, and None on the others."""
        values = [value if self.number == owner else None] + [None] * (self.count - 1)
        return self.deal("sending its part to rank 0", values)[owner]

    def total(self, doing: str, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def together(self, doing: str) -> AbstractContextManager[None]:
        """An error within `with`, on any rank, is raised on all."""
        return nullcontext()

    def agree(self, what: str, value: object) -> None:
        values = self.share(f"comparing {what}", value)
        for number, other in enumerate(values):
            if other != values[0]:
                raise InputError(
                    f"The ranks differ in {what}: rank 0 has {values[0]}, and rank {number} has {other}. "
                    "Give each the same arguments, for the whole grid."
                )


def ranks_of(comm: Any) -> Ranks:
    if comm is None:
        return Ranks()
    from volkit.simulation.mpi import mpi_ranks

    return mpi_ranks.join(comm)
