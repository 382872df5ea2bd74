"""Describes how a volume's grid moves from one time point to the next."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.checks import Triple
from volkit.datasets.metadata.geometry import Geometry


class Motion(NamedTuple):
    """The affine transform of each time point's grid, relative to the first one's."""

    # Each matrix takes a physical (z, y, x, 1) of the first time point's grid to its own.
    matrices: NDArray[np.float64]
    # This says whether they make up for the specimen's drift. If not, the grid is a moving window.
    is_registration: bool

    @classmethod
    def through(cls, geometries: Sequence[Geometry], is_registration: bool) -> "Motion | None":
        """Returns the motion through these geometries, or None if all are equal or one is unusable."""
        if not all(each.spacing for each in geometries):
            return None
        grids = np.array([_matrix(each.spacing or (), each.origin, each.direction) for each in geometries])
        if (grids == grids[0]).all() or not (np.isfinite(grids).all() and np.linalg.det(grids).all()):
            return None
        return cls(grids @ np.linalg.inv(grids[0]), is_registration)

    def moved(
        self, t: int, spacing: Triple, origin: Triple, direction: np.ndarray
    ) -> tuple[Triple, Triple, np.ndarray]:
        """Returns the first time point's spacing, origin and direction as they are at `t`."""
        grid = self.matrices[t] @ _matrix(spacing, origin, direction)
        lengths = np.linalg.norm(grid[:3, :3], axis=0)
        return tuple(lengths.tolist()), tuple(grid[:3, 3].tolist()), grid[:3, :3] / lengths


def _matrix(spacing: Sequence[float], origin: Sequence[float], direction: np.ndarray) -> NDArray[np.float64]:
    """Returns the 4x4 matrix that takes a voxel's indices to its physical position."""
    return np.vstack([np.column_stack([direction * spacing, origin]), (0, 0, 0, 1)])
