"""`Grid`: where a volume's voxels lie, and how one volume's lie among another's."""

from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Shape, Triple
from volkit.datasets.metadata.units import MICROMETRES

_SAME_SPACING = 1e-3
_ON_A_VOXEL = 0.02  # files round their geometry by less than this share of one


class IndexMap(NamedTuple):
    """The voxel (z, y, x) of one grid lies at `matrix @ (z, y, x) + offset` in another's."""

    matrix: NDArray[np.float64]
    offset: NDArray[np.float64]

    def corners(self, shape: Any) -> NDArray[np.float64]:
        """Where the centres of the eight outer voxels lie."""
        indices = np.array(list(product(*((0, size - 1) for size in shape))))
        return np.asarray(indices @ self.matrix.T + self.offset)

    def then(self, other: "IndexMap") -> "IndexMap":
        return IndexMap(other.matrix @ self.matrix, other.matrix @ self.offset + other.offset)

    def as_reorientation(self, shape: Shape) -> "IndexMap | None":
        """In whole numbers, if it only flips, transposes and shifts by whole voxels."""
        rounded = IndexMap(np.rint(self.matrix), np.rint(self.offset))
        is_exact = np.abs(rounded.corners(shape) - self.corners(shape)).max() < _ON_A_VOXEL
        is_permutation = np.array_equal(np.abs(rounded.matrix) @ np.abs(rounded.matrix).T, np.eye(3))
        return rounded if is_exact and is_permutation else None

    def stays_within(self, shape: Shape, other: Shape) -> bool:
        """Whether every voxel of the first grid lies on one of the other's."""
        corners = self.corners(shape)
        return bool(((corners >= 0) & (corners < other)).all())

    def is_identity(self, shape: Shape) -> bool:
        return self is SAME or np.allclose(self.corners(shape), SAME.corners(shape), 0, _ON_A_VOXEL)

    def reaches(self, shape: Shape, other: Shape) -> bool:
        """Whether the box of the first grid's centres meets the other grid: no plane parts them."""
        own, others = self.corners(shape), np.array(list(product(*((-0.5, size - 0.5) for size in other))))
        edges = [*np.eye(3), *self.matrix.T]
        normals = np.array([np.cross(*pair) for pair in combinations(edges, 2)]).T
        own, others = own @ normals, others @ normals
        return not ((own.min(0) > others.max(0)) | (own.max(0) < others.min(0))).any()


SAME = IndexMap(np.eye(3), np.zeros(3))


class Grid(NamedTuple):
    """As a `Volume` has them."""

    shape: Shape
    spacing: Triple
    unit: str | None
    origin: Triple
    direction: NDArray[np.float64]

    @property
    def is_default(self) -> bool:
        """Whether it is what a program writes that was told nothing."""
        return not self.has_size and not self.has_position

    @property
    def has_size(self) -> bool:
        return self.unit is not None or self.spacing != (1, 1, 1)

    @property
    def has_position(self) -> bool:
        return any(self.origin) or not np.array_equal(self.direction, np.eye(3))

    def has_spacing_of(self, other: "Grid", first_axis: int = 0) -> bool:
        own = np.multiply(self.spacing, self._scale_to(other))
        return np.allclose(own[first_axis:], other.spacing[first_axis:], _SAME_SPACING, 0)

    def has_extent_of(self, other: "Grid") -> bool:
        """To within a voxel, as after binning."""
        own = np.multiply(self.spacing, self._scale_to(other))
        excess = own * self.shape - np.multiply(other.spacing, other.shape)
        return bool((abs(excess) < np.maximum(own, other.spacing)).all())

    def share_within(self, other: "Grid") -> float:
        """Roughly how much of it lies in the other."""
        points = (np.indices((8, 8, 8)).reshape(3, -1).T + 0.5) / 8 * self.shape - 0.5
        where = self.map_into(other)
        places = points @ where.matrix.T + where.offset + 0.5
        return float(((places >= 0) & (places <= other.shape)).all(axis=1).mean())

    def map_into(self, other: "Grid") -> IndexMap:
        scale, inverse = self._scale_to(other), np.linalg.inv(other.direction * other.spacing)
        offset = inverse @ (np.multiply(self.origin, scale) - other.origin)
        return IndexMap(scale * inverse @ (self.direction * self.spacing), offset)

    def extents(self) -> str:
        """Its least and greatest z, y and x, in words."""
        steps = self.direction * self.spacing
        corners = IndexMap(steps, self.origin - steps.sum(1) / 2).corners(np.add(self.shape, 1))
        ends = zip("zyx", corners.min(0), corners.max(0), strict=True)
        spans = ", ".join(f"{axis} {low:g} to {high:g}" for axis, low, high in ends)
        return f"{spans} {self.unit}" if self.unit else spans

    def _scale_to(self, other: "Grid") -> float:
        """A grid without a unit is taken to have the other's."""
        return MICROMETRES[self.unit] / MICROMETRES[other.unit] if self.unit and other.unit else 1.0
