"""Image against local against buffer, for a step of the heat equation with reflecting faces."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from volkit import fd
from volkit.bench.report import Report, path_label
from volkit.bench.timing import WrongResultError, time_in_turns
from volkit.opencl.device import Device, runtime_of
from volkit.opencl.field import Field
from volkit.stencils.stencil import stencil

_PATHS = ("image", "local", "buffer")
_ALPHA = 0.1
_CHECKED_EDGE = 40

# Second differences from the centre outwards, from the tables rather than from vk.fd.
WEIGHTS = {2: (-2, 1), 8: (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)}


@stencil(static=("accuracy",))
def heat(u: Any, alpha: Any, accuracy: int) -> Any:
    return u + alpha * fd.laplacian(u, accuracy)


@stencil
def identity(u: Any) -> Any:
    return u


def copies(source: Field) -> list[Callable[[], object]]:
    """The driver's copy, and a copying kernel."""
    target = source.copy()
    return [partial(target.set, source), partial(identity, source, out=target)]


def default_edge(device: Device) -> int:
    capabilities = runtime_of(device).capabilities
    room = min(capabilities.max_alloc, capabilities.memory // 8)
    edges = (320, 192, 128) if capabilities.is_cpu else (768, 512, 384, 256, 128)
    return next((edge for edge in edges if 4 * edge**3 <= room), 32)


def run(device: Device, edge: int, announce: Callable[[str], None]) -> Report:
    data = np.random.default_rng(0).random((edge,) * 3, np.float32)
    source = Field(data, device)
    yardsticks = copies(source)
    rows: list[tuple[str, ...]] = []
    notes = []
    for accuracy in WEIGHTS:
        work, rates = f"{3 * accuracy + 1}-point", {}
        for path in _PATHS:
            announce(f"{work}, {path}")
            field, out = source.copy(), source.copy()
            step = partial(heat, field, _ALPHA, accuracy, path=path, out=out)
            _check(step().numpy(), data, accuracy, f"{work} on {path}")
            timing, *copy_timings = time_in_turns([step, *yardsticks], device.finish)
            copy_seconds = min(each.median for each in copy_timings)
            label = path_label(path, heat.plan(field, _ALPHA, accuracy, path=path).path)
            rates[label] = data.size / timing.median / 1e9
            figures = (
                f"{rates[label]:.3g}",
                f"{data.size / copy_seconds / 1e9:.3g}",
                f"{copy_seconds / timing.median:.2f}",
            )
            rows.append((work, label, f"{1e3 * timing.median:.2f}", f"{timing.spread:.0%}", *figures))
        notes.append(f"{work}: {max(rates, key=rates.__getitem__)} is fastest.")
    notes.append(
        "Copy is the faster of the driver's copy and a copying kernel, timed in turns with each row."
    )
    header = "work", "path", "ms", "spread", "Gpt/s", "copy Gpt/s", "of copy"
    return Report(f"Stencils, float32, {edge}^3", header, rows, notes)


def _check(result: NDArray[Any], data: NDArray[Any], accuracy: int, case: str) -> None:
    """Compares three bars with SciPy, each the grid's whole length, so that all six faces are met."""
    weights = np.array([*WEIGHTS[accuracy][:0:-1], *WEIGHTS[accuracy]], float)
    margin = _CHECKED_EDGE + accuracy
    for axis in range(3):
        bar, found = np.moveaxis(data, axis, 0)[:, :margin, -margin:], np.moveaxis(result, axis, 0)
        expected = bar + _ALPHA * sum(ndimage.correlate1d(bar, weights, along, float) for along in range(3))
        inner = np.s_[:, :_CHECKED_EDGE, -_CHECKED_EDGE:]
        if not np.allclose(found[inner], expected[inner], atol=1e-5):
            raise WrongResultError(f"{case} differs from SciPy on this device. Try `volkit doctor`.")
