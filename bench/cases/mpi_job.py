"""What each rank of the benchmark's MPI jobs does. Rank 0 prints the figures."""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from volkit.bench.cases.simulation_case import Problem
from volkit.bench.cases.stencil_case import ALPHA, random_grid
from volkit.opencl import field as fields
from volkit.simulation.simulation import Simulation

CORES = 2

_HEAT_STEPS, _WAVE_STEPS = 96, 10


def _seconds(comm: Any, simulation: Simulation, work: Callable[[], object], rounds: int) -> list[float]:
    found = []
    for _ in range(rounds):
        simulation.device.finish()
        comm.Barrier()
        start = time.perf_counter()
        work()
        simulation.device.finish()
        found.append(max(comm.allgather(time.perf_counter() - start)))
    return found


def _exchange(comm: Any, simulation: Any, rounds: int) -> dict[str, Any]:
    """Of one field's ghosts, with nothing to hide it behind."""
    halo, depth = simulation._stepper._halo, simulation._state.slab.ghosts
    grids = {0: fields.storage_of(simulation._state.held("u"))}
    seconds = _seconds(
        comm, simulation, lambda: (halo.start(grids, depth), halo.finish(grids, depth)), 3 * rounds
    )
    return {"exchange": seconds, "exchanged": 4 * depth * int(np.prod(simulation.shape[1:]))}


def measure(comm: Any, selector: str, edge: int, is_wave: bool, rounds: int) -> dict[str, Any]:
    data = random_grid((edge,) * 3)
    problem = Problem(data, 0.05 + 0.05 * data, _WAVE_STEPS) if is_wave else Problem(data, ALPHA, _HEAT_STEPS)
    simulation = problem.simulation(selector, comm=comm)
    contender = problem.contender(simulation.step, lambda: simulation["u"])
    is_right = contender.is_right(contender.run())
    seconds = [each / problem.steps for each in _seconds(comm, simulation, contender.run, rounds)]
    found = {"is_right": is_right, "seconds": seconds, "fused": simulation.fused}
    return found | (_exchange(comm, simulation, rounds) if comm.size > 1 else {})


def main(selector: str, edge: str, is_wave: str, rounds: str, is_cpu: str) -> None:
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    if is_cpu == "True" and sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES][comm.rank :: comm.size])
    found = measure(comm, selector, int(edge), is_wave == "True", int(rounds))
    if comm.rank == 0:
        sys.stdout.write(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
