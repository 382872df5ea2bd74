"""The part of the grid that a process computes. Without MPI that is all of it."""

from collections.abc import Iterable, Sequence

from volkit.boxes import Box, whole
from volkit.checks import Shape
from volkit.opencl.voxels.storage import Storage
from volkit.stencils.execution.device_numbers import DeviceNumbers
from volkit.stencils.execution.pass_launcher import SolveCall, on_own_grids
from volkit.stencils.graph.nodes import CENTRE, Offset

Depths = Sequence[int]  # along z and y


class Domain:
    """The whole grid, which has that `shape`. `RankDomain` overrides this for one rank's subdomain.

    Boxes have planes and rows. A `margin` is how far beyond its own a process must compute, for later passes
    to read. An `inset` is how far into its own they depend on a halo that may still be on its way.
    """

    is_cut: tuple[bool, ...] = False, False, False  # whether processes share out each axis
    processes = 1  # how many share the processor's cache
    reach: Offset = CENTRE  # how much of the halo one step uses up

    def __init__(self, shape: Shape) -> None:
        self.own = whole(shape)  # the indices of the process's own voxels

    def margin(self, steps: int, halo: Depths = CENTRE) -> Depths:
        """Returns how far so many steps reach along z and y, and a pass's `halo` beyond them."""
        return steps * self.reach[0] + halo[0], steps * self.reach[1] + halo[1]

    def cover(self, margin: Depths, inset: Depths) -> Iterable[Box | None]:
        """Yields boxes that cover the own voxels and a margin, where None is the whole grid.

        It waits for the halo on the way.
        """
        return (None,)

    def await_row_ends(self) -> None:
        """Makes the work that is queued from now on see the ghosts along x, which even the interior needs."""

    def await_halo(self) -> None:
        """Makes the work that is queued from now on see the neighbours' voxels."""

    def interior(self, box: Box, inset: Depths) -> Sequence[Box]:
        """Returns the parts of a box that are not in the rim. It counts from the first own plane and row."""
        return (box,)

    def rim(self, margin: Depths, inset: Depths) -> Sequence[Box]:
        """Returns the boxes that the interior leaves out."""
        return ()

    def clip(self, box: Box, margin: Depths) -> Sequence[Box]:
        """Returns the parts of a box that must be computed."""
        return (box,)

    def on_whole_grid(self, solve: SolveCall, solution: Storage, rhs: Storage) -> None:
        """Runs a solve, which needs all of both grids."""
        on_own_grids(solve, solution, rhs)

    def join_reductions(self, on_device: DeviceNumbers, round: int) -> None:
        """Adds the other processes' partial results to this one's."""
