"""Image against buffer, for frames of the phantom with its automatic look, read back to the host."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.bench.report import Report, path_label
from volkit.bench.timing import WrongResultError, time_in_turns
from volkit.datasets import phantom
from volkit.datasets.samples import sample, voxel_centre
from volkit.opencl.device import Device, runtime_of
from volkit.opencl.field import Field
from volkit.rendering.renderer import Renderer
from volkit.rendering.scene import Scene
from volkit.stencils.stencil import stencil
from volkit.stencils.tracing import index

_STEP = 0.8  # vispy's default
_CLIM = 0.0, 2300.0
_MOST_MEAN_DIFFERENCE = 1.5  # counts of 255, between two renderings of one scene


class _Work(NamedTuple):
    name: str
    scene: Scene
    size: tuple[int, int]
    azimuths: tuple[float, ...]

    def orbit(self, render: Callable[[Scene, tuple[int, int]], Any]) -> Any:
        """Renders from each azimuth, and keeps the newest frame, as a viewer does."""
        for azimuth in self.azimuths:
            frame = render(self.scene.replace(camera=replace(self.scene.camera, azimuth=azimuth)), self.size)
        return frame


def default_edge(device: Device) -> int:
    capabilities = runtime_of(device).capabilities
    room = min(capabilities.max_alloc, capabilities.memory // 3)
    edges = (256, 128) if capabilities.is_cpu else (1024, 768, 512, 256, 128)
    return next((edge for edge in edges if 4 * edge**3 <= room), 32)


def _works(device: Device, edge: int) -> list[_Work]:
    mip, dvr = Scene(mode="mip", clim=_CLIM, step=_STEP), Scene(step=_STEP)
    if device.kind == "cpu":
        side = min(3 * edge, 768)
        return [_Work("mip", mip, (side, side), (30,)), _Work("lit dvr", dvr, (side, side), (30,))]
    orbit = tuple(range(0, 360, 30))
    return [
        _Work("mip", mip, (1920, 1080), orbit),
        _Work("lit dvr, stereo pair", dvr.replace(stereo="sbs"), (3840, 1080), orbit),
    ]


@stencil(static=("edge",))
def _phantom(grid: Any, edge: int) -> Any:
    z, y, x = (voxel_centre(index(axis), edge) for axis in range(3))
    return phantom.density(z, y, x, 2 / edge)


def phantom_voxels(device: Device, edge: int) -> NDArray[np.uint16]:
    if device.kind == "cpu":
        return sample("phantom", edge).read()
    # NumPy would take minutes at this size.
    grid = Field(np.broadcast_to(np.uint8(0), (edge,) * 3), device)
    return np.asarray(_phantom(grid, edge)).astype(np.uint16)


def run(device: Device, edge: int, announce: Callable[[str], None], peers: bool = False) -> Report:
    announce("making the phantom")
    voxels = phantom_voxels(device, edge)
    renderers = {path: Renderer(voxels, device, path) for path in ("image", "buffer")}
    rows: list[tuple[str, ...]] = []
    notes = []
    for work in _works(device, edge):
        announce(work.name)
        contenders: dict[str, Any] = {
            path_label(path, each.path): each.render for path, each in renderers.items()
        }
        if peers and work.scene.mode == "mip":
            from volkit.bench.vispy_peer import VispyMip

            peer = VispyMip(voxels, work.scene, work.size)
            contenders[peer.name] = peer.render
        _check(work, {name: work.orbit(render) for name, render in contenders.items()})
        timings = time_in_turns(
            [partial(work.orbit, render) for render in contenders.values()], device.finish
        )
        rates = {
            name: len(work.azimuths) / each.median for name, each in zip(contenders, timings, strict=True)
        }
        for (name, rate), timing in zip(rates.items(), timings, strict=True):
            size = "x".join(map(str, work.size))
            rows.append((work.name, size, name, f"{1e3 / rate:.2f}", f"{timing.spread:.0%}", f"{rate:.3g}"))
        second, first = sorted(rates, key=rates.__getitem__)[-2:]
        notes.append(f"{work.name}: {first} is {rates[first] / rates[second]:.2f} times as fast as {second}.")
    header = "work", "frame", "path", "ms", "spread", "frames/s"
    return Report(f"Rendering, uint16 phantom, {edge}^3, step {_STEP}", header, rows, notes)


def _check(work: _Work, pictures: dict[str, NDArray[np.uint8]]) -> None:
    reference = pictures["buffer"][..., :3].astype(float)
    if (reference.max(axis=2) > 32).mean() < 0.02:
        raise WrongResultError(f"{work.name} gave a blank picture on this device. Try `volkit doctor`.")
    for name, picture in pictures.items():
        if (difference := np.abs(picture[..., :3] - reference).mean()) > _MOST_MEAN_DIFFERENCE:
            raise WrongResultError(
                f"{work.name}: {name} differs from buffer by {difference:.1f} counts a pixel."
            )
