"""Solvers of linear equations over the whole grid, on the device.

poisson  geometric multigrid for the Laplacian, by itself or as a stage of a step
cg       conjugate gradients, for any symmetric stencil

`multigrid` runs the cycles, on the levels that `axes` describes one axis at a time.
"""

from volkit.solve.conjugate_gradients import cg
from volkit.solve.poisson_equation import poisson

__all__ = ["cg", "poisson"]
