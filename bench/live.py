"""What watching a simulation costs it: all that a window does, but for putting its frames on a screen."""

import time

from volkit.rendering.engine import Engine
from volkit.rendering.scene import Scene
from volkit.simulation.simulation import Simulation
from volkit.viewers.feed import Feed
from volkit.viewers.frames import FrameLoop, Request, Shown

SIZE = 1280, 720
_SECONDS = 2.0


def steps_and_frames_a_second(simulation: Simulation, every: int, watched: bool) -> tuple[float, float]:
    """The program calls `update` after each `every` steps."""
    engine, frames = Engine(simulation["u"], simulation.device, "auto"), []
    engine.frame(Scene(), SIZE)

    def deliver(shown: Shown) -> None:
        frames.append(shown.request.data_version)
        feed.shown(shown.request.data_version)

    feed = Feed(engine, lambda: loop.request(Request(Scene(), SIZE, data_version=feed.version)))
    loop = FrameLoop(engine, deliver, feed.is_live)
    if not watched:
        feed.close()
    try:
        start, first = time.perf_counter(), simulation.steps
        while time.perf_counter() - start < _SECONDS:
            simulation.step(every)
            if watched:
                feed.offer(simulation["u"])
        simulation.device.finish()
        seconds = time.perf_counter() - start
        return (simulation.steps - first) / seconds, len(set(frames)) / seconds
    finally:
        feed.close()
        loop.close()
        loop.join()
