"""Ends a whole MPI job when one rank fails. Left alone, that rank would wait for the others for ever."""

import os
import sys
import time
from types import TracebackType

_LAUNCHER_VARIABLES = "PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"
# The launcher gets this long to pass on the message, before it kills every rank.
_OUTPUT_SECONDS = 0.3

_is_installed = False


def is_launched() -> bool:
    """Returns whether an MPI launcher, such as mpiexec, started this process."""
    return any(name in os.environ for name in _LAUNCHER_VARIABLES)


def end_job_on_errors() -> None:
    """Makes an uncaught exception abort the job, after its usual report."""
    global _is_installed
    report = sys.excepthook

    def report_and_end(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        try:
            report(kind, error, trace)
        finally:
            end_job("")

    if not _is_installed:
        _is_installed, sys.excepthook = True, report_and_end


def end_job(message: str) -> None:
    """Prints `message` and aborts every rank. Does nothing if MPI is not running, or has only one rank."""
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi and mpi.Is_initialized() and not mpi.Is_finalized() and mpi.COMM_WORLD.size > 1:
        try:
            sys.stderr.write(message and f"{message}\n")
            sys.stderr.flush()
            sys.stdout.flush()
            time.sleep(_OUTPUT_SECONDS)
        finally:
            mpi.COMM_WORLD.Abort(1)
