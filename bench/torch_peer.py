"""torch.compile's version of the wave step, on a CUDA device."""

from typing import Any

from numpy.typing import NDArray

from volkit.bench.stencil_suite import WEIGHTS
from volkit.errors import VolkitError


class TorchRun:
    """Starts from rest at `u`. The grid has a halo of zeros, and each step overwrites the older field."""

    name = "torch.compile"

    def __init__(self, u: NDArray[Any], c2: NDArray[Any], accuracy: int) -> None:
        try:
            import torch
        except ImportError as error:
            raise VolkitError("PyTorch is missing. Install a build of it for CUDA.") from error
        if not torch.cuda.is_available():
            raise VolkitError("PyTorch finds no CUDA device to compare with.")

        weights, reach = WEIGHTS[accuracy], accuracy // 2

        def shifted(axis: int, by: int) -> tuple[slice, ...]:
            return tuple(
                slice(reach + by * (each == axis), reach + by * (each == axis) + n)
                for each, n in enumerate(u.shape)
            )

        self._inner = inner = shifted(0, 0)
        taps = [
            (weights[k], shifted(axis, k), shifted(axis, -k))
            for axis in range(3)
            for k in range(1, reach + 1)
        ]

        def advance(now: Any, before: Any, c2: Any) -> None:
            curvature = 3 * weights[0] * now[inner]
            for weight, ahead, behind in taps:
                curvature = curvature + weight * (now[ahead] + now[behind])
            before[inner].copy_(2 * now[inner] - before[inner] + c2 * curvature)

        self._advance, self._synchronize = torch.compile(advance), torch.cuda.synchronize
        self._c2 = torch.as_tensor(c2).cuda()
        self._now = torch.nn.functional.pad(torch.as_tensor(u).cuda(), (reach,) * 6)
        self._before = self._now.clone()

    def step(self, count: int) -> None:
        for _ in range(count):
            self._advance(self._now, self._before, self._c2)
            self._now, self._before = self._before, self._now
        self._synchronize()

    def gather(self, name: str) -> Any:
        return self._now[self._inner].cpu().numpy()
