"""`Pick`: what lies under a pixel."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from volkit.checks import Shape, Triple
from volkit.rendering.raycasting import program
from volkit.rendering.raycasting.prepared_scene import PreparedScene
from volkit.rendering.scene.camera import Vector

_FAINTEST = 0.5 / 255
_FOUND_FLOATS = 13


@dataclass(frozen=True)
class Pick:
    """`position` is physical, and `voxel` the index of the voxel there; both are (z, y, x).

    `values` has that voxel's own value in each channel, unsmoothed and in the data's units. `channel` is the
    one that is seen most there, and `value` is its value. `label` is None without a label layer.
    """

    position: Triple
    voxel: Shape
    values: tuple[float, ...]
    channel: int | None
    label: int | None

    @property
    def value(self) -> float:
        return float(self.label or 0) if self.channel is None else self.values[self.channel]


class Traced(NamedTuple):
    """What one ray has met. `start` and `step` place its `samples`, in the kernels' voxels."""

    point: Vector  # in world space
    channel: int | None  # the one that is seen there, if any is shown
    opacity: float
    rank: float  # in a projection, the highest on the ray is seen
    start: Vector
    step: Vector
    samples: int

    @property
    def is_seen(self) -> bool:
        return self.opacity >= _FAINTEST


def trace(
    stage: PreparedScene, view: Any, pixel: tuple[int, int], run: range = range(0), share: float = 0
) -> Traced:
    """pick.cl says what `run` and `share` are."""
    runtime = stage.runtime
    kernel = runtime.kernel(program.source(stage.features._replace(light_volume=False), "pick"), "pick")
    found = runtime.allocator.buffer(4 * _FOUND_FLOATS)
    numbers = *map(np.int32, (*pixel, run.start, run.stop)), np.float32(share)
    runtime.launch(kernel, (1,), (1,), [*stage.unlit_arguments(), view, found, *numbers])
    answer = runtime.download(found, _FOUND_FLOATS, np.float32).astype(float)
    (where, start, step), (samples, seen, opacity, rank) = answer[:9].reshape(3, 3), answer[9:].tolist()
    # Where a label is seen, the value is that of the first channel.
    channel = stage.shown[max(int(seen), 0)].number if stage.shown else None
    point = stage.placement.voxel_to_world(where + view["corner"][:3])
    return Traced(point, channel, opacity, rank, start, step, int(samples))
