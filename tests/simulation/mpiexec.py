"""Runs a script under a real mpiexec."""

import subprocess
import sys

import pytest

import volkit as vk
from tests import machine
from volkit.bench.suites.ranks import ALL_DRIVERS, find_mpiexec

AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}  # as in containers


def mpiexec(ranks, *arguments):
    pytest.importorskip("mpi4py")
    machine.require(find_mpiexec(), "mpich")
    command = [find_mpiexec(), "-n", ranks, sys.executable, *arguments]
    variables = {
        "VOLKIT_DEVICE": vk.Device().name,
        "OMPI_MCA_rmaps_base_oversubscribe": 1,
        **AS_ROOT,
        **ALL_DRIVERS,
    }
    return subprocess.run(
        list(map(str, command)),
        env=machine.environment(**variables),
        capture_output=True,
        text=True,
        timeout=900,
    )
