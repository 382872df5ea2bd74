"""Turns the option `comm` into ranks, and imports mpi4py only if there is a communicator."""

from volkit.simulation.mpi.ranks import Ranks


def ranks_of(comm: object) -> Ranks:
    """Returns the ranks of an mpi4py communicator, or for None this process alone."""
    if comm is None:
        return Ranks()
    from volkit.simulation.mpi import mpi_ranks

    return mpi_ranks.join(comm)
