"""Lets the ranks of an MPI job share one simulation, by domain decomposition along up to three axes.

`communicator` turns the user's `comm` into `Ranks`: those of `ranks` for one process, or of `mpi_ranks` for
several, whose collective calls all start with the `status_allgather`. `splits` chooses how the grid is cut,
and a rank's `subdomain` has an `axis_part` of each axis. `halo_exchange` refreshes its ghosts: it sends the
`halo_messages` over `links`, which on one node go through a `shared_window`. `gathering` sends a whole field
to rank 0.
"""
