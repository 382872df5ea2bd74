"""Time stepping; the cost of a step on a tiny grid, and of watching."""

from functools import partial
from typing import Any

import numpy as np

from volkit import models
from volkit.bench.cases import live_view
from volkit.bench.cases.simulation_case import Problem, scipy_laplacian
from volkit.bench.cases.stencil_case import ALPHA, random_grid
from volkit.bench.harness.benchmark import Benchmark, peer_entry, size_label
from volkit.bench.harness.comparison import Candidate, Entry, Workload, timed, times_as_fast
from volkit.bench.roofline import ceilings
from volkit.opencl.devices.device import Device, runtime_of
from volkit.opencl.field import Field
from volkit.simulation.attachments.sources_and_receivers import Receiver, Source

_TINY_EDGE, _TINY_STEPS = 32, 200
_COPYING = """__kernel void copy(__global const float4 *a, __global float4 *b) {
    b[get_global_id(0)] = a[get_global_id(0)];
}"""


def run(benchmark: Benchmark) -> str:
    data, device, findings = random_grid((benchmark.edge,) * 3), benchmark.plain_device, []
    quick_cpu = benchmark.options.quick and benchmark.is_cpu
    field = Field(data, benchmark.device)
    copies = ceilings.copies([(field, field.copy())])
    for name in ("heat",) if quick_cpu else ("heat", "wave, order 8"):
        problem = Problem(data, ALPHA, 100) if name == "heat" else Problem(data, 0.05 + 0.05 * data, 10)
        bytes_moved = data.nbytes * (4 if problem.is_wave else 2)
        work = Workload(
            f"{name}, {size_label(data.shape)}",
            data.size / 1e9,
            "Gpt/s",
            bytes_moved,
            repeats=problem.steps,
            remark=benchmark.cache_remark(bytes_moved),
            copies=copies,
        )
        results = timed(
            benchmark.hold(work, _entries(benchmark, problem)[: 1 if quick_cpu else None], device)
        )
        if ours := results.get("volkit"):
            ratios = (
                f", {times_as_fast(ours, each):.2f} times {each.by}"
                for each in results.values()
                if each.is_peer
            )
            findings.append(
                f"{name} at {ours.share_of_ceiling:.2f} of a single step's ceiling{''.join(ratios)}"
            )
    if not benchmark.options.quick:
        _tiny_steps(benchmark)
        findings.append(live_view.cost_of_watching(benchmark, benchmark.edge * 2 // 3))
    return f"Steps: {'; '.join(findings)}." if findings else "No simulation could be timed."


def _entries(benchmark: Benchmark, problem: Problem) -> list[Entry]:
    def own(**options: Any) -> Candidate:
        simulation = problem.simulation(benchmark.plain_device, **options)
        remark = f"{simulation.fused} steps a pass" * (simulation.fused > 1)
        return problem.contender(simulation.step, lambda: simulation["u"], remark=remark)

    def with_probes() -> Candidate:
        """The source is silent, so that the answer stays the same."""
        edge = len(problem.u)
        line = np.linspace((edge / 8, 0, edge / 2), (edge / 8, edge - 1, edge / 2), 100)
        return own(sources=Source("u", (edge / 2.1,) * 3, np.zeros(100_000)), receivers=Receiver("u", line))

    others = [
        Entry("volkit, fuse=1", partial(own, fuse=1)),
        Entry("with a source and 100 receivers", with_probes),
    ]
    if problem.is_wave:
        others = [Entry("Acoustic, with its layers", partial(_acoustic, benchmark.plain_device, problem))]
    peers = benchmark.peers("Devito", *["torch.compile"] * problem.is_wave)
    return [
        Entry("volkit", own),
        *others,
        *(peer_entry(name, "stepping", benchmark, problem) for name in peers),
    ]


def _acoustic(device: Device, problem: Problem) -> Candidate:
    """Checked by one more step, in the middle, where the layers do not act."""
    edge, cells = len(problem.u), min(20, len(problem.u) // 8)
    velocity = 1 + problem.u[2 * cells :, 2 * cells :, 2 * cells :]
    model = models.Acoustic(velocity, absorbing=cells, device=device)
    model["u"] = model["prev"] = problem.u

    def is_right(_: object) -> bool:
        block, middle = (slice(edge // 2 - 4, edge // 2 + 5),) * 3, (4, 4, 4)
        u = model["u"][block]
        prev = model["prev"][block]
        c2 = (model.dt * velocity[(edge // 2 - cells,) * 3]) ** 2
        curvature = scipy_laplacian(u, 4)
        model.step()
        return np.allclose(model["u"][block][middle], (2 * u - prev + c2 * curvature)[middle], atol=1e-4)

    return Candidate(partial(model.step, problem.steps), is_right)


def _tiny_steps(benchmark: Benchmark) -> None:
    device, runtime = benchmark.plain_device, runtime_of(benchmark.plain_device)
    problem = Problem(np.random.default_rng(0).random((_TINY_EDGE,) * 3, np.float32), 1e-3, _TINY_STEPS)

    def stepping(singly: bool) -> Candidate:
        simulation = problem.simulation(device)

        def one_by_one(count: int) -> None:
            for _ in range(count):
                simulation.step()

        return problem.contender(one_by_one if singly else simulation.step, lambda: simulation["u"])

    def bare() -> Candidate:
        kernel = runtime.kernel(_COPYING, "copy").twin().handle
        source, target = runtime.upload(problem.u), runtime.upload(np.zeros_like(problem.u))

        def launches() -> None:
            for _ in range(_TINY_STEPS):
                kernel(runtime.queue, (problem.u.size // 4,), None, source.handle, target.handle)

        return Candidate(
            launches,
            lambda _: np.array_equal(runtime.download(target, problem.u.size, "f4"), problem.u.ravel()),
        )

    entries = [
        Entry("step(n)", partial(stepping, singly=False)),
        Entry("step(1)", partial(stepping, singly=True)),
        Entry("a bare launch that copies it", bare),
    ]
    benchmark.hold(
        Workload(f"heat, tiny grid of {_TINY_EDGE}^3", 1e-3, "k/s", repeats=_TINY_STEPS), entries, device
    )
