"""How the first picture, the full pass and the memory grow with a scan that does not fit."""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from volkit.bench import processes, scans
from volkit.bench.benchmark import Benchmark
from volkit.bench.report import Result
from volkit.datasets.limits import amount

_GROWTH = 10
_WORKS = {"first": "first picture", "sharp": "finished overview", "exact": "exact picture"}
_MOST_DIFFERENCE = 8  # counts, on average, between the overview's picture and the exact one


def run(benchmark: Benchmark) -> str:
    edge = max(benchmark.options.edge or (256 if benchmark.options.quick else 768), 128)
    edges, memory = (edge, round(edge * _GROWTH ** (1 / 3))), edge**3
    with TemporaryDirectory(prefix="volkit-") as name:
        if (free := shutil.disk_usage(name).free) < (needed := int(2.4 * edges[1] ** 3)):
            return f"The large suite needs {amount(needed)} in {Path(name).parent}, which has {amount(free)}."
        try:
            small, large = (_measure(benchmark, Path(name), each, memory, each == edge) for each in edges)
        except OSError as error:
            benchmark.report.results.append(
                Result(benchmark.suite, "a large scan", "volkit", "failed", str(error))
            )
            return "No large scan could be timed."
    ratios = {key: large[key] / small[key] for key in small}
    return (
        f"For {_GROWTH} times the voxels, the first picture takes {ratios['first']:.1f} times as long, "
        f"the finished overview {ratios['sharp']:.1f} and the exact picture {ratios['exact']:.1f}. "
        f"Peak memory is {ratios['viewer memory']:.2f} times as much for the levels, "
        f"and {ratios['exact memory']:.2f} for the exact picture."
    )


def _measure(benchmark: Benchmark, folder: Path, edge: int, memory: int, warms_up: bool) -> dict[str, float]:
    """Each run has a process of its own, no levels in its cache, and the file on the disk."""
    path, by = folder / "scan.h5", f"{edge}^3, {amount(2 * edge**3)}"
    found: dict[str, float] = {}
    benchmark.announce(f"writing {by}")
    scans.write(path, edge)
    for exact in (False, True):
        benchmark.announce(f"{by}: {'the exact picture' if exact else 'levels'}")
        for _ in range(1 + warms_up):  # the first run builds the kernels
            for shelf in ("overviews", "details"):
                shutil.rmtree(folder / shelf, ignore_errors=True)
            scans.forget(path)
            command = [sys.executable, "-m", scans.__name__, path, benchmark.device.name, memory, exact]
            output, peak = processes.run(command, VOLKIT_CACHE_DIR=str(folder))
        found |= json.loads(output) | {"exact memory" if exact else "viewer memory": peak}
    coarse, fine = (np.load(path.with_suffix(f".{exact}.npy")).astype(int) for exact in (False, True))
    is_right = fine[..., :3].any() and abs(coarse - fine).mean() < _MOST_DIFFERENCE
    for key, work in _WORKS.items():
        peak = found["exact memory" if key == "exact" else "viewer memory"]
        figures = {"seconds": found[key], "wall_seconds": found[key], "rounds": 1}
        rate = {} if key == "first" else {"rate": 2e-9 * edge**3 / found[key], "unit": "GB/s"}
        remark = f"peak memory {amount(peak)}, of which {amount(memory)} are allowed for voxels"
        result = Result(benchmark.suite, work, by, "timed" if is_right else "wrong", remark, **figures | rate)
        benchmark.report.results.append(result)
    benchmark.on_results()
    return found
