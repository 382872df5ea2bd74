"""`Pairing`: samples a level and its native voxels at the same points, for a `Blend`."""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from volkit.rendering.large import boxes
from volkit.rendering.large.blends import Blend
from volkit.rendering.large.boxes import Box
from volkit.rendering.large.reader import ScanReader
from volkit.rounding import round_up

_POINTS = 1 << 18
_SITE_EDGE, _FEW_SITES, _MOST_SITES, _SITES_A_STEP = 16, 256, 2048, 32
_SHARE = 1 / 8  # of the sites, where there are more than a few


class Pairing:
    """Reads sites of a few chunks, scattered over the `box` of a level, for about `most_bytes` in all."""

    def __init__(
        self, scan: ScanReader, factors: tuple[int, ...], box: Box, most_bytes: int, site_bytes: int
    ) -> None:
        self._scan, self._factors, self._box = scan, factors, box
        self._random = np.random.default_rng(0)
        least = _SITE_EDGE if math.prod(scan.chunks) < _SITE_EDGE**3 else 2
        edges = [round_up(least, chunk) for chunk in scan.chunks]
        edges = (
            boxes.block_edges(edges, scan.chunks, (2, 2, 2), (0, 0, 0), site_bytes // scan.read_bytes)
            or edges
        )
        native = boxes.refined(box, factors, scan.shape)
        grid = boxes.coarsened(native, edges)
        total, affordable = boxes.voxels_in(grid), max(most_bytes // (math.prod(edges) * scan.read_bytes), 4)
        count = min(total, max(int(total * _SHARE), _FEW_SITES), affordable, _MOST_SITES)
        places = np.unravel_index(
            np.sort(self._random.choice(total, count, replace=False)), boxes.shape_of(grid)
        )
        self._sites = [
            boxes.overlap(
                boxes.refined(
                    tuple(side[at : at + 1] for side, at in zip(grid, place, strict=True)), edges, scan.shape
                ),
                native,
            )
            for place in zip(*places, strict=True)
        ]
        self._points_a_voxel = _POINTS / sum(map(boxes.voxels_in, self._sites))
        self._pairs: list[NDArray[np.float32]] = []
        self.blend: Blend | None = None

    def advance(self, means: NDArray[Any]) -> None:
        """`means` are the level's, in its box."""
        cache, what = self._scan.cache, ("blend", self._factors, self._box, self._scan.scale)
        if self._pairs or (found := cache.load(what)) is None:
            self._pairs += [
                self._pair(site, means) for site in self._sites[len(self._pairs) :][:_SITES_A_STEP]
            ]
            if len(self._pairs) < len(self._sites):
                return
            cache.store(what, found := {"pairs": np.hstack(self._pairs)})
        self.blend, self._pairs = Blend(found["pairs"], self._scan.scale), []

    def _pair(self, site: Box, means: NDArray[Any]) -> NDArray[np.float32]:
        voxels = self._scan.read(site)
        count = math.ceil(self._points_a_voxel * voxels.size)
        # Between the voxels' centres, where rays would sample too.
        points = self._random.random((count, 3)) * np.subtract(voxels.shape, 1)
        in_level = (points + [side.start + 0.5 for side in site]) / self._factors - [
            side.start + 0.5 for side in self._box
        ]
        return np.array([_trilinear(means, in_level), _trilinear(voxels, points)], np.float32)


def _trilinear(voxels: NDArray[Any], points: NDArray[Any]) -> NDArray[np.float64]:
    """SciPy's takes no float16."""
    last = np.subtract(voxels.shape, 1)
    points = points.clip(0, last)
    first, values = points.astype(int), np.zeros(len(points))
    with np.errstate(invalid="ignore"):
        for corner in product((0, 1), repeat=3):
            weights = (1 - abs(first + corner - points)).prod(axis=1)
            values += weights * voxels[tuple(np.minimum(first + corner, last).T)]
    return values
