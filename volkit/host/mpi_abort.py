"""Ends a whole MPI job when one rank fails. Left alone, that rank would wait for the others for ever."""

import os
import sys
import time
from typing import Any

_LAUNCHERS_VARIABLES = "PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK"
_OUTPUT_SECONDS = 0.3  # for the launcher to pass on the message, before it kills every rank

_is_installed = False


def is_launched() -> bool:
    return any(name in os.environ for name in _LAUNCHERS_VARIABLES)


def end_job_on_errors() -> None:
    """On those that nothing catches, after their usual report."""
    global _is_installed
    report = sys.excepthook

    def report_and_end(*exception: Any) -> None:
        try:
            report(*exception)
        finally:
            end_job("")

    if not _is_installed:
        _is_installed, sys.excepthook = True, report_and_end


def end_job(message: str) -> None:
    """Does nothing in a program that has not started MPI, or is its only rank."""
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi and mpi.Is_initialized() and not mpi.Is_finalized() and mpi.COMM_WORLD.size > 1:
        try:
            sys.stderr.write(message and f"{message}\n")
            sys.stderr.flush()
            sys.stdout.flush()
            time.sleep(_OUTPUT_SECONDS)
        finally:
            mpi.COMM_WORLD.Abort(1)
