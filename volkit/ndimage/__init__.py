"""The filters of `scipy.ndimage` on any OpenCL device, for data of any size.

Names, arguments and result types are SciPy's, for data with 1 to 3 axes. The input and the output may be
arrays, `Field` objects or datasets. Every function also takes `device`, `path` and `progress`. Two filters
that keep edges come from elsewhere: `anisotropic_diffusion`, and scikit-image's `denoise_tv_chambolle`.

The modules below are private. A function in `filters` describes its work as a graph of `steps`. `workspace`
hands those to `execution`, which launches the kernels: directly if the data fits on the device, and else
through `tiling`. What a call has decided is kept for the next one like it, in an `lru` cache.
"""

from volkit.ndimage.filters.binary_morphology import (
    binary_closing,
    binary_dilation,
    binary_erosion,
    binary_opening,
)
from volkit.ndimage.filters.denoising import anisotropic_diffusion, denoise_tv_chambolle
from volkit.ndimage.filters.derivatives import (
    gaussian_gradient_magnitude,
    gaussian_laplace,
    laplace,
    prewitt,
    sobel,
)
from volkit.ndimage.filters.grey_morphology import (
    grey_closing,
    grey_dilation,
    grey_erosion,
    grey_opening,
    maximum_filter,
    minimum_filter,
)
from volkit.ndimage.filters.linear import (
    convolve,
    convolve1d,
    correlate,
    correlate1d,
    gaussian_filter,
    gaussian_filter1d,
    uniform_filter,
)
from volkit.ndimage.filters.rank_filters import median_filter, percentile_filter, rank_filter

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
