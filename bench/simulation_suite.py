"""Time stepping against a copy and against peers; the cost of a step on a tiny grid, and of watching."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from volkit import fd, models
from volkit.bench import live
from volkit.bench.report import Report
from volkit.bench.stencil_suite import copies, heat
from volkit.bench.timing import WrongResultError, time_in_turns
from volkit.opencl.device import Device, runtime_of
from volkit.opencl.driver import cl
from volkit.opencl.field import Field
from volkit.simulation.probes import Receiver, Source
from volkit.simulation.simulation import Simulation
from volkit.stencils.stencil import stencil

_ALPHA = 0.1
_TINY_EDGE, _TINY_STEPS = 32, 200
_LIVE_EVERY = 16


@stencil
def wave(u: Any, prev: Any, c2: Any) -> Any:
    return 2 * u - prev + c2 * fd.laplacian(u, 8), u


def run(device: Device, edge: int, announce: Callable[[str], None], peers: bool = False) -> Report:
    data = np.random.default_rng(0).random((edge,) * 3, np.float32)
    rows: list[tuple[str, ...]] = []
    notes = []
    for work, steps in (("heat", 100), ("wave, order 8", 10)):
        announce(work)
        runs = _contenders(work, data, device, peers)
        _check(work, runs)
        timings = time_in_turns(
            [*(partial(each.step, steps) for each in runs.values()), *copies(Field(data, device))],
            device.finish,
        )
        copy_seconds = min(each.median for each in timings[len(runs) :])
        seconds = {name: timing.median / steps for name, timing in zip(runs, timings, strict=False)}
        for (name, each), timing in zip(seconds.items(), timings, strict=False):
            figures = f"{1e3 * each:.3g}", f"{timing.spread:.0%}", f"{data.size / each / 1e9:.4g}"
            rows.append((work, name, *figures, f"{copy_seconds / each:.2f}"))
        own, *_, last = seconds
        if last in ("Devito", "torch.compile"):
            notes.append(f"{work}: volkit is {seconds[last] / seconds[own]:.2f} times as fast as {last}.")
        del runs
    notes.append("A wave's step moves 16 bytes a voxel, so its ceiling is 0.50 of copy.")
    announce("a tiny grid")
    notes.append(_tiny_step(device))
    announce("a live view")
    notes.append(_live_view(device, edge * 2 // 3))
    header = "work", "run by", "ms a step", "spread", "Gpt/s", "of copy"
    return Report(f"Simulations, float32, {edge}^3", header, rows, notes)


def _contenders(work: str, data: Any, device: Device, peers: bool) -> dict[str, Any]:
    """The first is what a user gets by default. All start alike, and hold zero beyond the faces."""
    make: Callable[..., Simulation] = partial(Simulation, boundary="constant", device=device)
    c2: Any = _ALPHA if work == "heat" else 0.05 + 0.05 * data
    runs: dict[str, Any]
    if work == "heat":
        arguments = {"u": data, "alpha": c2, "accuracy": 2}
        default = make(heat, arguments)
        runs = {f"volkit, {default.fused} a pass": default, "volkit, fuse=1": make(heat, arguments, fuse=1)}
        runs["volkit, a source and a line of receivers"] = make(heat, arguments, **_probes(len(data)))
    else:
        cells = min(20, len(data) // 4)
        model = models.Acoustic(
            1 + data[2 * cells :, 2 * cells :, 2 * cells :], absorbing=cells, device=device
        )
        model["u"] = model["prev"] = data
        runs = {"volkit": make(wave, {"u": data, "prev": data, "c2": c2}), "Acoustic, with its layers": model}
    if peers and device.kind == "cpu":
        from volkit.bench.devito_peer import DevitoRun

        runs[DevitoRun.name] = DevitoRun(data, c2, 2 if work == "heat" else 8, is_wave=work != "heat")
    elif peers and work != "heat":
        from volkit.bench.torch_peer import TorchRun

        runs[TorchRun.name] = TorchRun(data, c2, 8)
    return runs


def _probes(edge: int) -> dict[str, Any]:
    """The source is silent, so that this run can be checked against the others."""
    line = np.linspace((edge / 8, 0, edge / 2), (edge / 8, edge - 1, edge / 2), 100)
    return {"sources": Source("u", (edge / 2.1,) * 3, np.zeros(100_000)), "receivers": Receiver("u", line)}


def _check(work: str, runs: dict[str, Any]) -> None:
    """Against each other: the stencil suite checks single steps against SciPy."""
    alike = {name: each for name, each in runs.items() if not isinstance(each, models.Acoustic)}
    reference = None
    for name, each in alike.items():
        each.step(16)
        sample = np.array(each.gather("u")[::3, ::3])
        reference = sample if reference is None else reference
        if not np.allclose(sample, reference, atol=1e-3):
            raise WrongResultError(f"{work}: {name} differs from {next(iter(alike))}. Try `volkit doctor`.")


def _tiny_step(device: Device) -> str:
    arguments = {"u": np.ones((_TINY_EDGE,) * 3, np.float32), "alpha": _ALPHA, "accuracy": 2}
    simulation, queue = Simulation(heat, arguments, device=device), runtime_of(device).queue
    source = """__kernel void copy(__global const float4 *a, __global float4 *b) {
        b[get_global_id(0)] = a[get_global_id(0)];
    }"""
    kernel = cl.Kernel(runtime_of(device).kernel(source, "copy").program, "copy")
    buffers = [cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4 * _TINY_EDGE**3) for _ in range(2)]

    def bare() -> None:
        for _ in range(_TINY_STEPS):
            kernel(queue, (_TINY_EDGE**3 // 4,), None, *buffers)

    def singly() -> None:
        for _ in range(_TINY_STEPS):
            simulation.step()

    timings = time_in_turns([partial(simulation.step, _TINY_STEPS), singly, bare], device.finish)
    many, one, launch = (1e6 * each.median / _TINY_STEPS for each in timings)
    return (
        f"A step on {_TINY_EDGE}^3 takes {many:.1f} us, or {one:.1f} us as a call of its own. "
        f"A bare pyopencl launch that copies that grid takes {launch:.1f} us."
    )


def _live_view(device: Device, edge: int) -> str:
    z, y, x = np.ix_(*[np.linspace(0, 3 * np.pi, edge, dtype=np.float32)] * 3)
    arguments = {"u": np.sin(z) * np.sin(y) * np.sin(x), "alpha": 1e-3, "accuracy": 2}
    simulation = Simulation(heat, arguments, device=device)
    simulation.step(2 * _LIVE_EVERY)
    (alone, _), (watched, frames) = (
        live.steps_and_frames_a_second(simulation, _LIVE_EVERY, each) for each in (False, True)
    )
    size, cost = "x".join(map(str, live.SIZE)), 1 - watched / alone
    return f"Watching heat on {edge}^3 at {size} and {frames:.0f} frames a second costs {cost:.0%}."
