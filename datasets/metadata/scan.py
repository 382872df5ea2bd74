"""`Scan`: what a reader finds in a file, in the file's own terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from volkit.checks import Triple
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.arrays.packing import Packing
from volkit.datasets.metadata.axes import Axis
from volkit.datasets.metadata.hints import HintValues


@dataclass
class StoredLevel:
    """A pyramid level. By default it covers the same extent as the full resolution.

    For each stored axis, `factors` is the width of one of its voxels and `shifts` is the position of its
    first. Both count voxels of the full resolution.
    """

    data: LazyArray
    factors: Sequence[float] | None = None
    shifts: Sequence[float] | None = None


@dataclass
class Scan:
    """A file's lazy array and all that the file says about it. `assembly` makes a `Volume` of this."""

    format: str  # the name that `volkit info` shows
    data: LazyArray
    axes: list[Axis]  # one for each stored axis, slowest first
    dataset: str | None = None
    space: Sequence[Axis] | None = None  # z, y and x, if the file describes them apart from the stored axes
    time: Axis | None = None  # the same for time
    origin: Triple | None = None  # in the axes' unit; by default the axes' starts give it
    packing: Packing = field(default_factory=Packing)
    levels: list[StoredLevel] = field(default_factory=list)
    level: int = 0  # the level that was asked for by name
    channel_names: Sequence[str] | None = None
    alternatives: list[str] = field(default_factory=list)  # the file's other datasets
    field_names: list[str] = field(default_factory=list)  # those of all fields, if volkit wrote named ones
    guesses: list[str] = field(default_factory=list)  # sentences for the user
    history: list[object] = field(default_factory=list)  # the filters that volkit applied, oldest first
    headers: list[Path] = field(default_factory=list)  # other files that describe it
    # If the grid may move, this has each time point's trailing `axes` and `origin`.
    geometry_by_time: Sequence[tuple[Sequence[Axis], Triple | None]] = ()
    is_registered: bool = False  # whether that motion makes up for a specimen's drift
    hints: HintValues = field(default_factory=lambda: HintValues())  # those that the format states
