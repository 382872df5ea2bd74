"""Ready-made simulations.

Diffusion         heat or matter that spreads through a material
GrayScott         a reaction with diffusion, which grows patterns
Acoustic          pressure waves, with absorbing faces; `ricker` gives a wavelet to shoot
Elastic           pressure, shear and surface waves in a solid
Maxwell           electromagnetic waves
LatticeBoltzmann  flow around solids, in the lattice's own units

Each is a `vk.Simulation`. All but the last are in physical units, also have `dt` and `time`, and keep their
time step stable. `model` and `open_domain` have what they share, and `showcases` the set-ups that the command
`volkit simulate` runs.
"""

from volkit.models.acoustic import Acoustic, ricker
from volkit.models.diffusion import Diffusion
from volkit.models.elastic import Elastic
from volkit.models.gray_scott import GrayScott
from volkit.models.lattice_boltzmann import LatticeBoltzmann
from volkit.models.maxwell import Maxwell

__all__ = ["Acoustic", "Diffusion", "Elastic", "GrayScott", "LatticeBoltzmann", "Maxwell", "ricker"]
