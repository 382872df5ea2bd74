"""The interface of a solver that is a stage of a step.

A "solve" node's detail is the solver. Its operands are the first guess, the right-hand side and some numbers.
An ordinary pass stores the first two, and the solver then replaces the guess by the solution.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

from volkit.opencl.voxels.storage import Storage
from volkit.stencils.program.numbers import NumberSource


class Solver(Hashable, Protocol):
    """What solves an equation over the whole grid. Its repr is part of a checkpoint's identity."""

    def solve(self, solution: Storage, rhs: Storage, numbers: Sequence[float]) -> None:
        """Improves `solution` in place, or raises a `ConvergenceError`. Both grids are padded buffers."""

    def with_rules(self, rules: tuple[tuple[str, ...], ...]) -> "Solver":
        """Returns the solver for these named rules, which stand in where the user gave none."""


class Solve(NamedTuple):
    """A solve that follows a pass, with the numbers of the two outputs of that pass on which it works."""

    solver: Solver
    solution: int
    rhs: int
    numbers: tuple[NumberSource | float, ...]
