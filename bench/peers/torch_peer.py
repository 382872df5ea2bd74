"""torch.compile on a CUDA card. Its grids have a halo, which is filled beforehand and never timed."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from volkit.bench.cases.simulation_case import Problem
from volkit.bench.cases.stencil_case import Case, second_difference, star_weights
from volkit.bench.harness.benchmark import Benchmark
from volkit.bench.harness.comparison import Candidate, CannotRun

_MOST_TAPS = 125  # more take many minutes to compile


def _card(benchmark: Benchmark) -> Any:
    assert benchmark.card
    listed = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    number = benchmark.card.position_in(
        [(each.pci_domain_id, each.pci_bus_id, each.pci_device_id) for each in listed]
    )
    # Else it would recompile one function for every case, up to a limit, and then stop compiling.
    torch.compiler.reset()
    torch.cuda.empty_cache()
    return torch.device("cuda", number)


def _correlation(weights: NDArray[Any], shape: tuple[int, ...]) -> Callable[[Any], Any]:
    """Of a grid with a halo. Taps of equal weight share a multiplication."""
    windows = defaultdict(list)
    for tap in np.argwhere(weights).tolist():
        window = tuple(slice(first, first + size) for first, size in zip(tap, shape, strict=True))
        windows[float(weights[tuple(tap)])].append(window)
    shells = list(windows.items())
    return lambda u: sum(weight * sum(u[window] for window in shell) for weight, shell in shells)


def stencil(benchmark: Benchmark, case: Case) -> Candidate:
    if case.taps > _MOST_TAPS:
        raise CannotRun("so large a box takes too long to compile")
    card = _card(benchmark)
    source = torch.as_tensor(np.pad(case.data, case.radius, "symmetric"), device=card)
    run = partial(
        torch.compile(_correlation(case.weights, case.shape), dynamic=False, fullgraph=True), source
    )
    return Candidate(run, lambda result: case.is_right(result.cpu()), partial(torch.cuda.synchronize, card))


def stepping(benchmark: Benchmark, problem: Problem) -> Candidate:
    """A wave. Each step overwrites the older field."""
    card, radius, arm = _card(benchmark), problem.radius, second_difference(problem.radius)
    laplacian = _correlation(star_weights([3 * arm[0], *arm[1:]]), problem.u.shape)
    inner = (slice(radius, -radius),) * 3

    def advance(now: Any, before: Any, c2: Any) -> None:
        before[inner].copy_(2 * now[inner] - before[inner] + c2 * laplacian(now))

    compiled = torch.compile(advance, dynamic=False, fullgraph=True)
    c2 = torch.as_tensor(problem.c2, device=card)
    grids = [torch.as_tensor(np.pad(problem.u, radius), device=card) for _ in range(2)]

    def step(count: int) -> None:
        for _ in range(count):
            compiled(*grids, c2)
            grids.reverse()

    return problem.contender(
        step, lambda: grids[0][inner].cpu().numpy(), wait=partial(torch.cuda.synchronize, card)
    )
