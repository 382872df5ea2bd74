"""Boxes of voxels, and the shapes in which a file is best read."""

import math
from collections.abc import Sequence

import numpy as np

from volkit.rendering.geometry import cuts
from volkit.rendering.geometry.placement import Placement
from volkit.rendering.scene.planes import crop_planes
from volkit.rendering.scene.scene import Scene
from volkit.rounding import divide_up, round_up

Box = tuple[range, ...]  # along z, y and x


def whole(shape: Sequence[int]) -> Box:
    return tuple(map(range, shape))


def shape_of(box: Box) -> list[int]:
    return [len(side) for side in box]


def voxels_in(box: Box) -> int:
    return math.prod(map(len, box))


def overlap(a: Box, b: Box) -> Box:
    return tuple(range(max(p.start, q.start), min(p.stop, q.stop)) for p, q in zip(a, b, strict=True))


def grown(box: Box, margins: Sequence[int], shape: Sequence[int]) -> Box:
    wider = tuple(range(side.start - by, side.stop + by) for side, by in zip(box, margins, strict=True))
    return overlap(wider, whole(shape))


def inside(box: Box, outer: Box) -> tuple[slice, ...]:
    """Where `box` lies in an array that holds `outer`."""
    return tuple(slice(p.start - q.start, p.stop - q.start) for p, q in zip(box, outer, strict=True))


def coarsened(box: Box, factors: Sequence[int]) -> Box:
    return tuple(
        range(side.start // by, divide_up(side.stop, by)) for side, by in zip(box, factors, strict=True)
    )


def level_shape(shape: Sequence[int], factors: Sequence[int]) -> list[int]:
    return shape_of(coarsened(whole(shape), factors))


def refined(box: Box, factors: Sequence[int], shape: Sequence[int]) -> Box:
    finer = tuple(range(side.start * by, side.stop * by) for side, by in zip(box, factors, strict=True))
    return overlap(finer, whole(shape))


def around(points: np.ndarray[tuple[int, ...], np.dtype[np.float64]], placement: Placement) -> Box:
    """The voxels about points in world space."""
    places = placement.world_to_voxel(points).clip(-1, np.add(placement.shape, 1))
    ends = np.floor(places.min(axis=0)).astype(int).tolist(), np.ceil(places.max(axis=0)).astype(int).tolist()
    return overlap(tuple(map(range, *ends)), whole(placement.shape))


def kept_by(scene: Scene, placement: Placement) -> Box:
    """Around what its crop box and clip planes leave. Clip planes do not cut slices."""
    has_slices = scene.slices or scene.mode == "slices"
    if not (planes := [*crop_planes(scene.crop), *(() if has_slices else scene.clips)]):
        return whole(placement.shape)
    edges = cuts.edges(placement, cuts.in_world(placement, planes))
    return (
        around(np.array([end for edge in edges for end in edge[:2]]), placement)
        if edges
        else whole((0, 0, 0))
    )


def block_edges(
    shape: Sequence[int],
    chunks: Sequence[int],
    grain: Sequence[int],
    margins: Sequence[int],
    most_voxels: int,
) -> list[int] | None:
    """Multiples of `grain` that fit with their `margins`, and unpack few chunks twice. None if none fit."""

    def held(axis: int, edge: int) -> int:
        return min(edge + 2 * margins[axis], shape[axis])

    def halved(axis: int, edge: int) -> int:
        unit = math.lcm(chunks[axis], grain[axis])
        unit = unit if edge > unit else grain[axis]
        return divide_up(edge, 2 * unit) * unit

    def waste(axis: int, edge: int) -> float:
        """Voxels unpacked for each one used."""
        chunk = chunks[axis]
        if edge >= shape[axis]:
            return 1.0
        return min(round_up(held(axis, edge) + chunk - math.gcd(edge, chunk), chunk), shape[axis]) / edge

    edges = [round_up(size, unit) for size, unit in zip(shape, grain, strict=True)]
    while math.prod(map(held, range(3), edges)) > most_voxels:
        choices = [
            (waste(axis, half) / waste(axis, edge), -edge, axis, half)
            for axis, edge in enumerate(edges)
            if (half := halved(axis, edge)) < edge
        ]
        if not choices:
            return None
        *_, axis, edges[axis] = min(choices)
    return edges
