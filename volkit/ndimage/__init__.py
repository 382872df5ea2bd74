"""`scipy.ndimage`'s filters on any OpenCL device, for data of any size.

Names, arguments and result types are SciPy's. Every function also takes `path`, `device` and `progress`.
"""

from volkit.ndimage.binary import binary_closing, binary_dilation, binary_erosion, binary_opening
from volkit.ndimage.denoising import anisotropic_diffusion, denoise_tv_chambolle
from volkit.ndimage.derivatives import gaussian_gradient_magnitude, gaussian_laplace, laplace, prewitt, sobel
from volkit.ndimage.grey import (
    grey_closing,
    grey_dilation,
    grey_erosion,
    grey_opening,
    maximum_filter,
    minimum_filter,
)
from volkit.ndimage.linear import (
    convolve,
    convolve1d,
    correlate,
    correlate1d,
    gaussian_filter,
    gaussian_filter1d,
    uniform_filter,
)
from volkit.ndimage.ranks import median_filter, percentile_filter, rank_filter

__all__ = [
    "anisotropic_diffusion",
    "binary_closing",
    "binary_dilation",
    "binary_erosion",
    "binary_opening",
    "convolve",
    "convolve1d",
    "correlate",
    "correlate1d",
    "denoise_tv_chambolle",
    "gaussian_filter",
    "gaussian_filter1d",
    "gaussian_gradient_magnitude",
    "gaussian_laplace",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "laplace",
    "maximum_filter",
    "median_filter",
    "minimum_filter",
    "percentile_filter",
    "prewitt",
    "rank_filter",
    "sobel",
    "uniform_filter",
]
