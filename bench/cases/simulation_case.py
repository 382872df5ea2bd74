"""The simulations that are timed, each with SciPy's answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from volkit import fd
from volkit.bench.cases.stencil_case import heat, second_difference
from volkit.bench.harness.comparison import Candidate
from volkit.opencl.devices.device import Device
from volkit.simulation.simulation import Simulation
from volkit.stencils.stencil import stencil

_CHECKED_EDGE = 8


@stencil
def wave(u: Any, prev: Any, c2: Any) -> Any:
    return 2 * u - prev + c2 * fd.laplacian(u, 8), u


def scipy_laplacian(u: NDArray[Any], radius: int) -> Any:
    """By SciPy, with zero beyond the faces."""
    arm = second_difference(radius)
    return sum(ndimage.correlate1d(u, [*arm[:0:-1], *arm], axis, float, "constant") for axis in range(3))


@dataclass(frozen=True)
class Problem:
    """Heat, where `c2` is a number; or a wave from rest, where it is a grid. Faces hold zero."""

    u: NDArray[np.float32]
    c2: Any
    steps: int  # in one timed run

    @property
    def is_wave(self) -> bool:
        return bool(np.ndim(self.c2))

    @property
    def radius(self) -> int:
        return 4 if self.is_wave else 1

    def simulation(self, device: Device | str, **options: Any) -> Simulation:
        arguments = {"prev": self.u, "c2": self.c2} if self.is_wave else {"alpha": self.c2, "accuracy": 2}
        step = wave if self.is_wave else heat
        return Simulation(step, {"u": self.u, **arguments}, boundary="constant", device=device, **options)

    def contender(self, step: Callable[[int], object], u: Callable[[], Any], **details: Any) -> Candidate:
        """`u` gives a `Field` or an array."""

        def is_right(_: object) -> bool:
            result = u()
            right = all(np.allclose(result[block], answer, atol=1e-4) for block, answer in self._answers)
            return right and bool(np.isfinite(result.sum()))

        return Candidate(partial(step, self.steps), is_right, **details)

    @cached_property
    def _answers(self) -> list[tuple[Any, NDArray[np.float64]]]:
        """By SciPy: in two opposite corners, and in a block between them where tiles are likely to meet."""
        edge, answers = len(self.u), []
        seam = min(128, edge // 2)
        spans = (0, _CHECKED_EDGE), (edge - _CHECKED_EDGE, edge), (max(seam - 16, 0), seam + 16)
        # What lies farther off cannot matter yet: heat has spread by 4.5 voxels.
        margin = self.steps * self.radius if self.is_wave else 28
        for first, end in spans:
            start = max(first - margin, 0)
            around = self._after((slice(start, end + margin),) * 3)
            answers.append(((slice(first, end),) * 3, around[(slice(first - start, end - start),) * 3]))
        return answers

    def _after(self, block: tuple[slice, ...]) -> NDArray[np.float64]:
        u = prev = self.u[block].astype(float)
        for _ in range(self.steps):
            curvature = scipy_laplacian(u, self.radius)
            u, prev = (
                2 * u - prev + self.c2[block] * curvature if self.is_wave else u + self.c2 * curvature,
                u,
            )
        return u
