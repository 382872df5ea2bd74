"""Where a volume's voxels lie in space, and the map from one volume's indices to another's."""

from collections.abc import Iterable
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Shape, Triple
from volkit.datasets.metadata.units import MICROMETRES

_SAME_SPACING = 1e-3
_ON_A_VOXEL = 0.02  # files round their geometry by less than this share of a voxel


class IndexMap(NamedTuple):
    """An affine map: the voxel (z, y, x) of one grid lies at `matrix @ (z, y, x) + offset` in another."""

    matrix: NDArray[np.float64]
    offset: NDArray[np.float64]

    def corners(self, shape: Iterable[int]) -> NDArray[np.float64]:
        """Returns where the centres of the eight corner voxels of a grid of `shape` are mapped to."""
        indices = np.array(list(product(*((0, size - 1) for size in shape))))
        return np.asarray(indices @ self.matrix.T + self.offset)

    def then(self, other: "IndexMap") -> "IndexMap":
        """Returns the map that applies this one first and `other` second."""
        return IndexMap(other.matrix @ self.matrix, other.matrix @ self.offset + other.offset)

    def as_reorientation(self, shape: Shape) -> "IndexMap | None":
        """Returns the map in whole numbers, or None unless it only flips, transposes and shifts voxels."""
        rounded = IndexMap(np.rint(self.matrix), np.rint(self.offset))
        is_exact = np.abs(rounded.corners(shape) - self.corners(shape)).max() < _ON_A_VOXEL
        is_permutation = np.array_equal(np.abs(rounded.matrix) @ np.abs(rounded.matrix).T, np.eye(3))
        return rounded if is_exact and is_permutation else None

    def stays_within(self, shape: Shape, other: Shape) -> bool:
        """Returns whether every voxel of a grid of `shape` is mapped into a grid of the shape `other`."""
        corners = self.corners(shape)
        return bool(((corners >= 0) & (corners < other)).all())

    def is_identity(self, shape: Shape) -> bool:
        """Returns whether no voxel of a grid of `shape` moves by more than files' rounding."""
        return self is IDENTITY or np.allclose(self.corners(shape), IDENTITY.corners(shape), 0, _ON_A_VOXEL)

    def reaches(self, shape: Shape, other: Shape) -> bool:
        """Returns whether the mapped voxel centres overlap the other grid, by the separating axis test."""
        own, others = self.corners(shape), np.array(list(product(*((-0.5, size - 0.5) for size in other))))
        edges = [*np.eye(3), *self.matrix.T]
        normals = np.array([np.cross(*pair) for pair in combinations(edges, 2)]).T
        own, others = own @ normals, others @ normals
        return not ((own.min(0) > others.max(0)) | (own.max(0) < others.min(0))).any()


IDENTITY = IndexMap(np.eye(3), np.zeros(3))


class Grid(NamedTuple):
    """The shape and geometry of a `Volume`, without its voxels."""

    shape: Shape
    spacing: Triple
    unit: str | None
    origin: Triple
    direction: NDArray[np.float64]

    @property
    def is_default(self) -> bool:
        """Whether this is the geometry that a program writes when it was given none."""
        return not self.has_size and not self.has_position

    @property
    def has_size(self) -> bool:
        """Whether the unit or the spacing differs from the default."""
        return self.unit is not None or self.spacing != (1, 1, 1)

    @property
    def has_position(self) -> bool:
        """Whether the origin or the direction differs from the default."""
        return any(self.origin) or not np.array_equal(self.direction, np.eye(3))

    def has_spacing_of(self, other: "Grid", first_axis: int = 0) -> bool:
        """Returns whether the two have the same spacing along the axes from `first_axis` on."""
        own = np.multiply(self.spacing, self._scale_to(other))
        return np.allclose(own[first_axis:], other.spacing[first_axis:], _SAME_SPACING, 0)

    def has_extent_of(self, other: "Grid") -> bool:
        """Returns whether the two have the same physical size to within a voxel, as after binning."""
        own = np.multiply(self.spacing, self._scale_to(other))
        excess = own * self.shape - np.multiply(other.spacing, other.shape)
        return bool((abs(excess) < np.maximum(own, other.spacing)).all())

    def share_within(self, other: "Grid") -> float:
        """Returns roughly what share of this grid lies inside the other."""
        points = (np.indices((8, 8, 8)).reshape(3, -1).T + 0.5) / 8 * self.shape - 0.5
        where = self.map_into(other)
        places = points @ where.matrix.T + where.offset + 0.5
        return float(((places >= 0) & (places <= other.shape)).all(axis=1).mean())

    def map_into(self, other: "Grid") -> IndexMap:
        """Returns the map from this grid's indices to the other's."""
        scale, inverse = self._scale_to(other), np.linalg.inv(other.direction * other.spacing)
        offset = inverse @ (np.multiply(self.origin, scale) - other.origin)
        return IndexMap(scale * inverse @ (self.direction * self.spacing), offset)

    def bounds(self) -> list[tuple[float, float]]:
        """Returns the least and the greatest z, y and x that its voxels cover."""
        steps = self.direction * self.spacing
        corners = IndexMap(steps, self.origin - steps.sum(1) / 2).corners(np.add(self.shape, 1))
        return list(zip(corners.min(0).tolist(), corners.max(0).tolist(), strict=True))

    def extents(self) -> str:
        """Returns its `bounds` as text for a message."""
        ends = zip("zyx", self.bounds(), strict=True)
        ranges = ", ".join(f"{axis} {low:g} to {high:g}" for axis, (low, high) in ends)
        return f"{ranges} {self.unit}" if self.unit else ranges

    def _scale_to(self, other: "Grid") -> float:
        """Returns the factor from this grid's unit to the other's.

        A grid with none is taken to have the other's.
        """
        return MICROMETRES[self.unit] / MICROMETRES[other.unit] if self.unit and other.unit else 1.0
