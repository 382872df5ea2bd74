"""Ready simulations, in physical units."""

from volkit.models.acoustic import Acoustic, ricker
from volkit.models.diffusion import Diffusion
from volkit.models.gray_scott import GrayScott

__all__ = ["Acoustic", "Diffusion", "GrayScott", "ricker"]
