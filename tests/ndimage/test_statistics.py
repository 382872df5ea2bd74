"""Compares the statistics of regions with SciPy's, and thresholds with scikit-image's."""

import h5py
import numpy as np
import pytest
from scipy import ndimage as scipy_ndimage
from skimage import filters

import volkit as vk
from tests.ndimage.test_regions import mask
from volkit import ndimage
from volkit.ndimage.regions.measurements import totals
from volkit.opencl.devices.device import runtime_of

SHAPE = 19, 21, 70
LABELS = scipy_ndimage.label(mask(SHAPE, 0.2, 1))[0]
SUMS = "sum_labels", "mean", "variance", "standard_deviation", "center_of_mass"
RANKS = "minimum", "maximum", "median"


@pytest.fixture
def rounding(device):
    return 1e-11 if runtime_of(device).capabilities.fp64 else 3e-5


def values(dtype, shape=SHAPE):
    rng, dtype = np.random.default_rng(3), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.normal(2, 1, shape).astype(dtype)
    return rng.integers(-40 * (dtype.kind == "i"), 2 if dtype.kind == "b" else 120, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i4", "u8", "i8", "f2", "f4", "f8"])
def test_each_statistic_is_scipys(dtype, rounding):
    data = values(dtype)
    for labels, index in ((None, None), (LABELS, None), (LABELS, 3), (LABELS, [5, 0, 1, 1, 9999, -2])):
        for name in SUMS:
            with np.errstate(invalid="ignore", divide="ignore"):
                expected = getattr(scipy_ndimage, name)(data.astype(float), labels, index)
            own = np.finfo(dtype).eps if dtype[0] == "f" and name == "sum_labels" else 0
            np.testing.assert_allclose(getattr(ndimage, name)(data, labels, index), expected, rounding + own)
        for name in RANKS:
            # SciPy's median of an absent label is some other voxel's.
            present = index[:4] if name == "median" and isinstance(index, list) else index
            given = data.astype("u1") if dtype == "?" and name == "median" else data, labels, present
            np.testing.assert_array_equal(
                getattr(ndimage, name)(*given), getattr(scipy_ndimage, name)(*given), strict=True
            )


@pytest.mark.parametrize("shape", [(300,), (70, 50), SHAPE])
@pytest.mark.parametrize("kind", ["i8", "f4"])
def test_scattered_labels_of_any_value(shape, kind, rounding, monkeypatch):
    monkeypatch.setattr(totals, "_BATCH_BYTES", 100_000)
    data, labels = values("f8", shape), values("i1", shape).astype(kind) * (2**40 if kind == "i8" else -0.5)
    given = data, labels, np.unique(labels)
    for name in (*SUMS, *RANKS, "minimum_position", "maximum_position"):
        expected = getattr(scipy_ndimage, name)(*given)
        np.testing.assert_allclose(getattr(ndimage, name)(*given), expected, rounding, rounding)


def test_boxes_and_histograms_are_scipys():
    for labels in (LABELS, LABELS[3], LABELS[3, 4], LABELS * 2 - 3, np.zeros(4, int), np.ones((), int)):
        for most in (0, 4):
            assert ndimage.find_objects(labels, most) == scipy_ndimage.find_objects(labels, most)
    for data, bins in ((values("f4"), (0.3, 3.1, 7)), (values("i2"), (-10, 100, 11))):
        np.testing.assert_array_equal(ndimage.histogram(data, *bins), scipy_ndimage.histogram(data, *bins))
        ours, theirs = (
            each.histogram(data, *bins, LABELS, [2, 9999, 1]) for each in (ndimage, scipy_ndimage)
        )
        np.testing.assert_equal(list(ours), list(theirs))


def test_fields_datasets_volumes_and_slabs_give_the_same(tmp_path):
    data, index, small = values("u2"), np.arange(1, 9), vk.Device(max_alloc=1 << 16)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        stored = file.create_dataset("a", data=data, chunks=(4, 8, 32))
        for given, options in (
            ((vk.Field(data), LABELS), {}),
            ((stored, vk.Field(LABELS)), {}),
            ((vk.Volume(stored), vk.Volume(LABELS)), {"device": small}),
        ):
            for name in ("sum_labels", "median", "center_of_mass"):
                expected = getattr(scipy_ndimage, name)(data, LABELS, index)
                np.testing.assert_allclose(getattr(ndimage, name)(*given, index, **options), expected, 1e-6)
            assert ndimage.maximum_position(*given, 2, **options) == scipy_ndimage.maximum_position(
                data, LABELS, 2
            )


def test_an_offset_costs_the_variance_no_digits_and_sums_of_integers_are_exact():
    data = values("i2").astype("i4") + 10**7
    np.testing.assert_allclose(ndimage.variance(data), data.var(), 1e-5)
    huge = values("i8") + 2**45
    assert ndimage.sum_labels(huge) == huge.sum()


def test_nan_and_infinity_go_as_in_scipy():
    data, labels = np.array([1, np.nan, -3, np.inf, 2, -0.0]), np.array([1, 1, 1, 2, 2, 3])
    for index in (1, 2, [1, 2, 3]):
        for name in ("sum_labels", "mean", *RANKS):
            given = data, labels, index
            np.testing.assert_array_equal(
                getattr(ndimage, name)(*given), getattr(scipy_ndimage, name)(*given)
            )


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
@pytest.mark.parametrize("method", ["otsu", "yen", "isodata", "minimum", "multiotsu"])
def test_thresholds_are_scikit_images(method, dtype):
    data = (10 * values("f8") + 60 * mask(SHAPE, 0.3) + 30 - 50 * (dtype == "i2")).astype(dtype)
    ours, theirs = (getattr(each, f"threshold_{method}") for each in (ndimage, filters))
    np.testing.assert_allclose(ours(vk.Field(data)), theirs(data), 1e-6)


@pytest.mark.parametrize("method", ["otsu", "yen", "isodata", "minimum", "multiotsu"])
@pytest.mark.parametrize("exponent", [-100, 70, 122])
def test_a_threshold_scales_with_its_image(method, exponent):
    data = (4 * values("f8") + 80 * mask(SHAPE, 0.3) - 40).astype("f4")
    ours, theirs = (getattr(each, f"threshold_{method}") for each in (ndimage, filters))
    np.testing.assert_allclose(np.ldexp(ours(np.ldexp(data, exponent)), -exponent), theirs(data), 1e-6)


def test_an_image_without_a_threshold():
    assert ndimage.threshold_otsu(np.full((3, 3), 2.5)) == 2.5
    with pytest.raises(vk.VolkitError, match="infinite"):
        ndimage.threshold_otsu([1, np.inf, 2])
    with pytest.raises(vk.VolkitError, match="no such threshold"):
        ndimage.threshold_multiotsu([1, 2, 1])
    with pytest.raises(vk.VolkitError, match="at least 2"):
        ndimage.threshold_multiotsu([1, 2, 1], classes=1)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_thresholds_leave_out_missing_voxels(dtype):
    image = np.random.default_rng(0).normal(-3, 4, (6, 20, 30)).astype(dtype)
    image[::2, 3:9] = np.nan
    known = image[~np.isnan(image)]
    assert ndimage.threshold_otsu(image) == ndimage.threshold_otsu(known)
    assert ndimage.threshold_otsu(image) == pytest.approx(filters.threshold_otsu(np.float64(known)), abs=1e-4)
    with pytest.raises(vk.VolkitError, match="only NaN"):
        ndimage.threshold_otsu(image * np.nan)
