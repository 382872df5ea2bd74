"""Lets the ranks of an MPI job share one simulation, by domain decomposition along z.

`communicator` turns the user's `comm` into `Ranks`: those of `ranks` for one process, or of `mpi_ranks` for
several, whose collective calls all start with the `status_allgather`. `slab` says which planes a rank holds,
`halo_exchange` refreshes its ghost planes, and `gathering` sends a whole field to rank 0.
"""
