"""Which level of a large volume to show, and of which part to show a finer one."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from volkit.datasets.shrinking import halving
from volkit.rendering import geometry
from volkit.rendering.geometry import Placement
from volkit.rendering.large import boxes
from volkit.rendering.large.boxes import Box
from volkit.rendering.large.level import Factors
from volkit.rendering.scene import Scene
from volkit.rendering.stereo import Size, arrange

APRON = 3  # voxels of a detail that only serve the samples beside them

_KINDS = {"mip": "max", "minip": "min"}
_LARGEST_SHARE = 0.5  # of the volume; a larger detail would be a second overview
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


class Focus(NamedTuple):
    factors: Factors
    box: Box  # in the voxels of that level
    kind: str

    def covers(self, other: "Focus") -> bool:
        return self[::2] == other[::2] and boxes.overlap(self.box, other.box) == other.box


def kind_for(scene: Scene) -> str:
    return _KINDS.get(scene.mode, "mean")


def levels(placement: Placement) -> Iterator[Factors]:
    """From the finest to a single voxel."""
    factors = np.ones(3, int)
    while True:
        yield tuple(factors.tolist())
        if max(shape := -(-np.array(placement.shape) // factors)) == 1:
            return
        factors *= halving(shape, np.multiply(placement.spacing, factors))


def finest_fitting(placement: Placement, box: Box, most_voxels: int, apron: int = 0) -> tuple[Factors, Box]:
    for factors in levels(placement):
        shape = placement.coarsened(factors).shape
        if (
            boxes.voxels_in(cells := boxes.grown(boxes.coarsened(box, factors), [apron] * 3, shape))
            <= most_voxels
        ):
            break
    return factors, cells


def focus_of(
    scene: Scene, size: Size, placement: Placement, overview: Factors, most_voxels: int
) -> Focus | None:
    """What the cuts leave of a cube about the target, as wide as the picture. So an orbit loads nothing."""
    aspect = arrange(scene.stereo, size).aspect
    edge = geometry.height_at_target(placement, scene.camera, aspect) * max(aspect, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        cube = np.nan_to_num(placement.to_world(scene.camera.target) + edge * _CORNERS).clip(-1e9, 1e9)
    box = boxes.overlap(boxes.around(cube, placement), boxes.kept_by(scene, placement))
    if not 0 < boxes.voxels_in(box) <= _LARGEST_SHARE * np.prod(placement.extent):
        return None
    factors, cells = finest_fitting(placement, box, most_voxels, APRON)
    if np.prod(factors) >= np.prod(overview):
        return None
    return Focus(factors, cells, kind_for(scene) if max(factors) > 1 else "mean")
