"""What watching a simulation costs it: all that a window does, but for putting its frames on a screen."""

import statistics
import time

import numpy as np

from volkit.bench.cases.stencil_case import heat
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Workload
from volkit.rendering.renderer import make_engine
from volkit.rendering.scene.scene import Scene
from volkit.simulation.simulation import Simulation
from volkit.viewers.document.live_feed import Feed
from volkit.viewers.document.render_loop import FrameLoop, Request, Shown

_SIZE = 1280, 720
_EVERY = 16
_ROUNDS = 3


def cost_of_watching(benchmark: Benchmark, edge: int) -> str:
    """Adds its results to the report, and sums them up."""
    work = Workload(f"heat, {edge}^3, live at {_SIZE[0]}x{_SIZE[1]}", edge**3 / 1e9, "Gpt/s")
    benchmark.announce(work.name)
    z, y, x = np.ix_(*[np.linspace(0, 3 * np.pi, edge, dtype=np.float32)] * 3)
    arguments = {"u": np.sin(z) * np.sin(y) * np.sin(x), "alpha": 1e-3, "accuracy": 2}
    simulation = Simulation(heat, arguments, device=benchmark.plain_device)
    simulation.step(2 * _EVERY)
    seconds, medians = benchmark.pace.total_seconds / 2, []
    rounds = [[_stretch(simulation, watched, seconds) for watched in (False, True)] for _ in range(_ROUNDS)]
    for name, own in zip(("alone", "watched"), zip(*rounds, strict=True), strict=True):
        steps, frames = zip(*own, strict=True)
        remark = f"{statistics.median(frames):.0f} frames a second" * (name == "watched")
        medians.append(benchmark.note(work, name, steps, remark))
    return f"watching costs {1 - medians[0] / medians[1]:.0%}"


def _stretch(simulation: Simulation, watched: bool, duration: float) -> tuple[float, float]:
    """Seconds a step, and frames a second."""
    engine, frames = make_engine(simulation["u"], simulation.device, "auto"), []
    engine.frame(Scene(), _SIZE)

    def deliver(shown: Shown) -> None:
        frames.append(shown.request.data_version)
        feed.shown(shown.request.data_version)

    feed = Feed(engine, lambda: loop.request(Request(engine, Scene(), _SIZE, data_version=feed.version)))
    loop = FrameLoop(deliver, feed.is_live)
    if not watched:
        feed.close()
    try:
        start, first = time.perf_counter(), simulation.steps
        while simulation.steps == first or time.perf_counter() - start < duration:
            simulation.step(_EVERY)
            if watched:
                feed.offer(simulation["u"])
        simulation.device.finish()
        seconds = time.perf_counter() - start
        return seconds / (simulation.steps - first), len(set(frames)) / seconds
    finally:
        feed.close()
        loop.close()
        loop.join()
