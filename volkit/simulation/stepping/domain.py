"""The part of the grid that a process computes. Without MPI that is all of it."""

from collections.abc import Iterable, Sequence

from volkit.boxes import Box
from volkit.opencl.voxels.storage import Storage
from volkit.stencils.execution.device_numbers import DeviceNumbers
from volkit.stencils.execution.pass_launcher import SolveCall, on_own_grids


class Domain:
    """The whole grid, which has that many `planes`. `SlabDomain` overrides this for one rank's slab.

    A `margin` is how many planes beyond its own a process must compute, for later passes to read. An `inset`
    is how many of its own planes depend on a halo that may still be on its way.
    """

    is_whole = True
    processes = 1  # how many share the processor's cache
    reach = 0  # the planes of halo that one step uses up

    def __init__(self, planes: int) -> None:
        self.planes = range(planes)  # the indices of the process's own

    def cover(self, margin: int, inset: int) -> Iterable[Box | None]:
        """Yields boxes that cover the planes, where None is the whole grid.

        It waits for the halo on the way.
        """
        return (None,)

    def await_halo(self) -> None:
        """Makes the work that is queued from now on see the neighbours' planes."""

    def interior(self, box: Box, inset: int) -> Sequence[Box]:
        """Returns the parts of a box that need no halo. Its planes count from the first own one."""
        return (box,)

    def rim(self, margin: int, inset: int) -> Sequence[Box]:
        """Returns the boxes that the interior leaves out."""
        return ()

    def clip(self, box: Box, margin: int) -> Sequence[Box]:
        """Returns the parts of a box that must be computed."""
        return (box,)

    def on_whole_grid(self, solve: SolveCall, solution: Storage, rhs: Storage) -> None:
        """Runs a solve, which needs all planes of both grids."""
        on_own_grids(solve, solution, rhs)

    def join_reductions(self, on_device: DeviceNumbers, round: int) -> None:
        """Adds the other processes' partial results to this one's."""
