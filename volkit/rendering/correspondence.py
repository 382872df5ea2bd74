"""Which voxels of two volumes lie at one place, where either may have only a part of a geometry."""

import logging

import numpy as np

from volkit.datasets.grid import SAME, Grid, IndexMap
from volkit.datasets.traits import Traits
from volkit.datasets.volume import Volume
from volkit.datasets.volume_parts import grid_of, traits_of
from volkit.errors import InputError

_log = logging.getLogger("volkit")

_LEAST_SHARED = 0.5  # of each of two volumes
_ADVICE = "Give both a spacing and an origin, as in vk.Volume(data, spacing, origin=...)."


def index_map(first: Volume, other: Volume, subject: str) -> IndexMap:
    """Where the first one's voxels lie in the other. `subject` begins a sentence about that."""
    (grid, traits), (other_grid, other_traits) = ((grid_of(each), traits_of(each)) for each in (first, other))
    # A spacing or unit that the user gave for the first is meant for what belongs to it too.
    if traits.filed_grid and not (other_grid.has_spacing_of(grid) and other_grid.unit in (None, grid.unit)):
        grid = traits.filed_grid
    grid, other_grid = _with_unit(grid, other_grid), _with_unit(other_grid, grid)
    is_bare = not (other_traits.states_spacing or other_traits.states_position)
    has_size, has_position = (
        traits.is_user_made or each for each in (traits.states_spacing, traits.states_position)
    )
    if first.shape == other.shape:
        is_unplaced = other_grid.has_spacing_of(grid) and not (has_position and other_traits.states_position)
        is_untold = other_grid.is_default and grid.has_size and not other_grid.has_spacing_of(grid)
        if is_bare or is_unplaced or is_untold or not (has_size or has_position):
            return SAME
        if _has_writers_defaults(other_grid, other_traits, grid):
            _log.warning("%s the volume's shape, and no place but a default. Laid voxel on voxel.", subject)
            return SAME
    elif is_bare or (other_grid.unit and not has_size):
        lacking = "no geometry of its own" if is_bare else "a geometry that the volume lacks"
        raise InputError(
            f"{subject} shape {other.shape} and {lacking}, but the volume has {first.shape}. {_ADVICE}"
        )
    elif grid.has_position and not (other_traits.states_position or other_traits.is_user_made):
        if not other_grid.has_extent_of(grid):
            raise InputError(f"{subject} another size than the volume, and no position. {_ADVICE}")
        scales = np.divide(other.shape, first.shape)
        return IndexMap(np.diag(scales), (scales - 1) / 2)
    return grid.map_into(other_grid)


def _with_unit(grid: Grid, other: Grid) -> Grid:
    """One without a unit has the other's, unless they fit better in millimetres, as medical files mean."""
    if grid.unit or not (other.unit and grid.has_position):
        return grid
    return max((grid, grid._replace(unit="mm")), key=lambda each: _shared(each, other))


def _shared(one: Grid, other: Grid) -> float:
    return one.share_within(other) * other.share_within(one)


def _has_writers_defaults(grid: Grid, traits: Traits, first: Grid) -> bool:
    """Many formats cannot leave a geometry out, so a mask that was saved from a bare array lies at zero."""
    # NIfTI's identity is turned about z.
    is_upright = any(np.allclose(grid.direction, np.diag([1, sign, sign])) for sign in (1, -1))
    if traits.is_user_made or any(grid.origin) or not is_upright:
        return False
    has_its_pixels = np.allclose(grid.spacing[1:], first.spacing[1:], 1e-3, 0) or grid.has_spacing_of(
        first, 1
    )
    if has_its_pixels and not grid.has_spacing_of(first):
        return True
    shared = min(grid.share_within(first), first.share_within(grid))
    return (has_its_pixels or np.allclose(grid.spacing, 1, 1e-3)) and shared < _LEAST_SHARED
