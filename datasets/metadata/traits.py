"""`Traits`: what volkit knows of a volume beyond its public members."""

from dataclasses import dataclass

from volkit.datasets.metadata.grid import Grid
from volkit.datasets.metadata.motion import Motion


@dataclass(frozen=True)
class Traits:
    # A volume always has a geometry. These say which parts were given, and are not just the defaults.
    states_spacing: bool = False
    states_position: bool = False
    # The user who makes a `Volume` has accepted its defaults. A bare array or a file has not.
    is_user_made: bool = False
    # The file's own geometry, if the user has given another spacing or unit.
    filed_grid: Grid | None = None
    # Its values are ids, which are never averaged.
    is_labels: bool = False
    # A name, or the volume whose geometry it took, suggests so.
    may_be_labels: bool = False
    # The levels in its file hold ids too, and no means.
    has_label_levels: bool = False
    # Low values are meant to be bright.
    is_inverted: bool = False
    # Set if the time points in its file lie on different grids. Its own geometry is its first one's.
    motion: Motion | None = None
