"""The ranks suite: a simulation on two MPI ranks with a core each, against one process on both cores."""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from volkit.bench.cases import mpi_job
from volkit.bench.harness import processes
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Workload
from volkit.bench.harness.report import Result

# Open MPI's launcher would load OpenCL, which cuts OCL_ICD_FILENAMES down to its first driver.
ALL_DRIVERS = {"HWLOC_COMPONENTS": "-opencl"}

_NAMES = {1: "one process", 2: "two ranks"}


def find_mpiexec() -> str | None:
    """Returns the path of `mpiexec`, or None if it or mpi4py is missing.

    The one beside this Python is preferred, since that matches its mpi4py.
    """
    found = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
    return found if find_spec("mpi4py") else None


def run(benchmark: Benchmark) -> str:
    if not find_mpiexec():
        return "The ranks suite needs MPI: pip install 'volkit[mpi]'."
    findings = []
    for is_wave, name in enumerate(("heat", "wave, order 8")):
        workload = Workload(f"{name}, {benchmark.edge}^3", benchmark.edge**3 / 1e9, "Gpt/s")
        try:
            seconds = _compare(benchmark, workload, bool(is_wave))
            findings.append(f"{seconds[1] / seconds[2]:.2f} for {name}")
        except OSError as error:
            benchmark.report.results.append(
                Result(benchmark.suite, workload.name, _NAMES[2], "failed", str(error))
            )
        benchmark.on_results()
    setting = (
        "with a core each reach, of one process on two cores,"
        if benchmark.is_cpu
        else "that share the device reach, of one process,"
    )
    return f"Two ranks {setting} {' and '.join(findings)}." if findings else "No ranks could be timed."


def _compare(benchmark: Benchmark, workload: Workload, is_wave: bool) -> dict[int, float]:
    """Times one rank and two, records the results, and returns the median seconds per step by rank count.

    The jobs take turns, so that a busy machine slows them alike.
    """
    runs: dict[int, list[dict[str, Any]]] = {count: [] for count in _NAMES}
    for count in [*_NAMES] * (1 if benchmark.options.quick else 3):
        benchmark.announce(f"{workload.name}: {_NAMES[count]}")
        arguments = (
            benchmark.device.name,
            benchmark.edge,
            is_wave,
            2 if benchmark.options.quick else 5,
            benchmark.is_cpu,
        )
        command = [find_mpiexec(), "-n", count, sys.executable, "-m", mpi_job.__name__, *arguments]
        threads = str(mpi_job.CORES // count)
        limits = dict.fromkeys(("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"), threads)
        runs[count].append(json.loads(processes.run(command, False, **limits, **ALL_DRIVERS)[0]))

    def record(workload: Workload, count: int, key: str, remark: str) -> float:
        seconds = [each for found in runs[count] for each in found[key]]
        is_right = all(found["is_right"] for found in runs[count])
        return benchmark.record(workload, _NAMES[count], seconds, remark, is_right)

    medians = {
        count: record(workload, count, "seconds", f"{runs[count][0]['fused']} step(s) a pass")
        for count in runs
    }
    size = runs[2][0]["exchanged"]
    record(
        Workload(f"an exchange of {size / 1e6:.1f} MB each way, alone", size / 1e9, "GB/s"), 2, "exchange", ""
    )
    return medians
