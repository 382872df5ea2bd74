"""What each front adds to a frame, its rate in a drag, its load at rest, and its memory over time."""

import statistics
from collections.abc import Callable
from contextlib import ExitStack

from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Workload, with_figures
from volkit.bench.harness.report import Result
from volkit.bench.harness.timing import Timing, spread_of
from volkit.bench.viewing.viewer_run import FRONTS, ViewerRun, missing

_SIZE, _SMALL = (1280, 720), (400, 300)
_MOUSE_RATE = 125

Measured = tuple[list[float], str]  # seconds, and a remark


def run(benchmark: Benchmark) -> str:
    is_quick = benchmark.options.quick
    edge, count = benchmark.options.edge or (64 if is_quick else 256), 200 if is_quick else 10_000

    def delay(sitting: ViewerRun) -> Measured:
        delays, frames = zip(*(sitting.delay() for _ in range(3 if is_quick else 31)), strict=True)
        size = f"{frames[-1].width}x{frames[-1].height}"
        load = sitting.idle_load(1 if is_quick else 5)
        return list(delays), f"frames of {size}; at rest it takes {load:.1%} of a core"

    def drag(sitting: ViewerRun) -> Measured:
        sitting.drag(10 if is_quick else 40, _MOUSE_RATE)
        seconds, frame = sitting.drag(20 if is_quick else 200, _MOUSE_RATE), sitting.frames()[-1]
        return seconds, f"its frames became {frame.width}x{frame.height}"

    def memory(sitting: ViewerRun) -> Measured:
        sitting.drag(count // 20, _MOUSE_RATE)
        before, seconds = sitting.memory(), sitting.drag(count, _MOUSE_RATE)
        return seconds, f"memory went from {before / 2**20:.0f} to {sitting.memory() / 2**20:.0f} MiB"

    delays = _hold(
        benchmark, "from input to the screen, less the rendering", delay, min(edge, 128), _SIZE, False
    )
    drags = _hold(benchmark, f"dragging {edge}^3 at {_SIZE[0]}x{_SIZE[1]}", drag, edge, _SIZE, True)
    _hold(benchmark, f"{count} frames of 32^3 at {_SMALL[0]}x{_SMALL[1]}", memory, 32, _SMALL, True)
    parts = [
        f"{front} adds {1000 * delays[front]:.0f} ms and drags at {1 / drags[front]:.0f} frames a second"
        for front in delays
        if front in drags
    ]
    return f"The {'; '.join(parts)}." if parts else "No viewer could be timed."


def _hold(
    benchmark: Benchmark,
    name: str,
    measure: Callable[[ViewerRun], Measured],
    edge: int,
    size: tuple[int, int],
    adapts: bool,
) -> dict[str, float]:
    work, found = Workload(name, 1, "frames/s" if adapts else "a second"), {}
    for front in FRONTS:
        benchmark.announce(f"{name}: {front}")
        if lacking := missing(front):
            result = Result(benchmark.suite, name, front, "not run", f"it needs {lacking}")
        else:
            try:
                with ExitStack() as stack:
                    seconds, remark = measure(
                        ViewerRun(stack, front, benchmark.device.name, edge, size, adapts)
                    )
                found[front] = (statistics.mean if adapts else statistics.median)(seconds)
                timing = Timing(found[front], spread_of(seconds), len(seconds))
                result = with_figures(Result(benchmark.suite, name, front, remark=remark), work, timing, {})
            except OSError as error:
                result = Result(benchmark.suite, name, front, "failed", str(error))
        benchmark.report.results.append(result)
        benchmark.on_results()
    return found
