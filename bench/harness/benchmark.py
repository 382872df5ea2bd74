"""One run of the benchmark: its device, what was asked for, and what has been found so far."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from volkit.bench.harness import comparison, timing
from volkit.bench.harness.cards import nvidia_card
from volkit.bench.harness.comparison import Candidate, Entry, Workload
from volkit.bench.harness.report import Result, new_report
from volkit.checks import Shape
from volkit.opencl.devices import profiling
from volkit.opencl.devices.device import Device, runtime_of

_GRIDS_AT_ONCE = 14  # of float32, with every contender of a stencil set up
_GPU_CACHE_BYTES = 128 << 20  # a guess, since drivers tell only of the first level
_PEER_MODULES = {"SciPy": "scipy", "Devito": "devito", "CuPy": "cupy", "torch.compile": "torch"}
_PEER_MODULES |= {"vispy": "vispy", "VTK": "vtkmodules"}


@dataclass(frozen=True)
class BenchOptions:
    edge: int | None = None
    quick: bool = False
    peers: bool = False
    tune: bool = False
    # Any of these replaces the stencil suite's usual cases by all of their combinations.
    footprints: tuple[str, ...] = ()
    radii: tuple[int, ...] = ()
    dtypes: tuple[str, ...] = ()
    shapes: tuple[Shape, ...] = ()


class Benchmark:
    def __init__(self, device: Device, options: BenchOptions) -> None:
        self.plain_device, self.device = device, profiling.with_clock(device)
        self.runtime, self.options = runtime_of(self.device), options
        self.card = nvidia_card(self.runtime.queue.device)
        self.pace = timing.QUICK if options.quick else timing.THOROUGH
        self.report = new_report(device, asdict(options))
        self.announce: Callable[[str], None] = lambda text: None
        self.on_results: Callable[[], None] = lambda: None
        self.suite = ""

    def run(self, suite: str) -> None:
        self.suite = suite
        try:
            self.report.verdicts[suite] = import_module(f"volkit.bench.suites.{suite}").run(self)
        except MemoryError:
            self.report.verdicts[suite] = f"The {suite} suite ran out of memory. Try a smaller --edge."
        self.on_results()

    def hold(self, work: Workload, entries: Sequence[Entry], device: Device | None = None) -> list[Result]:
        """`device` is the one that the contenders use, if that is not the one with a clock."""
        finish = (device or self.device).finish
        results = comparison.hold(self.suite, work, entries, finish, self.pace, self.announce)
        self.report.results += results
        self.on_results()
        return results

    def note(
        self, work: Workload, by: str, seconds: Sequence[float], remark: str, is_right: bool = True
    ) -> float:
        """Adds what a suite has timed by itself. Returns the median."""
        median = statistics.median(seconds)
        result = Result(self.suite, work.name, by, "timed" if is_right else "wrong", remark)
        measured = timing.Timing(median, timing.spread_of(list(seconds)), len(seconds))
        self.report.results.append(comparison.with_figures(result, work, measured, {}))
        return median

    @property
    def is_cpu(self) -> bool:
        return self.runtime.capabilities.is_cpu

    @property
    def cache_bytes(self) -> int:
        return max(self.runtime.capabilities.cache_size, 0 if self.is_cpu else _GPU_CACHE_BYTES)

    def cache_remark(self, bytes_held: float) -> str:
        return "these grids may stay in the cache" * (bytes_held <= self.cache_bytes)

    @property
    def edge(self) -> int:
        """Of the main float32 grid."""
        if self.options.edge or self.options.quick:
            return self.options.edge or (64 if self.is_cpu else 256)
        return self.fitting_edge((320, 192, 128) if self.is_cpu else (768, 512, 384, 256, 128), 4)

    def fitting_edge(self, edges: Sequence[int], voxel_bytes: int, grids: int = _GRIDS_AT_ONCE) -> int:
        capabilities = self.runtime.capabilities
        room = min(capabilities.max_alloc, capabilities.memory // grids)
        return next((edge for edge in edges if voxel_bytes * (edge + 8) * edge**2 <= room), 32)

    def peers(self, *names: str, unasked: bool = False) -> list[str]:
        """Those of `names` that were asked for, are installed, and can use this device."""
        able = {"vispy", *(("SciPy", "Devito", "VTK") if self.is_cpu else ())}
        able |= {"CuPy", "torch.compile"} if self.card else set()
        return [
            each
            for each in names
            if (self.options.peers or unasked) and each in able and find_spec(_PEER_MODULES[each])
        ]


def peer_entry(name: str, function: str, *arguments: Any) -> Entry:
    """The contender that `function` of that peer's module sets up."""

    def set_up() -> Candidate:
        module = import_module(f"volkit.bench.peers.{name.partition('.')[0].lower()}_peer")
        contender: Candidate = getattr(module, function)(*arguments)
        return contender

    return Entry(name, set_up, is_peer=True)


def size_label(shape: Sequence[int]) -> str:
    return f"{shape[0]}^3" if len(set(shape)) == 1 else "x".join(map(str, shape))
