"""What a reader finds in a file, in the file's own terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from volkit.checks import Triple
from volkit.datasets.arrays.lazy import LazyArray
from volkit.datasets.arrays.packing import Packing
from volkit.datasets.metadata.axes import Axis
from volkit.datasets.metadata.traits import HintValues


@dataclass
class StoredLevel:
    """A coarser copy. For each stored axis, how many voxels one of its own spans, and where its first lies.

    Both count voxels of the full resolution. By default it covers the same extent.
    """

    data: LazyArray
    factors: Sequence[float] | None = None
    shifts: Sequence[float] | None = None


@dataclass
class Scan:
    format: str
    data: LazyArray
    axes: list[Axis]  # one for each stored axis, slowest first
    dataset: str | None = None
    space: Sequence[Axis] | None = None  # z, y and x, if the file describes them apart from the stored axes
    time: Axis | None = None  # likewise
    origin: Triple | None = None  # in the axes' unit, if not their starts
    packing: Packing = field(default_factory=Packing)
    levels: list[StoredLevel] = field(default_factory=list)
    level: int = 0  # the one that was asked for by name
    channel_names: Sequence[str] | None = None
    alternatives: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)
    history: list[object] = field(default_factory=list)
    headers: list[Path] = field(default_factory=list)  # other files that describe it
    # If the grid may move: for each time point, the last of `axes` and the `origin` as they are then.
    places: Sequence[tuple[Sequence[Axis], Triple | None]] = ()
    is_registered: bool = False  # whether those make up for a specimen's drift
    hints: HintValues = field(default_factory=lambda: HintValues())  # those that the format states
