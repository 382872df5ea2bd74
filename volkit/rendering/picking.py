"""`Pick`: what lies under a pixel."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from volkit.checks import Shape, Triple
from volkit.rendering import program
from volkit.rendering.camera import Vector
from volkit.rendering.stage import Stage

_FAINTEST = 0.5 / 255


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


def under(stage: Stage, view: Any, pixel: tuple[int, int]) -> tuple[Vector, int | None] | None:
    """The point in world space, and the number of the channel that is seen there, if any is shown."""
    runtime, placement = stage.runtime, stage.placement
    kernel = runtime.kernel(program.source(stage.features._replace(light_volume=False), "pick"), "pick")
    found = runtime.allocator.buffer(20)
    runtime.launch(kernel, (1,), (1,), [*stage.unlit_arguments(), view, found, *map(np.int32, pixel)])
    *where, seen, opacity = runtime.download(found, 5, np.float32).tolist()
    if opacity < _FAINTEST:
        return None
    # Where a label is seen, the value is that of the first channel.
    channel = stage.shown[max(int(seen), 0)].number if stage.shown else None
    return placement.voxel_to_world(np.add(where, view["corner"][:3], dtype=float)), channel
