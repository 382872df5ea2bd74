"""`Motion`: how a volume's grid moves from one time point to the next."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from volkit.datasets.metadata.geometry import Geometry


class Motion(NamedTuple):
    # For each time point, the matrix that takes a physical (z, y, x, 1) of the first one's grid to its own.
    matrices: NDArray[np.float64]
    # Whether that makes up for the specimen's drift. If not, the grid is a window that follows its subject.
    is_registration: bool

    @classmethod
    def through(cls, places: Sequence[Geometry], is_registration: bool) -> "Motion | None":
        """None if they are all the same, or if one cannot be placed."""
        if not all(each.spacing for each in places):
            return None
        grids = np.array([_matrix(each.spacing, each.origin, each.direction) for each in places])
        if (grids == grids[0]).all() or not (np.isfinite(grids).all() and np.linalg.det(grids).all()):
            return None
        return cls(grids @ np.linalg.inv(grids[0]), is_registration)

    def moved(self, t: int, spacing: Any, origin: Any, direction: Any) -> tuple[Any, Any, Any]:
        """The first time point's spacing, origin and direction, as they are at `t`."""
        grid = self.matrices[t] @ _matrix(spacing, origin, direction)
        lengths = np.linalg.norm(grid[:3, :3], axis=0)
        return tuple(lengths.tolist()), tuple(grid[:3, 3].tolist()), grid[:3, :3] / lengths


def _matrix(spacing: Any, origin: Any, direction: Any) -> NDArray[np.float64]:
    return np.vstack([np.column_stack([direction * spacing, origin]), (0, 0, 0, 1)])
