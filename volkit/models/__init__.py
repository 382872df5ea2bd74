"""Ready-made simulations, in physical units.

Diffusion  heat or matter that spreads through a material
GrayScott  a reaction with diffusion, which grows patterns
Acoustic   pressure waves, with absorbing faces; `ricker` gives a wavelet to shoot

Each is a `vk.Simulation` that also has `dt` and `time`, and keeps its time step stable. `model` has what they
share, and `showcases` the set-ups that the command `volkit simulate` runs.
"""

from volkit.models.acoustic import Acoustic, ricker
from volkit.models.diffusion import Diffusion
from volkit.models.gray_scott import GrayScott

__all__ = ["Acoustic", "Diffusion", "GrayScott", "ricker"]
