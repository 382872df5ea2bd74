"""scikit-image's thresholds, from a histogram that the device counts."""

from collections.abc import Callable
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from volkit import checks
from volkit.errors import FilterError
from volkit.ndimage.operands import FilterInput, FilterOptions
from volkit.ndimage.regions.docstrings import fill_docstring
from volkit.ndimage.regions.measurements import histograms, sort_keys
from volkit.ndimage.regions.measurements.selection import Selection

_MOST_WHOLE_BINS = 1 << 24


@fill_docstring
def threshold_otsu(image: FilterInput, nbins: int = 256, **options: Unpack[FilterOptions]) -> float:
    """Returns Otsu's threshold, which leaves the least variance within the two classes.

    Parameters
    ----------
    $histogrammed
    $nbins
    $device

    Returns
    -------
    int or float
        The threshold, as scikit-image gives it. The foreground lies above it.

    $refusals

    Examples
    --------
    >>> vk.ndimage.threshold_otsu([1, 2, 2, 3, 7, 8, 8, 9, 10])
    3
    """
    return _threshold("otsu", image, nbins, options)


@fill_docstring
def threshold_yen(image: FilterInput, nbins: int = 256, **options: Unpack[FilterOptions]) -> float:
    """Returns Yen's threshold, which maximises the entropic correlation of the two classes.

    Parameters
    ----------
    $histogrammed
    $nbins
    $device

    Returns
    -------
    int or float
        The threshold, as scikit-image gives it. The foreground lies above it.

    $refusals

    Examples
    --------
    >>> vk.ndimage.threshold_yen([1, 2, 2, 3, 7, 8, 8, 9, 10])
    3
    """
    return _threshold("yen", image, nbins, options)


@fill_docstring
def threshold_isodata(image: FilterInput, nbins: int = 256, **options: Unpack[FilterOptions]) -> float:
    """Returns the lowest threshold that lies halfway between the means of its two classes.

    Parameters
    ----------
    $histogrammed
    $nbins
    $device

    Returns
    -------
    int or float
        The threshold, as scikit-image gives it. The foreground lies above it.

    $refusals

    Examples
    --------
    >>> vk.ndimage.threshold_isodata([1, 2, 2, 3, 7, 8, 8, 9, 10])
    5
    """
    return _threshold("isodata", image, nbins, options)


@fill_docstring
def threshold_minimum(image: FilterInput, nbins: int = 256, **options: Unpack[FilterOptions]) -> float:
    """Returns the valley between two peaks of the histogram, which is smoothed until it has only two.

    Parameters
    ----------
    $histogrammed
    $nbins
    $device

    Returns
    -------
    int or float
        The threshold, as scikit-image gives it. The foreground lies above it.

    $refusals

    Examples
    --------
    >>> vk.ndimage.threshold_minimum([1, 2, 2, 3, 7, 8, 8, 9, 10])
    5
    """
    return _threshold("minimum", image, nbins, options)


@fill_docstring
def threshold_multiotsu(
    image: FilterInput, classes: int = 3, nbins: int = 256, **options: Unpack[FilterOptions]
) -> np.ndarray:
    """Returns the thresholds that leave the least variance within several classes.

    Parameters
    ----------
    $histogrammed
    classes : int, default 3
        The number of classes, 2 or more. The host's time grows as ``nbins ** (classes - 1)``.
    $nbins
    $device

    Returns
    -------
    ndarray
        The thresholds in rising order, as scikit-image gives them.

    $refusals

    Examples
    --------
    >>> vk.ndimage.threshold_multiotsu([1, 2, 10, 11, 20, 21])
    array([ 2, 11])
    """
    # With one class, scikit-image crashes the process.
    if (count := checks.integer("classes", classes)) < 2:
        raise FilterError(f"classes must be at least 2, not {classes}.")
    counts, centres = _histogram(image, nbins, options)
    return _from_histogram("multiotsu", counts / counts.sum(), centres, classes=count)


def _threshold(method: str, image: FilterInput, nbins: int, options: FilterOptions) -> float:
    counts, centres = _histogram(image, nbins, options)
    threshold: float = (centres if len(centres) == 1 else _from_histogram(method, counts, centres)).item()
    return threshold


def _from_histogram(method: str, counts: np.ndarray, centres: np.ndarray, **arguments: int) -> np.ndarray:
    from skimage import filters

    function: Callable[..., np.ndarray] = getattr(filters, f"threshold_{method}")
    # scikit-image squares the centres in their own type. A power of two keeps that in range, and is exact.
    exponent = np.frexp(abs(centres).max())[1] if centres.dtype.kind == "f" else 0
    try:
        found = function(hist=(counts, np.ldexp(centres, -exponent) if exponent else centres), **arguments)
    except (ValueError, RuntimeError) as error:
        raise FilterError(f"This histogram has no such threshold: {error}") from error
    return np.ldexp(found, exponent) if exponent else found


def _histogram(
    image: FilterInput, nbins: int, options: FilterOptions
) -> tuple[NDArray[np.int64], np.ndarray]:
    """Returns the counts and the centres of the bins that scikit-image would take."""
    if checks.integer("nbins", nbins) < 2:
        raise FilterError(f"nbins must be at least 2, not {nbins}.")
    whole = Selection(image, None, None, options)
    low, high = (np.asarray(whole.extremes(each)) for each in ("least", "greatest"))
    if np.isnan(high):
        low, high = histograms.known_range(whole.grid, whole.groups, whole.rows)
    if not np.isfinite([low, high]).all():
        raise FilterError("The image has infinite voxels, or only NaN. Replace them first.")
    if low == high:
        return whole.rows["count"], np.array([low])
    if whole.dtype.kind != "f" and (bins := high.item() - low.item() + 1) <= _MOST_WHOLE_BINS:
        lowest = sort_keys.keys_of(np.array([low]))
        counts = histograms.in_steps(whole.grid, whole.groups, lowest, np.zeros(1, np.uint64), bins)
        return counts[0], np.arange(low.item(), high.item() + 1, dtype=np.result_type(int, low))
    real = np.promote_types(whole.dtype, np.float32)
    # The range itself may be too wide for the type, but its half is not.
    halves = np.linspace(low.astype(real) / 2, high.astype(real) / 2, nbins + 1, dtype=real)
    return histograms.between_edges(whole.grid, whole.groups, 2 * halves)[0], halves[:-1] + halves[1:]
