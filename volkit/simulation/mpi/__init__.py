"""What lets the ranks of an MPI job share one simulation."""
